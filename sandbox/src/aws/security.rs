//! The services that say who may do what: IAM's roles, KMS, Secrets Manager and Cognito.

use serde_json::{Value, json};

use super::kind::{Kind, PLANTED_SECRET};
use super::record::Record;
use super::wire::{Error, Operation, Paging, Read, json_tags, xml};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new("iam", "ListRoles", roles),
    Operation::new("iam", "ListRoleTags", role_tags),
    Operation::new("kms", "ListAliases", aliases),
    Operation::new("kms", "DescribeKey", key),
    Operation::new("secretsmanager", "ListSecrets", secrets),
    Operation::new("secretsmanager", "DescribeSecret", secret),
    Operation::new("cognito-idp", "ListUserPools", user_pools),
    Operation::new("cognito-idp", "ListTagsForResource", user_pool_tags),
];

fn roles(read: &Read) -> Result<String, Error> {
    let paging = Paging::new("MaxItems", "Marker", 1..=1000);
    let (roles, marker) = read.show_page(Kind::IamRole, &paging, |role| {
        json!({"Arn": role.id, "RoleName": role.made("name"), "AssumeRolePolicyDocument": trust_policy(role)})
    })?;
    Ok(xml(
        &json!({"Roles": {"member": roles}, "IsTruncated": marker.is_some(), "Marker": marker}),
    ))
}

/// IAM gives the policy URL-encoded, with `%20` for a space.
fn trust_policy(role: &Record) -> String {
    let policy = if role.value.is_empty() {
        "{}"
    } else {
        &role.value
    };
    let encoded: String = url::form_urlencoded::byte_serialize(policy.as_bytes()).collect();
    encoded.replace('+', "%20")
}

fn role_tags(read: &Read) -> Result<String, Error> {
    let role = read.by_field("RoleName", Kind::IamRole, "name", "NoSuchEntity")?;
    Ok(xml(
        &json!({"Tags": {"member": json_tags(role)}, "IsTruncated": false}),
    ))
}

/// A key whose name is empty has no alias.
fn aliases(read: &Read) -> Result<String, Error> {
    let paging = Paging::new("Limit", "Marker", 1..=100);
    let (keys, marker) = read.page(Kind::KmsKey, &paging, |key| !key.name.is_empty())?;
    let alias = |name: &str, key: Option<&str>| {
        let name = format!("alias/{name}");
        json!({"AliasArn": read.place.arn("kms", &name), "AliasName": name, "TargetKeyId": key})
    };
    // AWS lists its own aliases before they have a key.
    let mut aliases = vec![alias("aws/unused", None)];
    for key in keys {
        let names = std::iter::once(&key.name).chain(&key.alternative_names);
        aliases.extend(names.map(|name| alias(name, Some(key.made("id")))));
    }
    Ok(
        json!({"Aliases": aliases, "Truncated": marker.is_some(), "NextMarker": marker})
            .to_string(),
    )
}

fn key(read: &Read) -> Result<String, Error> {
    if read
        .input
        .get("KeyId")
        .is_some_and(|id| id.contains("alias/"))
    {
        return Err(Error::new(
            500,
            "InternalFailure",
            "Describing an alias can create a key",
        ));
    }
    let key = read.by_field("KeyId", Kind::KmsKey, "id", "NotFoundException")?;
    Ok(
        json!({"KeyMetadata": {"Arn": key.id, "KeyId": key.made("id"), "KeyState": key.state}})
            .to_string(),
    )
}

/// One in the state `deleting` is scheduled for deletion.
fn show_secret(secret: &Record) -> Value {
    let deleted = (secret.state == "deleting").then_some(1.7e9);
    json!({"ARN": secret.id, "Name": secret.name, "Tags": json_tags(secret), "DeletedDate": deleted, "Description": PLANTED_SECRET})
}

fn secrets(read: &Read) -> Result<String, Error> {
    let paging = Paging::new("MaxResults", "NextToken", 1..=100);
    let with_deleting = read.input.get("IncludePlannedDeletion") == Some("true");
    let (secrets, token) = read.page(Kind::SecretArn, &paging, |secret| {
        !secret.hidden && (with_deleting || secret.state != "deleting")
    })?;
    let secrets: Value = secrets.into_iter().map(show_secret).collect();
    Ok(json!({"SecretList": secrets, "NextToken": token}).to_string())
}

fn secret(read: &Read) -> Result<String, Error> {
    let asked = read.input.get("SecretId").unwrap_or_default();
    let name = asked.split_once(":secret:").map_or(asked, |(_, name)| name);
    match read.store.named(Kind::SecretArn, name) {
        Some(secret) => Ok(show_secret(secret).to_string()),
        None => {
            let secret = read.subject("SecretId", Kind::SecretArn, "ResourceNotFoundException")?;
            Ok(show_secret(secret).to_string())
        }
    }
}

fn user_pools(read: &Read) -> Result<String, Error> {
    if read.input.get("MaxResults").is_none() {
        return Err(read.protocol.invalid("MaxResults must not be null"));
    }
    let paging = Paging::new("MaxResults", "NextToken", 1..=60);
    let (pools, token) = read.show_page(
        Kind::UserPool,
        &paging,
        |pool| json!({"Id": pool.id, "Name": pool.name}),
    )?;
    Ok(json!({"UserPools": pools, "NextToken": token}).to_string())
}

fn user_pool_tags(read: &Read) -> Result<String, Error> {
    let pool = read.by_field(
        "ResourceArn",
        Kind::UserPool,
        "arn",
        "ResourceNotFoundException",
    )?;
    Ok(json!({"Tags": pool.tags}).to_string())
}
