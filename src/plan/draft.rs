//! One attempt at a file's text, with the answers that are at hand.

use std::collections::BTreeSet;
use std::ops::Range;

use super::targets::{Origin, Target};
use super::{Replacement, format};
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::base::threads::side_by_side;
use crate::lookup::{self, Inventory, Liveness, Miss, Need, Part, Shape, Token, Use};
use crate::marker::Marked;
use crate::render::{self, Rendered};
use crate::workspace::Workspace;

#[derive(Debug)]
pub(super) struct Draft {
    pub path: RepoPath,
    pub template: Option<RepoPath>,
    /// The text that `uses` stand in, to quote from.
    pub source: String,
    pub committed: Option<String>,
    /// The template's mode, and the committed file's.
    executable: bool,
    was_executable: bool,
    pub wanted: Wanted,
    pub uses: Vec<Use>,
    pub errors: Vec<Diagnostic>,
    pub old_ids: Vec<OldId>,
    /// Markers know what they replaced. For an output it has to be read from the difference.
    pub replacements: Option<Vec<Replacement>>,
}

#[derive(Debug)]
pub(super) enum Wanted {
    Untouched,
    Removed,
    Text { text: String, executable: bool },
}

#[derive(Debug)]
pub(super) struct OldId {
    pub shape: Shape,
    pub text: String,
    /// A person typed it into the template, or no marker covers it. It is judged from reads that lookups need anyway.
    pub literal: bool,
}

/// A draft for each target, in order.
pub(super) fn all(
    workspace: &Workspace,
    targets: &[&Target],
    inventory: &Inventory,
) -> anyhow::Result<Vec<Draft>> {
    let (outputs, templates): (Vec<&RepoPath>, Vec<RepoPath>) = targets
        .iter()
        .filter_map(|target| match &target.origin {
            Origin::Template(template) => Some((&target.path, template.clone())),
            _ => None,
        })
        .unzip();
    let read = || {
        targets
            .iter()
            .map(|target| Draft::untouched(workspace, target))
            .collect::<Vec<_>>()
    };
    let (rendered, mut drafts) = render_all(workspace, &templates, inventory, read);
    let rendered = rendered?;
    let mut rendered = validate_all(&outputs, &rendered).into_iter().zip(rendered);
    for (draft, target) in drafts.iter_mut().zip(targets) {
        match &target.origin {
            Origin::Template(template) => rendered
                .next()
                .into_iter()
                .for_each(|(invalid, rendered)| draft.take(workspace, template, rendered, invalid)),
            Origin::Orphan(_) => draft.wanted = Wanted::Removed,
            Origin::Markers(marked) => match &**marked {
                Ok(marked) => draft.follow(marked, inventory),
                Err(error) => draft.errors = vec![error.clone()],
            },
        }
    }
    Ok(drafts)
}

/// Why each output is not valid in its format, if it is not. Parsing is the largest cost, so two threads share it.
fn validate_all(outputs: &[&RepoPath], rendered: &[Rendered]) -> Vec<Option<Diagnostic>> {
    let validate = |range: Range<usize>| {
        let one = |at: usize| {
            let text = rendered[at]
                .text
                .as_ref()
                .ok()
                .filter(|_| rendered[at].lookups.iter().all(|used| used.outcome.is_ok()))?;
            format::validate(outputs[at], &format::content(outputs[at], text)).err()
        };
        range.map(one).collect::<Vec<_>>()
    };
    let half = rendered.len() / 2;
    let (mut first, second) = side_by_side(|| validate(0..half), || validate(half..rendered.len()));
    first.extend(second);
    first
}

/// Does `meanwhile` while the child renders.
fn render_all<T>(
    workspace: &Workspace,
    templates: &[RepoPath],
    inventory: &Inventory,
    meanwhile: impl FnOnce() -> T,
) -> (anyhow::Result<Vec<Rendered>>, T) {
    if templates.is_empty() {
        return (Ok(Vec::new()), meanwhile());
    }
    let (environment, outputs) = (workspace.environment, workspace.outputs());
    // A template that read an output would never settle.
    let readable: BTreeSet<RepoPath> = workspace
        .files()
        .filter(|path| !outputs.contains_key(*path))
        .cloned()
        .collect();
    let scope = render::Scope {
        environment: environment.name.to_string(),
        account: environment.account.to_string(),
        region: environment.region.clone(),
        vars: environment.vars.clone(),
    };
    let (root, gomplate) = (workspace.checkout.root(), workspace.gomplate());
    let job = render::Job {
        root,
        readable: &readable,
        scope: &scope,
        gomplate,
        inventory,
        templates,
    };
    side_by_side(|| render::render(&job), meanwhile)
}

