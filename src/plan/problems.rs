//! Words a file's errors and missed lookups as the problems of the plan.

use std::collections::{HashMap, HashSet};

use super::model::{Problem, State};
use super::waiting;
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::lookup::{Inventory, Miss, Query, Use};

/// Each search for near names reads a whole listing, so only this many lookups get one.
const MAX_SUGGESTIONS: usize = 50;

/// Words the problems of all files of one plan, which share the suggestions that were looked for.
pub(super) struct Problems<'a> {
    inventory: &'a Inventory,
    suggestions: HashMap<Query, Option<String>>,
}

impl<'a> Problems<'a> {
    pub fn new(inventory: &'a Inventory) -> Self {
        Self {
            inventory,
            suggestions: HashMap::new(),
        }
    }

    /// The problems of one file. `uses` stand in `file`, whose text is `source`.
    pub fn of(
        &mut self,
        file: &RepoPath,
        source: Option<&str>,
        errors: &[Diagnostic],
        uses: &[Use],
    ) -> Vec<Problem> {
        let failed = |error: &Diagnostic| Problem {
            state: State::Failed,
            diagnostic: error.clone(),
        };
        let mut problems: Vec<Problem> = errors.iter().map(failed).collect();
        if uses.iter().all(|used| used.outcome.is_ok()) {
            return problems;
        }
        let lines: Vec<&str> = text::without_bom(source.unwrap_or_default())
            .lines()
            .collect();
        let mut seen = HashSet::new();
        for used in uses {
            let Err(miss) = &used.outcome else { continue };
            if !seen.insert((&used.query, used.line)) {
                continue;
            }
            let (state, message, help) = match miss {
                Miss::NoMatch { reason } => (
                    State::Waiting,
                    reason.clone(),
                    Some(self.advice(&used.query)),
                ),
                Miss::Refused { reason, help } => (State::Failed, reason.clone(), help.clone()),
                Miss::Unread(_) => {
                    let message = format!(
                        "`{}` rests on too long a chain of other lookups",
                        used.query
                    );
                    (State::Failed, message, None)
                }
            };
            let mut diagnostic =
                Diagnostic::new(used.file.as_deref().unwrap_or(file.as_str()), message).help(help);
            if used.line > 0 {
                // A lookup in a partial stands in another text.
                let line = lines.get(used.line - 1).filter(|_| used.file.is_none());
                diagnostic = diagnostic.line(used.line).quoting(line.copied());
            }
            problems.push(Problem { state, diagnostic });
        }
        problems
    }

    /// What to tell a person whose lookup has no match.
    fn advice(&mut self, query: &Query) -> String {
        if self.suggestions.len() < MAX_SUGGESTIONS && !self.suggestions.contains_key(query) {
            self.suggestions
                .insert(query.clone(), waiting::suggestion(self.inventory, query));
        }
        let suggestion = self.suggestions.get(query).cloned().flatten();
        suggestion.unwrap_or_else(|| waiting::patience(query))
    }
}
