//! The rules for settings that no build turns into objects, and for the ids that a build has taken from them.

use std::collections::HashSet;

use super::pass::Pass;
use super::target_group::fact;
use crate::base::yaml::{self, Node};
use crate::catalog::Kind;
use crate::check::document::Document;
use crate::check::finding::Finding;
use crate::config::Rule;

/// Has each id reported once: by the check of a built object, or else in its file, or else in the build.
/// What is left for the build was put together by a template, or is a shared default.
pub(super) fn claim_repeated_ids(pass: &mut Pass) {
    let documents = pass.cluster.documents;
    let is_built = |path: &str| documents.get(path).is_some_and(Document::is_built);
    let in_objects = pass
        .claimed
        .iter()
        .filter(|(path, _)| is_built(path.as_str()));
    let in_objects: HashSet<&str> = in_objects.map(|(_, id)| *id).collect();
    let files = documents.files().filter(|file| file.owned);
    let in_files: HashSet<&str> = files
        .flat_map(|file| &file.ids)
        .map(|id| id.id.as_str())
        .collect();
    for document in documents.owned() {
        let reported_elsewhere = match document.built() {
            Some(_) => &in_files,
            None if documents.is_hidden(document) => &in_objects,
            None => continue,
        };
        let ids = document.ids.iter().map(|id| id.id.as_str());
        let repeated = ids.filter(|id| reported_elsewhere.contains(id));
        pass.claimed.extend(repeated.map(|id| (&document.path, id)));
    }
}

/// Warns of a `targetType` or a VPC that stands in one map with a target group's ARN, and contradicts it.
/// What the chart does with either is unknown, so this is no error.
pub(super) fn facts(pass: &mut Pass) {
    let documents = pass.cluster.documents;
    for document in documents.owned() {
        let has_group = document
            .ids
            .iter()
            .any(|id| Kind::TargetGroup.is_id(&id.id));
        let is_yaml = matches!(document.path.extension(), "yaml" | "yml" | "json");
        if !has_group || !is_yaml || document.is_built() || documents.is_hidden(document) {
            continue;
        }
        let roots = yaml::parse(document.path.as_str(), &document.text).unwrap_or_default();
        let is_binding =
            |root: &&Node| root.get("kind").and_then(Node::text) == Some("TargetGroupBinding");
        let mut left: Vec<&Node> = roots.iter().collect();
        while let Some(node) = left.pop() {
            if !is_binding(&node) {
                compare(pass, document, node);
                left.extend(node.items());
                left.extend(node.entries().into_iter().map(|(_, value)| value));
            }
        }
    }
}

fn compare(pass: &mut Pass, document: &Document, map: &Node) {
    let entries = map.entries();
    let values = entries.iter().filter_map(|(_, value)| value.text());
    let arns: Vec<&str> = values
        .filter(|text| Kind::TargetGroup.is_id(text))
        .collect();
    let [arn] = arns[..] else { return };
    for (key, value) in entries {
        let (Some(key), Some(written)) = (key.text(), value.text()) else {
            continue;
        };
        let (field, rule) = match key.to_ascii_lowercase().replace(['_', '-'], "").as_str() {
            "targettype" if matches!(written, "ip" | "instance") => {
                ("targetType", Rule::TgbTargetTypeMismatch)
            }
            "vpcid" if Kind::Vpc.is_id(written) => ("vpcID", Rule::TgbFactMismatch),
            _ => continue,
        };
        let group = pass.live.by_id(arn).found();
        let actual = group.and_then(|group| fact(group, field));
        if let Some(actual) = actual.filter(|actual| *actual != written) {
            let message =
                format!("`{key}` is `{written}`, but the target group beside it has `{actual}`");
            let diagnostic = value.error(document.path.as_str(), message);
            let fix = format!("write `{key}: {actual}`");
            pass.add(Finding::error(rule, diagnostic.fix(fix)).warning());
        }
    }
}
