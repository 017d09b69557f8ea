//! S3.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::endpoint::{Destination, Endpoint};
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{Field, List, NameRule, Naming, Reader, Spec, TagLayout, Tags};

const SERVICE: Service = Service {
    name: "s3",
    sdk_id: "S3",
    protocol: Protocol::S3,
    scope: Scope::Global,
    endpoint,
    rate: Rate::new(30, 30),
};

/// Any region's endpoint lists the buckets of all regions.
fn endpoint(to: Destination) -> Endpoint {
    let label = to.label("s3");
    let stack = if to.dual_stack { ".dualstack" } else { "" };
    to.at(format!(
        "{label}{stack}.{}.{}",
        to.region,
        to.region.dns_suffix()
    ))
}

/// The pattern of S3's own hosts, with or without a region.
macro_rules! host {
    () => {
        r"s3(?:[.-](?:dualstack|website|fips|accelerate))*(?:[.-][a-z]+(?:-[a-z]+)+-[0-9]+)?\.{domain}"
    };
}

/// A bucket's name, which is an id only where the text around it says so.
const fn name_between(hint: &'static str, before: &'static str, after: &'static str) -> Pattern {
    Pattern::surviving(hint, "(?<name>[a-z0-9][a-z0-9.-]{1,61}[a-z0-9])")
        .between(before, after)
        .ending_in_a_name("-_")
}

pub static BUCKET: Spec = Spec {
    function: "s3Bucket",
    plural: None,
    noun: "S3 bucket",
    service: &SERVICE,
    holds_data: true,
    named_by: "its name",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id(
            "name",
            &[
                name_between("s3", r"(?-u:\b)s3[an]?://", r"(?-u:\b)"),
                name_between(".s3", r"(?-u:\b)", concat!(r"\.", host!()))
                    // `${stage}-logs.s3.amazonaws.com` holds only the end of a name.
                    .only_if(|before, _| !before.ends_with(['-', '.', '}', '%'])),
                name_between(
                    "amazonaws.",
                    concat!("(?:^|[^A-Za-z0-9.-])", host!(), "/"),
                    r"(?-u:\b)",
                ),
                // Under a key such as `bucket`, `bucketName` or `S3_BUCKET`, or in a container's `env`.
                name_between(
                    "bucket",
                    r#"(?i-u:bucket(?:[_-]?names?)?)["']?(?:[ \t]*[:=][ \t]*|\r?\n[ \t]+value:[ \t]+)["']?"#,
                    r#"(?m:["',;]|[ \t]*[}#\\]|[ \t]*\r?$|[ \t]+-)"#,
                )
                .only_if(is_a_bucket_setting),
            ],
        ),
        Field::id(
            "arn",
            &[Pattern::surviving(
                ":s3:::",
                "{arn}:s3:::(?<name>[a-z0-9][a-z0-9.-]{1,61}[a-z0-9])",
            )
            .ending_in_a_name("-_")],
        ),
    ],
    selectors: &[],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        Call::new(
            &SERVICE,
            "ListBuckets",
            "ListAllMyBucketsResult.Buckets.Bucket",
        )
        .permission("ListAllMyBuckets")
        .get("/")
        .input(|_| json!({"max-buckets": 10_000}))
        .paged(
            "continuation-token",
            "ListAllMyBucketsResult.ContinuationToken",
        ),
        bucket,
    )]),
    tags: Tags::Each {
        call: Call::new(&SERVICE, "GetBucketTagging", "Tagging.TagSet.Tag")
            .get("/{Bucket}")
            .input(|context| json!({"Bucket": context.key(), "tagging": ""}))
            .absent(&["NoSuchBucket"])
            .empty(&["NoSuchTagSet"]),
        key: "name",
        layout: TagLayout::Pairs,
    },
    item: None,
    events: &[
        "CreateBucket",
        "DeleteBucket",
        "PutBucketTagging",
        "DeleteBucketTagging",
    ],
    terraform: &[("aws_s3_bucket", &["bucket", "arn"])],
    terraform_naming: Naming::by(&["bucket"]),
};

fn bucket(found: Node, context: &Context) -> Option<Resource> {
    let name = found.text("Name")?;
    let arn = format!("arn:{}:s3:::{name}", context.region.partition());
    let bucket = Resource::new(&name)
        .named([name])
        .with("arn", Some(arn))
        .with("region", found.text("BucketRegion"));
    Some(bucket)
}

/// Tells the name of an S3 bucket from the other things that stand under a key that ends in `bucket`.
fn is_a_bucket_setting(before: &str, value: &str) -> bool {
    const OTHER_STORES: [&str; 9] = [
        "gcs",
        "gcp",
        "_gs_",
        "google",
        "azure",
        "minio",
        "influx",
        "couchbase",
        "bitbucket",
    ];
    const KEYWORDS: [&str; 7] = [
        "true",
        "false",
        "null",
        "none",
        "nil",
        "string",
        "undefined",
    ];
    /// Enough for any key, and keeps the cost linear on a very long line.
    const LOOK_BACK: usize = 80;

    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(LOOK_BACK))..];
    let near = near.to_ascii_lowercase();
    let Some((start, separator)) = near.rsplit_once("bucket") else {
        return false;
    };
    let key_start = start
        .rsplit(|c: char| !c.is_alphanumeric() && !"._-".contains(c))
        .next();
    let key = format!("_{}bucket", key_start.unwrap_or_default());
    let is_quoted = separator.ends_with(['"', '\'']);
    // Without quotes, `bucket = local.name`, `f(bucket: name)` and `bucket: args.bucket` are code.
    let is_code = !is_quoted
        && (separator.contains(" =") || start.ends_with('(') || value.ends_with(".bucket"));
    !is_code
        && !OTHER_STORES.iter().any(|store| key.contains(store))
        && !KEYWORDS.contains(&value)
        && !value.contains(".amazonaws.")
        && value.contains(|c: char| c.is_ascii_lowercase())
}
