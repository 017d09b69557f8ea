//! Key Management Service.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{Field, Item, List, NameRule, Naming, Purpose, Reader, Spec, Tags};

const SERVICE: Service = Service {
    name: "kms",
    sdk_id: "KMS",
    protocol: Protocol::Json {
        version: "1.1",
        target: "TrentService",
    },
    scope: Scope::Regional,
    endpoint: |to| to.regional("kms"),
    rate: Rate::new(20, 20),
};

pub static KEY: Spec = Spec {
    function: "kmsKey",
    plural: None,
    noun: "KMS key",
    service: &SERVICE,
    holds_data: true,
    named_by: "an alias, with or without `alias/`",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id(
            "arn",
            &[
                Pattern::changing(
                    ":key/",
                    "{arn}:kms:{region}:{account}:key/(?:{uuid}|mrk-[0-9a-f]{32})",
                ),
                Pattern::surviving(
                    ":alias/",
                    "{arn}:kms:{region}:{account}:alias/(?<name>[A-Za-z0-9/_-]*[A-Za-z0-9_])",
                )
                .ending_in_a_name("-/")
                // AWS creates its own aliases at their first use.
                .only_if(|_, arn| !arn.contains(":alias/aws/")),
            ],
        ),
        Field::id(
            "id",
            &[Pattern::changing("kms", "{uuid}|mrk-[0-9a-f]{32}").between(
                r#"(?i-u:kms[_-]?(?:master[_-]?)?key(?:[_-]?id)?)["']?[ \t]*[:=][ \t]*["']?"#,
                r"(?-u:\b)",
            )],
        ),
    ],
    selectors: &[],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        Call::new(&SERVICE, "ListAliases", "Aliases")
            .input(|_| json!({"Limit": 100}))
            .paged("Marker", "NextMarker"),
        alias,
    )]),
    tags: Tags::None,
    // A key without an alias is not listed, and is not dead.
    item: Some(Item {
        purpose: Purpose::State,
        reader: Reader::Signed(
            Call::new(&SERVICE, "DescribeKey", "KeyMetadata")
                .input(|context| json!({"KeyId": context.key()}))
                .absent(&["NotFoundException", "InvalidArnException"]),
            key,
        ),
        batch: 1,
        key: key_id,
    }),
    events: &[
        "CreateAlias",
        "UpdateAlias",
        "DeleteAlias",
        "EnableKey",
        "DisableKey",
        "ScheduleKeyDeletion",
        "CancelKeyDeletion",
    ],
    terraform: &[
        ("aws_kms_key", &["arn", "key_id"]),
        ("aws_kms_replica_key", &["arn"]),
        ("aws_kms_external_key", &["arn", "id"]),
        ("aws_kms_replica_external_key", &["arn"]),
        ("aws_kms_alias", &["arn"]),
    ],
    terraform_naming: Naming::by(&["name"]).leading_to("target_key_id"),
};

/// The key's own id. An alias is never described, because that creates the key of an unused `alias/aws/…`.
fn key_id(id: &str, _: Option<&str>) -> Option<String> {
    let id = id.rsplit_once(":key/").map_or(id, |(_, id)| id);
    (!id.contains("alias/")).then(|| id.to_owned())
}

fn alias(found: Node, context: &Context) -> Option<Resource> {
    let id = found.text("TargetKeyId")?;
    let alias = found.text("AliasName")?;
    let mut key = Resource::new(context.arn("kms", &format!("key/{id}")))
        .named(alias.strip_prefix("alias/").map(str::to_owned))
        .with("id", Some(id));
    key.aliases.push(alias);
    key.other_ids.extend(found.text("AliasArn"));
    Some(key)
}

fn key(found: Node, _: &Context) -> Option<Resource> {
    let key = Resource::new(found.text("Arn")?)
        .with("id", found.text("KeyId"))
        .usable_when(found.text("KeyState"), &["enabled", "updating"]);
    Some(key)
}
