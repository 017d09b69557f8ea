//! `arnsync impact`. The plans are written by hand here, and by OpenTofu in `peers/opentofu.rs`.

mod effects;
mod fields;
mod input;
mod kinds;
mod server;

use arnsync_sandbox::Resource;
use serde_json::{Value, json};

use crate::harness::*;
pub use server::record_request;

const VALUES: &str = "environments/staging/values.yaml";

/// One entry of a plan's `resource_changes`.
#[derive(Clone)]
struct Entry(Value);

impl Entry {
    /// A resource that the plan leaves alone.
    fn new(address: &str, attributes: Value) -> Self {
        let start = address.find("aws_").unwrap();
        let (type_name, _) = address[start..].split_once('.').unwrap();
        let change = json!({"actions": ["no-op"], "before": attributes, "after": attributes, "after_unknown": {}});
        Self(json!({"address": address, "mode": "managed", "type": type_name, "change": change}))
    }

    /// A target group of the sandbox, under its own name as the address.
    fn target_group(group: &Resource) -> Self {
        let arn = group.id();
        let name = arn.split('/').nth(1).unwrap();
        let attributes = json!({"arn": arn, "name": name, "port": 8080, "protocol": "HTTP", "target_type": "ip"});
        Self::new(&format!("aws_lb_target_group.{name}"), attributes)
    }

    fn at(mut self, address: &str) -> Self {
        self.0["address"] = address.into();
        self
    }

    /// Sets a member of its `change`.
    fn with(mut self, member: &str, value: Value) -> Self {
        self.0["change"][member] = value;
        self
    }

    /// Sets an attribute on both sides.
    fn having(mut self, attribute: &str, value: Value) -> Self {
        self.0["change"]["before"][attribute] = value.clone();
        self.then(attribute, value)
    }

    /// Sets an attribute's planned value.
    fn then(mut self, attribute: &str, value: Value) -> Self {
        self.0["change"]["after"][attribute] = value;
        self
    }

    /// Makes an attribute's planned value known only after the apply.
    fn unknown(mut self, attribute: &str) -> Self {
        let after = self.0["change"]["after"].as_object_mut().unwrap();
        after.remove(attribute);
        self.0["change"]["after_unknown"][attribute] = true.into();
        self
    }

    fn replaced(self) -> Self {
        let entry = self.unknown("arn").unknown("id");
        entry.with("actions", json!(["delete", "create"]))
    }

    fn updated(self) -> Self {
        self.with("actions", json!(["update"]))
    }

    fn deleted(self) -> Self {
        self.with("actions", json!(["delete"]))
            .with("after", Value::Null)
    }

    fn created(self) -> Self {
        let entry = self.replaced().with("before", Value::Null);
        entry.with("actions", json!(["create"]))
    }
}

fn plan(entries: impl IntoIterator<Item = Entry>) -> Value {
    let entries: Value = entries.into_iter().map(|entry| entry.0).collect();
    json!({"format_version": "1.2", "terraform_version": "1.11.5", "resource_changes": entries, "errored": false})
}

/// Runs the command on a plan that lies in the checkout, as it does in a pipeline.
fn impact(project: &Project, plan: &Value, more: &[&str]) -> Outcome {
    project.write("plan.json", plan.to_string());
    project.run(&[&["impact", "plan.json"], more].concat())
}

/// Each row as `effect file:line`, without the environment's folder, in the order of the files.
fn rows(outcome: &Outcome) -> Vec<String> {
    let mut rows = outcome.json()["impacts"].as_array().unwrap().clone();
    rows.sort_by_key(|row| (row["file"].to_string(), row["line"].as_u64()));
    let describe = |row: &Value| {
        let file = row["file"]
            .as_str()
            .unwrap()
            .replace("environments/staging/", "");
        format!("{} {file}:{}", row["effect"].as_str().unwrap(), row["line"])
    };
    rows.iter().map(describe).collect()
}

/// Runs the command for JSON, and checks its rows.
#[track_caller]
fn expect(
    project: &Project,
    entries: impl IntoIterator<Item = Entry>,
    expected: &[&str],
) -> Outcome {
    let outcome = impact(project, &plan(entries), &["--format", "json"]);
    assert_eq!(rows(&outcome), expected, "{}", outcome.text());
    outcome
}

/// A line with an id and its marker.
fn marked(key: &str, id: &str, lookup: &str) -> String {
    format!("{key}: {id} # arnsync: {lookup}\n")
}
