//! Runs one build on a copy of its files, and tells its own fault from what it was not allowed to do.

use anyhow::Context;

use super::revision::Revision;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::process::{Ended, Program};
use crate::workspace::builds::{Build, MISSING_DEPENDENCY};

/// How much of the start and of the end of a long message is kept. Kustomize names the cause last.
const MESSAGE_START: usize = 200;
const MESSAGE_END: usize = 550;

/// What the programs say when they lack something that a deployer has, and the reason to give for each.
const NOT_THE_BUILDS_FAULT: [(&str, &str); 6] = [
    ("socket: operation not permitted", NEEDS_NETWORK),
    ("no 'git' program", NEEDS_NETWORK),
    ("missing in charts/ directory", MISSING_DEPENDENCY),
    ("--enable-helm", "it uses `helmCharts`"),
    ("external plugins disabled", "it uses a plugin"),
    (
        "permission denied",
        "it reads a file outside the repository",
    ),
];
const NEEDS_NETWORK: &str = "it fetches a URL, and builds have no network";

pub(super) enum Outcome {
    /// With the objects, in YAML.
    Built(String),
    /// The text completes "the build ".
    Failed(String),
    /// The text completes "because ".
    Skipped(String),
}

pub(super) fn run(build: &Build, revision: &Revision) -> Outcome {
    try_to_run(build, revision).unwrap_or_else(|error| Outcome::Skipped(format!("{error:#}")))
}

fn try_to_run(build: &Build, revision: &Revision) -> anyhow::Result<Outcome> {
    let name = build.program();
    let program = Program::find(name).with_context(|| format!("`{name}` is not on PATH"))?;
    let folder = tempfile::TempDir::with_prefix("arnsync-")?;
    let root = folder.path().canonicalize()?;
    revision.copy(build, &root)?;
    let mut arguments = arguments(build);
    if build.release.is_some() && revision.has_remote_schema(build) {
        arguments.push("--skip-schema-validation".to_owned());
    }
    let ended = program.run(&arguments, &root);
    let message = match ended.with_context(|| format!("`{name}` cannot be started"))? {
        Ended::Success(output) => return Ok(Outcome::Built(output)),
        Ended::PastLimit(limit) => return Ok(Outcome::Failed(limit)),
        Ended::Failure(message) => message,
    };
    program
        .version()
        .with_context(|| format!("`{name}` cannot run confined"))?;
    let mut excuses = NOT_THE_BUILDS_FAULT.iter();
    if let Some((_, reason)) = excuses.find(|(sign, _)| message.contains(sign)) {
        return Ok(Outcome::Skipped((*reason).to_owned()));
    }
    // The folder's name differs on every run, and the same fault must give the same message.
    let prefix = format!("{}/", root.display());
    let is_left_out =
        |path: &RepoPath| revision.planned.workspace.has(path) && !path.under(&root).exists();
    if let Some(path) = paths_after(&prefix, &message).find(is_left_out) {
        let reason = format!("it reads `{path}` in a way that arnsync does not know");
        return Ok(Outcome::Skipped(reason));
    }
    let message = message
        .replace(&prefix, "")
        .replace(&root.display().to_string(), ".");
    Ok(Outcome::Failed(format!("fails: {}", shorten(&message))))
}

/// The program's arguments. Every path starts with `./`, so that none is taken for an option or a URL.
pub(super) fn arguments(build: &Build) -> Vec<String> {
    let folder = format!("./{}", build.folder);
    let Some(release) = &build.release else {
        // Flux builds this way. The kernel, not Kustomize, keeps the build to its own files.
        let anywhere = "--load-restrictor=LoadRestrictionsNone";
        return vec!["build".to_owned(), folder, anywhere.to_owned()];
    };
    let mut arguments = vec!["template".to_owned(), release.name.clone(), folder];
    let namespace = release.namespace.iter();
    arguments.extend(namespace.map(|namespace| format!("--namespace={namespace}")));
    for file in &release.values {
        // Helm reads this option as a line of CSV.
        arguments.push(if file.contains([',', '"']) {
            format!("--values=\"./{}\"", file.replace('"', "\"\""))
        } else {
            format!("--values=./{file}")
        });
    }
    arguments
}

/// The paths that follow `prefix` in a message.
fn paths_after<'a>(prefix: &'a str, message: &'a str) -> impl Iterator<Item = RepoPath> + 'a {
    message.split(prefix).skip(1).filter_map(|rest| {
        let path = rest.split(['\'', '"', ':', ' ', '\n']).next()?;
        RepoPath::new(path).ok()
    })
}

/// The error in a program's message on one line, without the warnings before it.
fn shorten(message: &str) -> String {
    let error = message
        .split_once("Error: ")
        .map_or(message, |(_, error)| error);
    let error = error.split("Use --debug flag").next().unwrap_or_default();
    let line = error.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.len() <= MESSAGE_START + MESSAGE_END {
        return line;
    }
    let end = line.ceil_char_boundary(line.len() - MESSAGE_END);
    format!("{}{}", text::truncate(&line, MESSAGE_START), &line[end..])
}
