//! Places a file's new markers, and proves that they do what they are meant to.

use std::collections::{BTreeMap, HashSet};

use super::identify::Identified;
use super::style::CommentStyle;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::catalog::Shape;
use crate::lookup::{Inventory, Query};
use crate::marker::{self, Document, Marked, Place};
use crate::workspace::Occurrence;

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

/// An id, and where its marker goes or why it gets none.
pub(super) struct Id<'a> {
    pub occurrence: &'a Occurrence,
    pub identified: Identified,
    pub place: Option<Place>,
}

impl Id<'_> {
    /// Gives the id no marker. One that has no lookup keeps its own reason.
    pub fn leave_unmarked(&mut self, why: &str) {
        self.place = None;
        if self.identified.lookup.is_some() {
            self.identified.note = Some(why.to_owned());
        }
    }
}

/// Adds markers to one file.
pub(super) struct Marking<'a> {
    pub path: &'a RepoPath,
    pub marked: &'a Marked,
    pub style: CommentStyle,
    pub inventory: &'a Inventory,
    /// Fills in the placeholders of an argument.
    pub expand: &'a dyn Fn(&str) -> String,
}

impl Marking<'_> {
    /// Gives each id its place, and returns the file's new text if it gains a marker.
    pub fn run(&self, ids: &mut [Id]) -> Option<String> {
        const WHY: &str = "a marker here would not find just this id";
        self.place(ids);
        self.keep_lines_short(ids);
        // The second attempt goes without the markers that did not work in the first.
        for _ in 0..2 {
            ids.iter().find(|id| id.place.is_some())?;
            let faulty = match self.try_out(ids) {
                Ok(text) => return Some(text),
                Err(faulty) => faulty,
            };
            for id in ids.iter_mut() {
                if id.place.is_some_and(|place| faulty.contains(&place)) {
                    id.leave_unmarked(WHY);
                }
            }
        }
        for id in ids.iter_mut().filter(|id| id.place.is_some()) {
            id.leave_unmarked(WHY);
        }
        None
    }

    fn place(&self, ids: &mut [Id]) {
        let document = &self.marked.document;
        let mut groups: BTreeMap<(Place, Shape), Vec<&mut Id>> = BTreeMap::new();
        for id in ids.iter_mut() {
            let Some(token) = id.occurrence.token() else {
                continue;
            };
            if self.marked.lookups_of(&token).next().is_some() {
                continue;
            }
            match document.place_for(token.range.start) {
                Some(place) => groups.entry((place, token.shape)).or_default().push(id),
                None => id.leave_unmarked("no comment can be added here safely"),
            }
        }
        for ((place, _), group) in groups {
            let is_foreign = |remark: &str| OTHER_TOOLS.iter().any(|sign| remark.contains(sign));
            let obstacle = match self.marked.fault_on(place.line()) {
                Some(fault) => Some(fault.message.as_str()),
                None if document.remarks(place.line()).any(is_foreign) => {
                    Some("another tool marks this line")
                }
                // A marker has to account for every id of its kind that it covers.
                None if group.iter().any(|id| id.identified.lookup.is_none()) => {
                    Some("it shares its line or block with an id that has no lookup")
                }
                None => None,
            };
            for id in group {
                match obstacle {
                    Some(why) => id.leave_unmarked(why),
                    None => id.place = Some(place),
                }
            }
        }
    }

    /// Moves a marker above its line if that line would grow too long, and drops it if it is too long even there.
    fn keep_lines_short(&self, ids: &mut [Id]) {
        let lines: Vec<&str> = text::without_bom(self.marked.document.text())
            .lines()
            .collect();
        let mut fitting: BTreeMap<Place, Option<Place>> = BTreeMap::new();
        for (place, queries) in lookups_by_place(ids) {
            let line = lines.get(place.line() - 1).copied().unwrap_or_default();
            let marker = marker::spell(&queries).chars().count();
            let at_end = line.chars().count() + self.style.gap + marker;
            let above = line.len() - line.trim_start().len() + marker;
            let better = match place {
                Place::EndOf(_) if at_end <= self.style.max_line => Some(place),
                _ => (above <= self.style.max_line).then_some(Place::Above(place.line())),
            };
            fitting.insert(place, better);
        }
        for id in ids {
            match id.place.and_then(|place| fitting.get(&place)) {
                Some(Some(place)) => id.place = Some(*place),
                Some(None) => id.leave_unmarked("a marker would be longer than yamllint allows"),
                None => {}
            }
        }
    }

    /// Reads the marked text back as a plan would. The error holds the places that are known to be at fault.
    fn try_out(&self, ids: &[Id]) -> Result<String, HashSet<Place>> {
        let lookups = lookups_by_place(ids);
        let old = &self.marked.document;
        let comments = lookups.iter().map(|(place, queries)| {
            // The document puts in one space itself.
            let gap = match place {
                Place::EndOf(_) => " ".repeat(self.style.gap - 1),
                Place::Above(_) => String::new(),
            };
            (*place, gap + &marker::spell(queries))
        });
        let new = Document::parse(self.path, old.with_comments(comments)).ok();
        let new = new
            .filter(|new| new.same_data(old))
            .ok_or_else(HashSet::new)?;
        let marked = Marked::read(new, self.expand);
        let update = marked.update(self.inventory);

        let repairs: HashSet<(Option<&str>, &str)> = ids
            .iter()
            .filter(|id| id.place.is_some())
            .filter_map(|id| {
                let successor = id.identified.successor.as_deref()?;
                Some((Some(id.occurrence.id.as_str()), successor))
            })
            .collect();
        let missed = update.uses.iter().filter(|used| used.outcome.is_err());
        let surprises = update.swaps.iter().filter(|swap| {
            !repairs.contains(&(swap.old.as_deref(), swap.new.as_deref().unwrap_or_default()))
        });
        let bad_lines: HashSet<usize> = (update.errors.iter().filter_map(|error| error.line))
            .chain(missed.map(|used| used.line))
            .chain(surprises.map(|swap| swap.line))
            .collect();
        let read_lines: HashSet<usize> = update.uses.iter().map(|used| used.line).collect();
        let faulty: HashSet<Place> = new_lines(lookups.into_keys())
            .filter(|(_, line)| bad_lines.contains(line) || !read_lines.contains(line))
            .map(|(place, _)| place)
            .collect();
        let earlier_errors = self.marked.update(self.inventory).errors.len();
        if faulty.is_empty() && update.errors.len() <= earlier_errors {
            Ok(marked.document.text().to_owned())
        } else {
            Err(faulty)
        }
    }
}

/// The lookups of each new marker: one for each different id that it covers.
fn lookups_by_place(ids: &[Id]) -> BTreeMap<Place, Vec<Query>> {
    let mut lookups: BTreeMap<Place, Vec<Query>> = BTreeMap::new();
    let mut seen = HashSet::new();
    for id in ids {
        if let (Some(place), Some(lookup)) = (id.place, &id.identified.lookup)
            && seen.insert((place, &id.occurrence.id))
        {
            lookups.entry(place).or_default().push(lookup.clone());
        }
    }
    lookups
}

/// The line that each new marker stands on, once those on lines of their own have moved the rest down.
fn new_lines(places: impl Iterator<Item = Place>) -> impl Iterator<Item = (Place, usize)> {
    let mut places: Vec<Place> = places.collect();
    places.sort_by_key(|place| (place.line(), matches!(place, Place::EndOf(_))));
    places.into_iter().scan(0, |added, place| {
        let line = place.line() + *added;
        *added += usize::from(matches!(place, Place::Above(_)));
        Some((place, line))
    })
}
