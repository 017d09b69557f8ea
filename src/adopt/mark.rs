//! Places a file's new markers, and proves that they do what the verdicts say.

use std::collections::{BTreeMap, HashSet};

use super::judge::{Judge, Verdict};
use super::scan::{Found, Look};
use super::{Action, Pasted, Subject};
use crate::lookup::{Inventory, Query, Shape};
use crate::marker::{self, Document, Marked, Place};

/// Other tools read these comments, and may edit the value or choke on more text.
const OTHER_TOOLS: [&str; 7] = [
    "$imagepolicy",
    "$openapi",
    "$kustomize",
    "kpt-set:",
    "renovate:",
    "x-release-please",
    "yamllint disable-line",
];

/// Each id's row, and the file's new text if it gains a marker.
pub(super) fn adopt(
    subject: &Subject,
    inventory: &Inventory,
    expand: &dyn Fn(&str) -> String,
) -> (Vec<Pasted>, Option<String>) {
    let verdicts = Judge::new(inventory).file(subject);
    let mut ids: Vec<Id> = subject
        .found
        .iter()
        .zip(verdicts)
        .map(|(found, verdict)| Id {
            found,
            verdict,
            place: None,
        })
        .collect();
    let text = match &subject.marked {
        Ok(marked) => {
            place(marked, &mut ids);
            let trial = Trial {
                subject,
                marked,
                inventory,
                expand,
            };
            trial.settle(&mut ids)
        }
        Err(why) => {
            ids.iter_mut().for_each(|id| id.skip(why));
            None
        }
    };
    let rows = ids.into_iter().map(
        |Id {
             found,
             verdict,
             place,
         }| Pasted {
            file: subject.path.clone(),
            line: found.line,
            id: found.text.clone(),
            status: verdict.status,
            successor: verdict.successor,
            action: match place {
                _ if verdict.marked => Action::AlreadyMarked,
                Some(_) => Action::Mark,
                None => Action::Skip,
            },
            lookup: verdict.lookup.map(|query| query.to_string()),
            note: verdict.note,
        },
    );
    (rows.collect(), text)
}

struct Id<'a> {
    found: &'a Found,
    verdict: Verdict,
    /// Of its new marker.
    place: Option<Place>,
}

impl Id<'_> {
    /// An id that has no lookup keeps its own reason.
    fn skip(&mut self, why: &str) {
        self.place = None;
        if self.verdict.lookup.is_some() {
            self.verdict.note = Some(why.to_owned());
        }
    }
}

fn place(marked: &Marked, ids: &mut [Id]) {
    let document = &marked.document;
    let mut groups: BTreeMap<(Place, Shape), Vec<&mut Id>> = BTreeMap::new();
    for id in ids.iter_mut().filter(|id| !id.verdict.marked) {
        let Look::Shaped(shape) = id.found.look else {
            continue;
        };
        match document.place_for(id.found.range.start) {
            _ if document.in_comment(id.found.range.start) => id.skip("in a comment"),
            Some(place) => groups.entry((place, shape)).or_default().push(id),
            None => id.skip("no comment can be added here safely: mark it by hand"),
        }
    }
    for ((place, _), group) in groups {
        let is_foreign = |remark: &str| OTHER_TOOLS.iter().any(|sign| remark.contains(sign));
        let obstacle = match marked.fault_on(place.line()) {
            Some(fault) => Some(fault.message.as_str()),
            None if document.remarks(place.line()).any(is_foreign) => {
                Some("another tool marks this line")
            }
            // A marker has to account for every id of its kind that it covers.
            None if group.iter().any(|id| id.verdict.lookup.is_none()) => {
                Some("it shares its line or block with an id that has no lookup")
            }
            None => None,
        };
        for id in group {
            match obstacle {
                Some(why) => id.skip(why),
                None => id.place = Some(place),
            }
        }
    }
}

struct Trial<'a> {
    subject: &'a Subject,
    marked: &'a Marked,
    inventory: &'a Inventory,
    expand: &'a dyn Fn(&str) -> String,
}

impl Trial<'_> {
    /// The marked text, without the markers that would not work. If the rest fail too, there is none.
    fn settle(&self, ids: &mut [Id]) -> Option<String> {
        const WHY: &str =
            "a marker here would not find just this id: mark it by hand, or use a template";
        for _ in 0..2 {
            ids.iter().find(|id| id.place.is_some())?;
            let faulty = match self.run(ids) {
                Ok(text) => return Some(text),
                Err(faulty) => faulty,
            };
            let failed = ids
                .iter_mut()
                .filter(|id| id.place.is_some_and(|place| faulty.contains(&place)));
            failed.for_each(|id| id.skip(WHY));
        }
        ids.iter_mut()
            .filter(|id| id.place.is_some())
            .for_each(|id| id.skip(WHY));
        None
    }

    /// Reads the marked text back as a plan would. The error holds the places that are known to be at fault.
    fn run(&self, ids: &[Id]) -> Result<String, HashSet<Place>> {
        let mut lookups: BTreeMap<Place, Vec<Query>> = BTreeMap::new();
        let (mut seen, mut repairs) = (HashSet::new(), HashSet::new());
        for id in ids {
            let (Some(place), Some(lookup)) = (id.place, &id.verdict.lookup) else {
                continue;
            };
            if seen.insert((place, &id.found.text)) {
                lookups.entry(place).or_default().push(lookup.clone());
            }
            repairs.extend(
                id.verdict
                    .successor
                    .as_deref()
                    .map(|new| (Some(id.found.text.as_str()), new)),
            );
        }
        let old = &self.marked.document;
        let text = old.with_comments(
            lookups
                .iter()
                .map(|(place, queries)| (*place, marker::spell(queries))),
        );
        let new = Document::parse(&self.subject.path, text)
            .ok()
            .filter(|new| new.same_data(old));
        let marked = Marked::read(new.ok_or_else(HashSet::new)?, self.expand);
        let update = marked.update(self.inventory);

        let missed = update
            .uses
            .iter()
            .filter(|used| used.outcome.is_err())
            .map(|used| used.line);
        let surprises = update.swaps.iter().filter(|swap| {
            !repairs.contains(&(swap.old.as_deref(), swap.new.as_deref().unwrap_or_default()))
        });
        let errors = update.errors.iter().filter_map(|error| error.line);
        let bad: HashSet<usize> = errors
            .chain(missed)
            .chain(surprises.map(|swap| swap.line))
            .collect();
        let read: HashSet<usize> = update.uses.iter().map(|used| used.line).collect();
        let faulty: HashSet<Place> = lines(lookups.into_keys())
            .filter(|(_, line)| bad.contains(line) || !read.contains(line))
            .map(|(place, _)| place)
            .collect();
        if faulty.is_empty()
            && update.errors.len() <= self.marked.update(self.inventory).errors.len()
        {
            Ok(marked.document.text().to_owned())
        } else {
            Err(faulty)
        }
    }
}

/// The line that each new marker stands on, once those on lines of their own have moved the rest down.
fn lines(places: impl Iterator<Item = Place>) -> impl Iterator<Item = (Place, usize)> {
    let mut places: Vec<Place> = places.collect();
    places.sort_by_key(|place| (place.line(), matches!(place, Place::EndOf(_))));
    places.into_iter().scan(0, |added, place| {
        let line = place.line() + *added;
        *added += usize::from(matches!(place, Place::Above(_)));
        Some((place, line))
    })
}
