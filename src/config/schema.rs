//! JSON Schemas of configuration files, for editors.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::raw;

pub fn repository() -> Value {
    let mut schema = of::<raw::Settings>(".arnsync.yaml");
    let properties = schema["properties"].as_object().into_iter().flatten();
    let shared: serde_json::Map<String, Value> = properties
        .map(|(key, _)| (key.clone(), json!({"$ref": format!("#/properties/{key}")})))
        .collect();
    schema["properties"]["environments"] = json!({
        "description": "Each environment by its name, with the keys in which it differs from the top level.",
        "type": "object",
        "additionalProperties": {
            "type": ["object", "null"],
            "properties": shared,
            "additionalProperties": false,
        },
    });
    schema["required"] = json!(["environments"]);
    schema
}

/// The schema of a YAML file that is read into `T`.
pub fn of<T: JsonSchema>(title: &str) -> Value {
    let mut schema = SchemaSettings::draft07()
        .into_generator()
        .into_root_schema_for::<T>();
    schemars::transform::Transform::transform(&mut RecursiveTransform(loosen), &mut schema);
    let mut schema = schema.to_value();
    schema["title"] = title.into();
    schema
}

/// Allows what the reader does: text and numbers quoted or bare, and one item in place of a list.
fn loosen(schema: &mut Schema) {
    let Some(object) = schema.as_object_mut() else {
        return;
    };
    object.remove("format");
    let mut types = match object.get("type") {
        Some(Value::Array(types)) => types.clone(),
        Some(one) => vec![one.clone()],
        None => return,
    };
    let has = |name: &str| types.iter().any(|known| known == name);
    if let Some(Value::Array(words)) = object.get_mut("enum") {
        let flags: Vec<Value> = words
            .iter()
            .filter_map(|word| word.as_str()?.parse::<bool>().ok())
            .map(Value::from)
            .collect();
        words.extend(flags);
        object.remove("type");
        return;
    } else if has("string") && !has("array") {
        types.push("number".into());
    } else if has("integer")
        || has("array")
            && object.get("items").is_some_and(|items| {
                items["type"] == "string" || items["$ref"] == "#/definitions/Wildcard"
            })
    {
        types.push("string".into());
    }
    object.insert("type".to_owned(), types.into());
}
