//! Turns a settled draft into its place in the plan.

use std::collections::{BTreeSet, HashMap, HashSet};

use jiff::civil::Date;

use super::draft::{Draft, Wanted};
use super::{Change, FilePlan, Problem, State, cause, format};
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::config::{Cause, Environment, Hold};
use crate::lookup::{Inventory, Liveness, Miss, Query, Use};

/// Each search for near names reads a whole listing, so only this many lookups get one.
const MAX_SUGGESTIONS: usize = 50;

pub(super) struct Judge<'a> {
    environment: &'a Environment,
    inventory: &'a Inventory,
    today: Date,
    suggestions: HashMap<Query, Vec<&'a str>>,
}

impl<'a> Judge<'a> {
    pub fn new(environment: &'a Environment, inventory: &'a Inventory, today: Date) -> Self {
        Self {
            environment,
            inventory,
            today,
            suggestions: HashMap::new(),
        }
    }

    pub fn file(&mut self, mut draft: Draft) -> FilePlan {
        let problems = self.problems(&draft);
        let gone = draft
            .old_ids
            .iter()
            .filter(|id| self.inventory.liveness(id.shape, &id.text) == Liveness::Dead);
        let dead: BTreeSet<String> = gone.map(|id| id.text.clone()).collect();
        let change = match std::mem::replace(&mut draft.wanted, Wanted::Untouched) {
            Wanted::Untouched => None,
            Wanted::Removed => Some(Change {
                text: None,
                executable: false,
                cause: Cause::Removed,
                replacements: Vec::new(),
            }),
            Wanted::Text { text, executable } => {
                let old = draft
                    .committed
                    .as_deref()
                    .map(|committed| format::content(&draft.path, committed));
                let (cause, replacements) = cause::explain(
                    old.as_deref(),
                    &format::content(&draft.path, &text),
                    &draft.uses,
                    &dead,
                );
                Some(Change {
                    text: Some(text),
                    executable,
                    cause,
                    replacements: draft.replacements.take().unwrap_or(replacements),
                })
            }
        };
        FilePlan {
            hold: self.environment.hold(&draft.path, self.today).map(describe),
            path: draft.path,
            template: draft.template,
            committed: draft.committed,
            change,
            problems,
            dead: dead.into_iter().collect(),
            uses: draft.uses,
        }
    }

    fn problems(&mut self, draft: &Draft) -> Vec<Problem> {
        let mut problems: Vec<Problem> = draft
            .errors
            .iter()
            .map(|error| Problem {
                state: State::Failed,
                diagnostic: error.clone(),
            })
            .collect();
        let missed: Vec<(&Use, &Miss)> = draft
            .uses
            .iter()
            .filter_map(|used| Some((used, used.outcome.as_ref().err()?)))
            .collect();
        if missed.is_empty() {
            return problems;
        }
        let lines: Vec<&str> = text::without_bom(&draft.source).lines().collect();
        let mut seen = HashSet::new();
        for (used, miss) in missed
            .into_iter()
            .filter(|(used, _)| seen.insert((&used.query, used.line)))
        {
            let (state, message, help) = match miss {
                Miss::NoMatch { reason } => (
                    State::Waiting,
                    reason.clone(),
                    Some(self.advice(&used.query)),
                ),
                Miss::Refused { reason, help } => (State::Failed, reason.clone(), help.clone()),
                Miss::Unread(_) => (
                    State::Failed,
                    format!(
                        "`{}` rests on too long a chain of other lookups",
                        used.query
                    ),
                    None,
                ),
            };
            let own_file = draft.template.as_ref().unwrap_or(&draft.path).as_str();
            let mut diagnostic =
                Diagnostic::new(used.file.as_deref().unwrap_or(own_file), message).help(help);
            if used.line > 0 {
                diagnostic = diagnostic.line(used.line).quoting(
                    lines
                        .get(used.line - 1)
                        .copied()
                        .filter(|_| used.file.is_none()),
                );
            }
            problems.push(Problem { state, diagnostic });
        }
        problems
    }

    fn advice(&mut self, query: &Query) -> String {
        if self.suggestions.len() < MAX_SUGGESTIONS && !self.suggestions.contains_key(query) {
            self.suggestions
                .insert(query.clone(), self.inventory.near_names(query));
        }
        match self.suggestions.get(query).filter(|near| !near.is_empty()) {
            Some(near) => format!("did you mean {}?", text::quoted_list(near)),
            None => format!(
                "it is filled in once the {} is there and ready",
                query.kind().noun()
            ),
        }
    }
}

fn describe(hold: &Hold) -> String {
    let until = hold
        .until
        .map(|until| format!(" until {until}"))
        .unwrap_or_default();
    let reason = hold
        .reason
        .as_ref()
        .map(|reason| format!(": {reason}"))
        .unwrap_or_default();
    format!("held{until}{reason}")
}
