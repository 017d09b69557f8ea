//! Answers a template's lookups and keeps the record of them.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::error::{Source, TemplateError};
use super::limits;
use crate::base::repo_path::RepoPath;
use crate::lookup::{Inventory, Query, Use};

/// Where a lookup stands.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct CallSite {
    partial: Option<RepoPath>,
    line: usize,
}

impl CallSite {
    pub fn new(source: &Source, offset: usize, template: &Source) -> Self {
        let partial = source
            .path
            .as_ref()
            .filter(|_| source.path != template.path)
            .cloned();
        Self {
            partial,
            line: source.line_at(offset),
        }
    }
}

/// Answers lookups from an inventory. It has a mutex only because Tera's functions must be `Sync`.
pub struct Lookups {
    inventory: Inventory,
    /// Values that take the place of the inventory's answers.
    assumed: HashMap<Query, String>,
    record: Mutex<Record>,
}

/// The lookups of the template that is being rendered.
#[derive(Default)]
struct Record {
    uses: Vec<Use>,
    seen: HashMap<(CallSite, Query), usize>,
    missed: bool,
}

impl Lookups {
    pub fn new(inventory: Inventory, assumed: Vec<(Query, String)>) -> Self {
        Self {
            inventory,
            assumed: assumed.into_iter().collect(),
            record: Mutex::default(),
        }
    }

    /// Answers and records one lookup. A miss gives a placeholder, so that the template goes on to its other lookups.
    pub fn answer(&self, query: Query, site: CallSite) -> Result<Vec<String>, TemplateError> {
        if let Some(value) = self.assumed.get(&query) {
            return Ok(vec![value.clone()]);
        }
        let Record { uses, seen, missed } = &mut *self.record.lock();
        // What went wrong is the lookup that gave the placeholder, not this one.
        if *missed && query.holds_placeholder() {
            return Ok(query.function.placeholder());
        }
        let index = *seen
            .entry((site, query))
            .or_insert_with_key(|(site, query)| {
                uses.push(Use {
                    query: query.clone(),
                    file: site.partial.as_ref().map(RepoPath::to_string),
                    line: site.line,
                    outcome: self.inventory.resolve(query),
                });
                uses.len() - 1
            });
        if index >= limits::LOOKUPS {
            uses.clear();
            seen.clear();
            let message = format!("this template makes more than {} lookups", limits::LOOKUPS);
            return Err(TemplateError::new(message)
                .help("look for a loop that runs too long, or split the template"));
        }
        let Use { query, outcome, .. } = &uses[index];
        *missed |= outcome.is_err();
        Ok(outcome.as_ref().map_or_else(
            |_| query.function.placeholder(),
            |answer| answer.values.clone(),
        ))
    }

    /// The lookups since the last call, in the order in which they were first made.
    pub fn take(&self) -> Vec<Use> {
        std::mem::take(&mut *self.record.lock()).uses
    }
}
