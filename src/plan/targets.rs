//! Finds the files that arnsync looks after, and refuses those that it must not write.

use std::collections::BTreeSet;

use super::draft::Draft;
use super::format;
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::config::CONFIG_FILE;
use crate::marker::{self, Document, Marked};
use crate::workspace::{Entry, Workspace};

#[derive(Debug)]
pub(super) struct Target {
    pub path: RepoPath,
    pub origin: Origin,
}

#[derive(Debug)]
pub(super) enum Origin {
    Template(RepoPath),
    /// Its header names this template, which is gone.
    Orphan(RepoPath),
    /// An ordinary file with markers, or why they cannot be read.
    Markers(Box<Result<Marked, Diagnostic>>),
}

impl Target {
    pub fn template(&self) -> Option<&RepoPath> {
        match &self.origin {
            Origin::Template(template) | Origin::Orphan(template) => Some(template),
            Origin::Markers(_) => None,
        }
    }
}

pub(super) struct Found {
    pub targets: Vec<Target>,
    /// Failed before any rendering.
    pub refused: Vec<Draft>,
}

pub(super) fn find(workspace: &Workspace) -> Found {
    let outputs = workspace.outputs();
    let templates: BTreeSet<&RepoPath> = outputs.values().flatten().collect();
    let mut found = Found {
        targets: Vec::new(),
        refused: Vec::new(),
    };
    let mut admit = |target: Target, problem: Option<Diagnostic>| match problem
        .or_else(|| workspace.write_guard(&target.path))
    {
        Some(problem) => found
            .refused
            .push(Draft::failed(workspace, &target, problem)),
        None => found.targets.push(target),
    };

    for (output, sources) in outputs {
        let template = &sources[0];
        let problem = if let Some(second) = sources.get(1) {
            Some(
                Diagnostic::new(template, format!("`{second}` renders `{output}` too"))
                    .fix("remove or exclude one of them"),
            )
        } else if templates.contains(output) {
            Some(
                Diagnostic::new(template, format!("its output `{output}` is a template"))
                    .fix("give it another name"),
            )
        } else {
            unreadable(workspace, template)
        };
        admit(
            Target {
                path: output.clone(),
                origin: Origin::Template(template.clone()),
            },
            problem,
        );
    }
    for path in workspace
        .owned_files()
        .filter(|path| !outputs.contains_key(*path) && !templates.contains(path))
    {
        if let Some(origin) = classify(workspace, path) {
            admit(
                Target {
                    path: path.clone(),
                    origin,
                },
                None,
            );
        }
    }
    found
}

/// What an owned file is to us, if it is neither a template nor the output of one.
fn classify(workspace: &Workspace, path: &RepoPath) -> Option<Origin> {
    let takes_markers = workspace.takes_markers(path);
    if !takes_markers {
        format::comment_sign(path)?;
    }
    let text = match workspace.read(path) {
        Ok(text) => text?,
        // Markers that were silently passed over would let their ids go stale.
        Err(error) => {
            let glimpse = text::glimpse(&path.under(workspace.checkout.root()));
            return (takes_markers && marker::mentioned(&glimpse))
                .then(|| Origin::Markers(Box::new(Err(error))));
        }
    };
    if let Some(template) = format::header_template(path, &text) {
        return (!workspace.checkout.has(&template)).then_some(Origin::Orphan(template));
    }
    if !takes_markers || !marker::mentioned(&text) {
        return None;
    }
    let marked = workspace.markers(path, text);
    (!marked.as_ref().is_ok_and(Marked::is_empty)).then(|| Origin::Markers(Box::new(marked)))
}

fn unreadable(workspace: &Workspace, template: &RepoPath) -> Option<Diagnostic> {
    match workspace.entry(template) {
        Some(Entry::File) => None,
        Some(_) => Some(
            Diagnostic::new(template, "this template is not a regular file")
                .fix("to share a template, use `render`"),
        ),
        None => Some(
            Diagnostic::new(template, "there is no such template")
                .fix(format!("correct `render` in {CONFIG_FILE}")),
        ),
    }
}

impl Workspace<'_> {
    /// The markers of a file's text, with this environment's values in their arguments.
    pub fn markers(&self, path: &RepoPath, text: String) -> Result<Marked, Diagnostic> {
        let expand = |argument: &str| self.environment.expand(argument);
        Ok(Marked::read(Document::parse(path, text)?, &expand))
    }
}
