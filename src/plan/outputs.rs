//! Renders an environment's templates, and compares each output with the committed file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::draft::{Draft, Wanted};
use super::targets::Target;
use super::{format, header, rename};
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::base::threads::side_by_side;
use crate::config::OnReplace;
use crate::lookup::{Inventory, Query};
use crate::render::{Job, Rendered, Scope};
use crate::workspace::{Gomplate, Workspace};

/// Up to this many bytes of YAML are parsed on two threads. A tree is many times the size of its text.
const MAX_SHARED_BYTES: usize = 1 << 20;

/// Renders a batch of templates. Outside tests, that happens in a child process.
pub(super) type Render = fn(&Job) -> anyhow::Result<Vec<Rendered>>;

/// What all batches of one environment's templates share.
pub(super) struct Renderer<'a> {
    render: Render,
    root: &'a Path,
    readable: BTreeSet<RepoPath>,
    rewritten: &'a BTreeMap<RepoPath, String>,
    scope: Scope,
    gomplate: &'a Gomplate,
}

/// What one template gave.
pub(super) struct Output {
    rendered: Rendered,
    /// Why the text is not valid in the output's format, if it is not.
    invalid: Option<Diagnostic>,
}

impl<'a> Renderer<'a> {
    pub fn new(
        render: Render,
        workspace: &'a Workspace,
        rewritten: &'a BTreeMap<RepoPath, String>,
    ) -> Self {
        let environment = workspace.environment;
        let outputs = workspace.outputs();
        // A template that read an output would never settle.
        let readable = workspace
            .files()
            .filter(|path| !outputs.contains_key(*path));
        Self {
            render,
            root: workspace.checkout.root(),
            readable: readable.cloned().collect(),
            rewritten,
            scope: Scope {
                environment: environment.name.to_string(),
                account: environment.account.to_string(),
                region: environment.region.clone(),
                vars: environment.vars.clone(),
            },
            gomplate: workspace.gomplate(),
        }
    }

    /// Renders templates in order. The lookups in `assumed` give that value in place of AWS's answer.
    pub fn render(
        &self,
        templates: &[RepoPath],
        inventory: &Inventory,
        assumed: &[(Query, String)],
    ) -> anyhow::Result<Vec<Rendered>> {
        (self.render)(&Job {
            root: self.root,
            readable: &self.readable,
            rewritten: self.rewritten,
            scope: &self.scope,
            gomplate: self.gomplate,
            inventory,
            assumed,
            templates,
        })
    }

    /// Renders and validates each pair of an output's path and its template.
    pub fn outputs(
        &self,
        files: &[(RepoPath, RepoPath)],
        inventory: &Inventory,
    ) -> anyhow::Result<Vec<Output>> {
        let templates: Vec<RepoPath> = files.iter().map(|(_, template)| template.clone()).collect();
        let rendered = self.render(&templates, inventory, &[])?;
        let texts: Vec<(&RepoPath, Option<&str>)> = files
            .iter()
            .zip(&rendered)
            .map(|((path, _), rendered)| (path, complete_text(rendered)))
            .collect();
        let invalid = validate_all(&texts);
        let outputs = rendered.into_iter().zip(invalid);
        Ok(outputs
            .map(|(rendered, invalid)| Output { rendered, invalid })
            .collect())
    }
}

/// What a template gave, if every one of its lookups had an answer.
fn complete_text(rendered: &Rendered) -> Option<&str> {
    let answered = rendered.lookups.iter().all(|used| used.outcome.is_ok());
    rendered.text.as_deref().ok().filter(|_| answered)
}

/// Why each text is not valid in its format, if it is not. Parsing is the largest cost, so two threads share it.
fn validate_all(texts: &[(&RepoPath, Option<&str>)]) -> Vec<Option<Diagnostic>> {
    let validate = |texts: &[(&RepoPath, Option<&str>)]| {
        let errors = texts
            .iter()
            .map(|(path, text)| format::validate(path, &header::content(path, (*text)?)).err());
        errors.collect::<Vec<_>>()
    };
    if texts
        .iter()
        .any(|(_, text)| text.is_some_and(|text| text.len() > MAX_SHARED_BYTES))
    {
        return validate(texts);
    }
    let (first, second) = texts.split_at(texts.len() / 2);
    let (mut errors, more) = side_by_side(|| validate(first), || validate(second));
    errors.extend(more);
    errors
}

impl Output {
    /// Text with a missing answer in it is never proposed, and an error that the gap may have caused is dropped.
    pub fn into_draft(self, workspace: &Workspace, target: &Target, template: &RepoPath) -> Draft {
        let mut draft = Draft {
            uses: self.rendered.lookups,
            errors: target.saved(workspace).errors.clone(),
            ..Draft::default()
        };
        if draft.uses.iter().any(|used| used.outcome.is_err()) {
            draft.with_placeholders = self.rendered.text.ok();
        } else if draft.errors.is_empty() {
            let text = self.rendered.text;
            match text.and_then(|text| compare(workspace, target, template, &text, self.invalid)) {
                Ok(wanted) => draft.wanted = wanted,
                Err(error) => draft.errors.push(error),
            }
        }
        draft
    }
}

/// Decides what is to happen to an output, now that its template has given `rendered`.
fn compare(
    workspace: &Workspace,
    target: &Target,
    template: &RepoPath,
    rendered: &str,
    invalid: Option<Diagnostic>,
) -> Result<Wanted, Diagnostic> {
    let path = &target.path;
    let saved = target.saved(workspace);
    let committed = saved.committed.as_deref();
    let named_template = committed.and_then(|committed| header::template_in(path, committed));
    let mut content = header::content(path, rendered);
    if let Some(committed) = committed
        && workspace.environment.on_replace == OnReplace::Rename
    {
        content = rename::keep_names(path, committed, &content);
    }
    if content.trim().is_empty() {
        return Ok(named_template.map_or(Wanted::Untouched, |_| Wanted::Removed));
    }
    if let Some(error) = invalid {
        return Err(Diagnostic {
            message: format!("the output of {template} is {}", error.message),
            ..error.fix("the line is counted in the output; correct the template")
        });
    }
    let executable = saved.template_is_executable;
    let says_the_same =
        |committed| format::equivalent(path, &header::content(path, committed), &content);
    // A missing header is no reason for a change, but one that names another template is.
    if saved.is_executable == executable
        && named_template.is_none_or(|named| named == *template)
        && committed.is_some_and(says_the_same)
    {
        return Ok(Wanted::Untouched);
    }
    let text = if workspace.environment.header {
        header::add(path, template, &content)
    } else {
        content
    };
    let text = text::Style::of(saved.template.as_deref().unwrap_or_default()).apply(&text);
    if text.len() > text::MAX_FILE_BYTES {
        return Err(text::too_large(path.as_str()));
    }
    Ok(Wanted::Text { text, executable })
}
