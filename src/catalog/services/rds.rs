//! RDS. Its lists also hold DocumentDB and Neptune.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::kind::Kind;
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{Field, List, NameRule, Naming, Reader, Spec, Tags};

const SERVICE: Service = Service {
    name: "rds",
    sdk_id: "RDS",
    protocol: Protocol::Query {
        version: "2014-10-31",
    },
    scope: Scope::Regional,
    endpoint: |to| to.regional_with_plain_govcloud("rds"),
    rate: Rate::new(10, 5),
};

const fn describe(operation: &'static str, results: &'static str) -> Call {
    Call::new(&SERVICE, operation, results)
        .input(|_| json!({"MaxRecords": 100}))
        .paged("Marker", "Marker")
}

/// The status is free text, and most values, such as `backing-up`, are healthy.
const UNUSABLE: &[&str] = &["creating", "deleting", "failed"];

pub static INSTANCE: Spec = Spec {
    function: "dbInstance",
    plural: None,
    noun: "database instance",
    service: &SERVICE,
    holds_data: true,
    named_by: "its identifier",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id(
            "host",
            &[
                Pattern::surviving(
                    ".amazonaws.",
                    r"(?<name>{label})\.[a-z0-9]+\.{region}\.(?:rds|docdb|neptune)\.{domain}",
                ),
                Pattern::surviving(
                    ".rds.cn-",
                    r"(?<name>{label})\.[a-z0-9]+\.rds\.{region}\.amazonaws\.com\.cn",
                ),
            ],
        ),
        Field::plain("port"),
        Field::id_of("secretArn", Kind::SecretArn),
        Field::id(
            "arn",
            &[
                Pattern::surviving(":db:", "{arn}:rds:{region}:{account}:db:(?<name>{label})")
                    .ending_in_a_name("-"),
            ],
        ),
    ],
    selectors: &[],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        describe("DescribeDBInstances", "DBInstances.DBInstance"),
        instance,
    )]),
    tags: Tags::Included,
    item: None,
    events: &[
        "CreateDBInstance",
        "CreateDBInstanceReadReplica",
        "RestoreDBInstanceFromDBSnapshot",
        "RestoreDBInstanceFromS3",
        "RestoreDBInstanceToPointInTime",
        "ModifyDBInstance",
        "SwitchoverBlueGreenDeployment",
        "DeleteDBInstance",
        "AddTagsToResource",
        "RemoveTagsFromResource",
    ],
    terraform: &[
        (
            "aws_db_instance",
            &["address", "arn", "master_user_secret.secret_arn"],
        ),
        ("aws_rds_cluster_instance", &["endpoint", "arn"]),
        ("aws_docdb_cluster_instance", &["endpoint", "arn"]),
        ("aws_neptune_cluster_instance", &["address", "arn"]),
    ],
    terraform_naming: Naming::by(&["identifier"]),
};

fn instance(found: Node, _: &Context) -> Option<Resource> {
    let instance = Resource::at_host(found.text("Endpoint.Address"), found.text("DBInstanceArn"))?
        .named(found.text("DBInstanceIdentifier"))
        .tagged(found.tags("TagList.Tag"))
        .with("port", found.text("Endpoint.Port"))
        .with("secretArn", found.text("MasterUserSecret.SecretArn"))
        .unusable_when(found.text("DBInstanceStatus"), UNUSABLE);
    Some(instance)
}

const CLUSTER_IDS: &[&str] = &[
    "endpoint",
    "reader_endpoint",
    "arn",
    "master_user_secret.secret_arn",
];

pub static CLUSTER: Spec = Spec {
    function: "dbCluster",
    plural: None,
    noun: "database cluster",
    service: &SERVICE,
    holds_data: true,
    named_by: "its identifier",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id(
            "host",
            &[
                Pattern::surviving(
                    ".cluster-",
                    r"(?:(?<name>{label})\.cluster|{label}\.cluster-custom)-[a-z0-9]+\.{region}\.(?:rds|docdb|neptune)\.{domain}",
                ),
                Pattern::surviving(
                    ".rds.cn-",
                    r"(?<name>{label})\.cluster-[a-z0-9]+\.rds\.{region}\.amazonaws\.com\.cn",
                ),
            ],
        ),
        Field::id(
            "readerHost",
            &[
                Pattern::surviving(
                    ".cluster-ro-",
                    r"(?<name>{label})\.cluster-ro-[a-z0-9]+\.{region}\.(?:rds|docdb|neptune)\.{domain}",
                ),
                Pattern::surviving(
                    ".rds.cn-",
                    r"(?<name>{label})\.cluster-ro-[a-z0-9]+\.rds\.{region}\.amazonaws\.com\.cn",
                ),
            ],
        ),
        Field::plain("port"),
        Field::id_of("secretArn", Kind::SecretArn),
        Field::id(
            "arn",
            &[Pattern::surviving(
                ":cluster:",
                "{arn}:rds:{region}:{account}:cluster:(?<name>{label})",
            )
            .ending_in_a_name("-")],
        ),
    ],
    selectors: &[],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        describe("DescribeDBClusters", "DBClusters.DBCluster"),
        cluster,
    )]),
    tags: Tags::Included,
    item: None,
    events: &[
        "CreateDBCluster",
        "RestoreDBClusterFromSnapshot",
        "RestoreDBClusterFromS3",
        "RestoreDBClusterToPointInTime",
        "ModifyDBCluster",
        "DeleteDBCluster",
        "AddTagsToResource",
        "RemoveTagsFromResource",
    ],
    terraform: &[
        ("aws_rds_cluster", CLUSTER_IDS),
        ("aws_docdb_cluster", CLUSTER_IDS),
        (
            "aws_neptune_cluster",
            &["endpoint", "reader_endpoint", "arn"],
        ),
    ],
    terraform_naming: Naming::by(&["cluster_identifier"]),
};

fn cluster(found: Node, _: &Context) -> Option<Resource> {
    let mut cluster = Resource::at_host(found.text("Endpoint"), found.text("DBClusterArn"))?
        .named(found.text("DBClusterIdentifier"))
        .tagged(found.tags("TagList.Tag"))
        .with("readerHost", found.text("ReaderEndpoint"))
        .with("port", found.text("Port"))
        .with("secretArn", found.text("MasterUserSecret.SecretArn"))
        .unusable_when(found.text("Status"), UNUSABLE);
    cluster.other_ids = found.texts("CustomEndpoints.member");
    Some(cluster)
}
