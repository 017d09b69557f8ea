//! The edit that lets a binding be replaced when its target group is. It renames nothing while the ARN
//! stays, so it can be merged before the recreation as well as after it.

use super::cluster::Cluster;
use super::document::{Built, ChartTemplate};
use super::kubernetes::Binding;
use crate::base::repo_path::RepoPath;
use crate::catalog::arn_hash;
use crate::config::{Environment, OnReplace};
use crate::plan::{self, Role};

const PLAIN_ARN: &str = ".Values.targetGroupARN";

pub(super) const HASH_THE_NAME: &str =
    "put the target group's `hash` in `metadata.name`, so that a new ARN makes a new binding";

/// Words the edit for a `binding` of the `deployed` cluster.
pub(super) fn for_binding(
    binding: &Binding,
    deployed: &Cluster,
    environment: &Environment,
) -> String {
    let document = binding.object.document;
    match document.built() {
        Some(built) if built.is_stream => HASH_THE_NAME.to_owned(),
        Some(built) if built.chart.is_some() => for_chart(binding, built, deployed),
        Some(built) => for_files(binding, &built.sources, deployed, environment),
        None => for_files(
            binding,
            std::slice::from_ref(&document.path),
            deployed,
            environment,
        ),
    }
}

/// The chart works the hash out itself, and leaves it off for the ARNs that a release lists. A release that
/// lists none keeps its names, so a shared chart can be moved one release at a time.
fn for_chart(binding: &Binding, built: &Built, deployed: &Cluster) -> String {
    let document = binding.object.document;
    let template = built.template_at(&document.text, binding.object.node.line);
    let in_release = deployed.bindings.iter();
    let in_release = in_release.filter(|other| other.object.document.path == document.path);
    let digits: Vec<String> = in_release
        .filter_map(|other| Some(format!("\"{}\"", &arn_hash(other.arn()?.text())[1..])))
        .collect();
    // The first source has the last word: the release's own values, or else the chart's.
    let values = built
        .sources
        .first()
        .map_or(built.entry.as_str(), RepoPath::as_str);
    let in_values = format!("add `keepNameFor: [{}]` to `{values}`", digits.join(", "));
    if template.is_some_and(|template| template.text.contains("keepNameFor")) {
        return in_values;
    }
    let arn = template.and_then(arn_expression).unwrap_or(PLAIN_ARN);
    let suffix = [
        "{{ $hash := ",
        arn,
        " | sha256sum | trunc 7 }}",
        "{{ if not (has $hash ($.Values.keepNameFor | default (list $hash))) }}-h{{ $hash }}{{ end }}",
    ];
    let place = template.map_or("the chart".to_owned(), |template| {
        format!("`{}`", template.path)
    });
    format!(
        "append `{}` to the binding's name in {place}, and {in_values}",
        suffix.concat()
    )
}

/// What a template writes as the ARN, such as `.Values.web.arn`.
fn arn_expression(template: &ChartTemplate) -> Option<&str> {
    let (_, rest) = template.text.split_once("targetGroupARN:")?;
    let (_, action) = rest.lines().next()?.split_once("{{")?;
    let pipeline = action.split_once("}}")?.0.trim_matches([' ', '-']);
    let unquoted = match pipeline.rsplit_once('|') {
        Some((value, last)) if matches!(last.trim(), "quote" | "squote" | "toJson" | "toYaml") => {
            value
        }
        _ => pipeline.strip_prefix("quote ").unwrap_or(pipeline),
    };
    Some(unquoted.trim())
}

/// arnsync itself renames a plain binding, and a patch that is allowed to change the name.
fn for_files(
    binding: &Binding,
    sources: &[RepoPath],
    deployed: &Cluster,
    environment: &Environment,
) -> String {
    let documents = deployed.documents;
    let arn = binding.arn().map_or("", |arn| arn.text());
    let mut sources = sources
        .iter()
        .filter_map(|path| documents.get(path.as_str()));
    let holder = sources.find(|source| source.text.contains(arn));
    let written = holder.and_then(|holder| {
        let name = holder.yaml.iter().flatten().find_map(|root| {
            let is_it = root.get("spec")?.get("targetGroupARN")?.text()? == arn;
            root.get("metadata")?.get("name")?.text().filter(|_| is_it)
        })?;
        Some((&holder.path, name))
    });
    let name = plan::stem(written.map_or(binding.object.name, |(_, name)| name));
    let entry = |file: &str| {
        let target = format!("{{kind: TargetGroupBinding, name: {name}}}");
        format!("`{{path: {file}, target: {target}, options: {{allowNameChange: true}}}}`")
    };
    let new_patch = |kustomization: &str| {
        format!(
            "move the ARN to a patch `binding-arn.yaml` with the binding's `apiVersion`, `kind` and \
             name, and list that last under `patches` in {kustomization} as {}",
            entry("binding-arn.yaml")
        )
    };
    let texts = documents
        .files()
        .map(|file| (&file.path, file.text.as_str()));
    let edit = match written.map(|(file, name)| (file, plan::role(file, name, texts))) {
        Some((_, Role::Alone)) if binding.object.spec("serviceRef").is_none() => {
            Some("add this patch's kustomization to `builds`".to_owned())
        }
        Some((_, Role::Alone | Role::RenamingPatch)) => None,
        Some((file, Role::Patch(kustomization))) => Some(format!(
            "list the patch last under `patches` in `{kustomization}` as {}",
            entry(&relative_to(kustomization, file))
        )),
        Some((_, Role::Patched(kustomization))) => Some(new_patch(&format!("`{kustomization}`"))),
        None => Some(new_patch("the overlay")),
    };
    const SETTING: &str = "set `onReplace: rename` in .arnsync.yaml";
    match (edit, environment.on_replace) {
        (Some(edit), OnReplace::Warn) => format!("{SETTING}, and {edit}"),
        (Some(edit), OnReplace::Rename) => edit,
        (None, OnReplace::Warn) => format!("{SETTING}, so that arnsync's repair renames the binding"),
        (None, OnReplace::Rename) => {
            "leave the new ARN to arnsync, which renames a binding whose name is plain text with no YAML alias".to_owned()
        }
    }
}

/// How a kustomization names a file.
fn relative_to(kustomization: &RepoPath, file: &RepoPath) -> String {
    let folders = kustomization.folders().enumerate();
    let mut paths = folders.filter_map(|(up, folder)| {
        let rest = match folder {
            "" => file.as_str(),
            _ => file.as_str().strip_prefix(folder)?.strip_prefix('/')?,
        };
        Some("../".repeat(up) + rest)
    });
    paths.next().unwrap_or_default()
}