impl Draft {
    fn untouched(workspace: &Workspace, target: &Target) -> Self {
        let mut errors = Vec::new();
        let mut read = |path| {
            workspace
                .read(path)
                .map_err(|error| errors.push(error))
                .ok()
                .flatten()
        };
        let committed = read(&target.path);
        let source = target.template().map_or_else(|| committed.clone(), read);
        let source = source.unwrap_or_default();
        let old_ids = committed
            .as_deref()
            .map(|committed| old_ids(workspace, committed, &source))
            .unwrap_or_default();
        Self {
            path: target.path.clone(),
            template: target.template().cloned(),
            source,
            committed,
            executable: target
                .template()
                .is_some_and(|template| workspace.is_executable(template)),
            was_executable: workspace.is_executable(&target.path),
            wanted: Wanted::Untouched,
            uses: Vec::new(),
            errors,
            old_ids,
            replacements: None,
        }
    }

    pub fn failed(workspace: &Workspace, target: &Target, error: Diagnostic) -> Self {
        Self {
            errors: vec![error],
            ..Self::untouched(workspace, target)
        }
    }

    /// Each marker stands on its own, so a file may have both new text and misses.
    fn follow(&mut self, marked: &Marked, inventory: &Inventory) {
        let update = marked.update(inventory);
        let ids = marked
            .document
            .tokens()
            .filter_map(|token| OldId::of(&token, marked.lookups_of(&token).next().is_none()));
        self.old_ids = ids.collect();
        self.uses = update.uses;
        self.errors.extend(update.errors);
        if let Some(text) = update.text {
            let executable = self.was_executable;
            self.wanted = Wanted::Text { text, executable };
        }
        let swaps = update.swaps.into_iter().map(|swap| Replacement {
            lookup: swap.query.to_string(),
            old: swap.old,
            new: swap.new,
        });
        self.replacements = Some(swaps.collect::<BTreeSet<_>>().into_iter().collect());
    }

    /// Text with a missing answer in it goes nowhere, and neither does an error that the gap may have caused.
    fn take(
        &mut self,
        workspace: &Workspace,
        template: &RepoPath,
        rendered: Rendered,
        invalid: Option<Diagnostic>,
    ) {
        self.uses = rendered.lookups;
        if self.errors.is_empty() && self.uses.iter().all(|used| used.outcome.is_ok()) {
            match rendered
                .text
                .and_then(|text| self.want(workspace, template, &text, invalid))
            {
                Ok(wanted) => self.wanted = wanted,
                Err(error) => self.errors.push(error),
            }
        }
    }

    fn want(
        &self,
        workspace: &Workspace,
        template: &RepoPath,
        rendered: &str,
        invalid: Option<Diagnostic>,
    ) -> Result<Wanted, Diagnostic> {
        let (path, committed) = (&self.path, self.committed.as_deref());
        let content = format::content(path, rendered);
        if content.trim().is_empty() {
            let ours = committed.is_some_and(|committed| format::is_generated(path, committed));
            return Ok(if ours {
                Wanted::Removed
            } else {
                Wanted::Untouched
            });
        }
        invalid.map_or(Ok(()), Err).map_err(|error| Diagnostic {
            message: format!("the output of {template} is {}", error.message),
            ..error.fix("the line is counted in the output; correct the template")
        })?;
        let executable = self.executable;
        let same =
            |committed| format::equivalent(path, &format::content(path, committed), &content);
        if committed.is_some_and(same) && self.was_executable == executable {
            return Ok(Wanted::Untouched);
        }
        let text = if workspace.environment.header {
            format::with_header(path, template, &content)
        } else {
            content
        };
        let text = text::Style::of(&self.source).apply(&text);
        if text.len() > text::MAX_FILE_BYTES {
            return Err(text::too_large(path.as_str()));
        }
        Ok(Wanted::Text { text, executable })
    }

    /// The reads that its lookups are waiting for.
    pub fn unread(&self) -> impl Iterator<Item = &Need> {
        self.uses.iter().flat_map(|used| match &used.outcome {
            Err(Miss::Unread(needs)) => needs.as_slice(),
            _ => &[],
        })
    }

    /// Those, and the reads that would tell whether its old ids are dead.
    pub fn needs(&self, inventory: &Inventory) -> Vec<Need> {
        let for_old_ids =
            self.old_ids
                .iter()
                .filter_map(|id| match inventory.liveness(id.shape, &id.text) {
                    Liveness::Unread(need)
                        if need.part != Part::List
                            || !id.literal && need.region == inventory.region =>
                    {
                        Some(need)
                    }
                    _ => None,
                });
        self.unread().cloned().chain(for_old_ids).collect()
    }
}

fn old_ids(workspace: &Workspace, committed: &str, template: &str) -> Vec<OldId> {
    let vars = serde_json::to_string(&workspace.environment.vars).unwrap_or_default();
    let typed: BTreeSet<&str> = lookup::tokens(template)
        .chain(lookup::tokens(&vars))
        .map(|token| token.text)
        .collect();
    lookup::tokens(committed)
        .filter_map(|token| OldId::of(&token, typed.contains(token.text)))
        .collect()
}

impl OldId {
    fn of(token: &Token, literal: bool) -> Option<Self> {
        // Only an ARN says whose it is. A typed `vpc-…` may well be a peer account's.
        let judged = !token.shape.is_hash() && (!literal || token.text.starts_with("arn:"));
        judged.then(|| Self {
            shape: token.shape,
            text: token.text.to_owned(),
            literal,
        })
    }
}
