//! Elastic File System.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::endpoint::{Destination, Endpoint};
use crate::catalog::kind::Kind;
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{Field, List, NameRule, Naming, Reader, Spec, Tags};

const SERVICE: Service = Service {
    name: "elasticfilesystem",
    sdk_id: "EFS",
    protocol: Protocol::RestJson,
    scope: Scope::Regional,
    endpoint,
    rate: Rate::new(10, 5),
};

fn endpoint(to: Destination) -> Endpoint {
    let is_renamed = to.dual_stack && to.is_in(&["aws", "aws-cn", "aws-us-gov"]);
    to.regional(if is_renamed {
        "efs"
    } else {
        "elasticfilesystem"
    })
}

const USABLE: &[&str] = &["available", "updating"];

pub static FILE_SYSTEM: Spec = Spec {
    function: "fileSystem",
    plural: None,
    noun: "file system",
    service: &SERVICE,
    holds_data: true,
    named_by: "its Name tag",
    name_rule: NameRule::Exact,
    fields: &[Field::id("id", &[Pattern::changing("fs-", "fs-{hex}")])],
    selectors: &[],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        Call::new(&SERVICE, "DescribeFileSystems", "FileSystems")
            .get("/2015-02-01/file-systems")
            .input(|_| json!({"MaxItems": 100}))
            .paged("Marker", "NextMarker"),
        file_system,
    )]),
    tags: Tags::Included,
    item: None,
    events: &[
        "CreateFileSystem",
        "DeleteFileSystem",
        "TagResource",
        "UntagResource",
    ],
    terraform: &[("aws_efs_file_system", &["id"])],
    terraform_naming: Naming::by(&["tags.Name"]),
};

fn file_system(found: Node, _: &Context) -> Option<Resource> {
    Resource::new(found.text("FileSystemId")?)
        .named_by_tag(found.tags("Tags"))
        .usable_when(found.text("LifeCycleState"), USABLE)
        .unless_deleted()
}

pub static ACCESS_POINT: Spec = Spec {
    function: "accessPoint",
    plural: None,
    noun: "access point",
    service: &SERVICE,
    holds_data: false,
    named_by: "its Name tag",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id("id", &[Pattern::changing("fsap-", "fsap-{hex}")]),
        Field::id_of("fileSystemId", Kind::FileSystem),
    ],
    selectors: &[],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        Call::new(&SERVICE, "DescribeAccessPoints", "AccessPoints")
            .get("/2015-02-01/access-points")
            .input(|_| json!({"MaxResults": 100}))
            .paged("NextToken", "NextToken"),
        access_point,
    )]),
    tags: Tags::Included,
    item: None,
    events: &[
        "CreateAccessPoint",
        "DeleteAccessPoint",
        "TagResource",
        "UntagResource",
    ],
    terraform: &[("aws_efs_access_point", &["id"])],
    terraform_naming: Naming::by(&["tags.Name"]).configuring(&[("fileSystemId", "file_system_id")]),
};

fn access_point(found: Node, _: &Context) -> Option<Resource> {
    Resource::new(found.text("AccessPointId")?)
        .named_by_tag(found.tags("Tags"))
        .with("fileSystemId", found.text("FileSystemId"))
        .usable_when(found.text("LifeCycleState"), USABLE)
        .unless_deleted()
}
