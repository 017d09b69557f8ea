//! Finds the files that arnsync looks after, and refuses those that it must not write.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::committed_ids::{self, CommittedId};
use super::header::{self, Header};
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::config::CONFIG_FILE;
use crate::marker::{self, Document, Marked};
use crate::workspace::{Entry, Workspace};

/// A file that arnsync looks after.
#[derive(Debug)]
pub(super) struct Target {
    pub path: RepoPath,
    pub origin: Origin,
    saved: OnceCell<Saved>,
}

/// Where a target's text comes from.
#[derive(Debug)]
pub(super) enum Origin {
    Template(RepoPath),
    /// Its header names this template, which is gone.
    Orphan(RepoPath),
    /// An ordinary file with markers.
    Markers(Box<Marked>),
    /// It cannot be planned at all.
    Refused {
        template: Option<RepoPath>,
        error: Diagnostic,
    },
}

/// What the checkout holds for a target. It is read once, before AWS is asked, so that whoever writes the
/// plan can tell if a person has saved the file since.
#[derive(Debug, Default)]
pub(super) struct Saved {
    /// The file's text, if there is such a file.
    pub committed: Option<String>,
    pub is_executable: bool,
    /// The text of its template, if it has one.
    pub template: Option<String>,
    pub template_is_executable: bool,
    pub ids: Vec<CommittedId>,
    /// Why the file or its template could not be read.
    pub errors: Vec<Diagnostic>,
}

impl Target {
    fn new(path: &RepoPath, origin: Origin) -> Self {
        Self {
            path: path.clone(),
            origin,
            saved: OnceCell::new(),
        }
    }

    /// The template that the plan names for it.
    pub fn template(&self) -> Option<&RepoPath> {
        match &self.origin {
            Origin::Template(template) | Origin::Orphan(template) => Some(template),
            Origin::Refused { template, .. } => template.as_ref(),
            Origin::Markers(_) => None,
        }
    }

    pub fn template_to_render(&self) -> Option<&RepoPath> {
        self.template()
            .filter(|_| matches!(self.origin, Origin::Template(_)))
    }

    pub fn saved(&self, workspace: &Workspace) -> &Saved {
        self.saved.get_or_init(|| self.read(workspace))
    }

    pub fn into_saved(mut self, workspace: &Workspace) -> Saved {
        self.saved.take().unwrap_or_else(|| self.read(workspace))
    }

    fn read(&self, workspace: &Workspace) -> Saved {
        let mut saved = Saved::default();
        if let Origin::Markers(marked) = &self.origin {
            saved.is_executable = workspace.is_executable(&self.path);
            saved.committed = Some(marked.document.text().to_owned());
            saved.ids = committed_ids::in_marked_file(marked);
            return saved;
        }
        [saved.committed, saved.template] = [Some(&self.path), self.template()].map(|path| {
            workspace.read(path?).unwrap_or_else(|error| {
                saved.errors.push(error);
                None
            })
        });
        [saved.is_executable, saved.template_is_executable] = [Some(&self.path), self.template()]
            .map(|path| path.is_some_and(|path| workspace.is_executable(path)));
        if let Some(committed) = &saved.committed {
            let source = self
                .template()
                .map_or(Some(committed), |_| saved.template.as_ref());
            let source = source.map_or("", String::as_str);
            saved.ids = committed_ids::in_output(committed, source, workspace.environment);
        }
        saved
    }

    /// The same target, which fails with this error.
    fn refused(self, error: Diagnostic) -> Self {
        let template = self.template().cloned();
        Self::new(&self.path, Origin::Refused { template, error })
    }
}

/// The targets of an environment, and warnings about the files that might be targets but are not examined.
#[derive(Default)]
pub(super) struct Found {
    pub targets: Vec<Target>,
    pub warnings: Vec<Diagnostic>,
}

/// Finds every output, every file whose template is gone, and every file with markers. The markers
/// of a file that is among the `rewritten` ones are read from that text.
pub(super) fn find(workspace: &Workspace, rewritten: &BTreeMap<RepoPath, String>) -> Found {
    let outputs = workspace.outputs();
    let templates: BTreeSet<&RepoPath> = outputs.values().flatten().collect();
    let mut found = Found::default();
    for (output, sources) in outputs {
        let template = &sources[0];
        let error = if let Some(second) = sources.get(1) {
            let error = Diagnostic::new(template, format!("`{second}` renders `{output}` too"));
            Some(error.fix("remove or exclude one of them"))
        } else if templates.contains(output) {
            let error = Diagnostic::new(template, format!("its output `{output}` is a template"));
            Some(error.fix("give it another name"))
        } else {
            unreadable(workspace, template)
        };
        let target = Target::new(output, Origin::Template(template.clone()));
        found.add(workspace, target, error);
    }
    for path in workspace.owned_files() {
        if !outputs.contains_key(path)
            && !templates.contains(path)
            && let Some(origin) =
                classify(workspace, path, rewritten.get(path), &mut found.warnings)
        {
            found.add(workspace, Target::new(path, origin), None);
        }
    }
    found
}

impl Found {
    fn add(&mut self, workspace: &Workspace, target: Target, error: Option<Diagnostic>) {
        let error = error.or_else(|| workspace.write_guard(&target.path));
        self.targets.push(match error {
            Some(error) => target.refused(error),
            None => target,
        });
    }
}

/// What an owned file is to us, if it is neither a template nor the output of one.
fn classify(
    workspace: &Workspace,
    path: &RepoPath,
    rewritten: Option<&String>,
    warnings: &mut Vec<Diagnostic>,
) -> Option<Origin> {
    let takes_markers = workspace.takes_markers(path);
    if !takes_markers && !header::is_possible(path) {
        return None;
    }
    let refused = |error| Origin::Refused {
        template: None,
        error,
    };
    let text = match workspace.read(path) {
        Ok(text) => rewritten.cloned().or(text)?,
        Err(_) if !takes_markers => return None,
        // Markers that were silently passed over would let their ids go stale.
        Err(error) => {
            let glimpse = text::glimpse(&path.under(workspace.checkout.root()));
            if marker::mentioned(&glimpse.ascii) {
                return Some(refused(error));
            }
            if !glimpse.is_whole {
                let message = format!("not searched for markers: {}", error.message);
                warnings.push(Diagnostic { message, ..error });
            }
            return None;
        }
    };
    match header::read(path, &text) {
        Some(Header::Own(template)) => {
            return (!workspace.checkout.has(&template)).then_some(Origin::Orphan(template));
        }
        Some(Header::Foreign(template)) => {
            let message = format!(
                "this file's header names `{template}`, which does not render it, so it is not kept up to date"
            );
            let fix = "give it a template of its own, or remove the header and keep it by hand";
            warnings.push(Diagnostic::new(path, message).line(1).fix(fix));
        }
        None => {}
    }
    if !takes_markers || !marker::mentioned(&text) {
        return None;
    }
    match workspace.markers(path, text) {
        Ok(marked) => (!marked.is_empty()).then(|| Origin::Markers(Box::new(marked))),
        Err(error) => Some(refused(error)),
    }
}

/// Why a template cannot be read, if it is no regular file among the inputs.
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
