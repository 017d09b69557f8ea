//! Parameter Store. Every parameter is at version 1 and has no label.

use serde_json::json;

use super::kind::Kind;
use super::wire::{Error, Operation, Read};
use crate::support::sha256_hex;

pub(super) const OPERATIONS: &[Operation] = &[Operation::new("ssm", "GetParameters", get)];

fn get(read: &Read) -> Result<String, Error> {
    let names = read.batch("Names", 10)?;
    if names.is_empty() {
        return Err(read
            .protocol
            .invalid("Names must have length greater than or equal to 1"));
    }
    let mut found = Vec::new();
    let mut invalid = Vec::new();
    for asked in names {
        let name = asked.strip_suffix(":1").unwrap_or(asked);
        let by_arn = || {
            read.store
                .with_id(name)
                .filter(|record| record.kind == Kind::Parameter)
        };
        let Some(parameter) = read.store.named(Kind::Parameter, name).or_else(by_arn) else {
            invalid.push(asked);
            continue;
        };
        let sealed = parameter.secure && read.input.get("WithDecryption") != Some("true");
        let mut shown = json!({
            "Name": parameter.name,
            "ARN": parameter.id,
            "Type": if parameter.secure { "SecureString" } else { "String" },
            "Value": if sealed { sha256_hex(parameter.value.as_bytes()) } else { parameter.value.clone() },
            "Version": 1,
            "DataType": "text",
        });
        if name != asked {
            shown["Selector"] = ":1".into();
        }
        found.push(shown);
    }
    // The reply is in alphabetical order, not the request's.
    found.sort_by_key(|parameter| parameter["Name"].to_string());
    Ok(json!({"Parameters": found, "InvalidParameters": invalid}).to_string())
}
