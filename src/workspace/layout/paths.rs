//! Writes the few patterns that give each environment its files, and no file to two.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::groups::Group;
use super::ownership::{Member, Tie};
use super::slots::{self, Slot};
use super::{ENVIRONMENT, UNNAMED};
use crate::base::names::EnvironmentName;

/// More prefixes or top-level folders than this become one `*`.
const MAX_LISTED: usize = 4;

/// Slots with one key share a glob: their depth, their top-level folder, and their last part.
type Key<'a> = (usize, &'a str, String);

/// The pattern for each slot that holds an environment's name.
#[derive(Default)]
pub(super) struct Globs<'a> {
    prefixes: HashMap<(usize, &'a str), HashSet<&'a str>>,
    tops: HashMap<(usize, String), HashSet<&'a str>>,
    /// The folders above the last part, with `*` where the slots differ.
    folders: HashMap<Key<'a>, Vec<&'a str>>,
}

impl<'a> Globs<'a> {
    pub fn of(groups: &[Group<'a>]) -> Self {
        let members = || groups.iter().flat_map(|group| &group.members);
        let named = || members().filter_map(Member::slot);
        let mut globs = Self::default();
        for slot in named().filter(|slot| !slot.before.is_empty()) {
            let prefixes = globs.prefixes.entry((slot.depth(), slot.after));
            prefixes.or_default().insert(slot.before);
        }
        for slot in named() {
            let last = globs.last_part(&slot);
            let tops = globs.tops.entry((slot.depth(), last));
            tops.or_default().insert(top(&slot));
        }
        for slot in named() {
            let key = globs.key(&slot);
            let own = || slot.above.split('/');
            let merged = globs.folders.entry(key).or_insert_with(|| own().collect());
            for (kept, part) in merged.iter_mut().zip(own()) {
                if *kept != part {
                    *kept = "*";
                }
            }
        }
        // In `prod/values-dev.yaml` a glob could take `dev` for the name, so such slots are spelled out.
        let names: HashSet<&str> = named().map(|slot| slot.name).collect();
        for member in members() {
            let own = member.slot().map(|slot| slot.name);
            for slot in slots::slots(&member.file.path) {
                if Some(slot.name) != own && names.contains(slot.name) {
                    globs.remove_if_matching(&slot);
                }
            }
        }
        globs
    }

    /// The patterns for a group's files. They say `{environment}` where the group's own name stands.
    pub fn patterns(&self, group: &Group) -> BTreeSet<String> {
        let pattern = |member: &Member| match member.tie {
            Tie::Name(slot) if slot.name == group.name.as_str() => self.pattern(&slot),
            Tie::Name(slot) => self.pattern(&slot).replace(ENVIRONMENT, slot.name),
            Tie::Path(path) => literal(path),
        };
        group.members.iter().map(pattern).collect()
    }

    fn pattern(&self, slot: &Slot) -> String {
        let (above, last) = match self.folders.get(&self.key(slot)) {
            Some(folders) => {
                let spell = |part: &&str| match *part {
                    "*" => "*".to_owned(),
                    name => literal(name),
                };
                let folders: Vec<String> = folders.iter().map(spell).collect();
                (folders.join("/"), self.last_part(slot))
            }
            None => (literal(slot.above), spelled_out(slot)),
        };
        match above.as_str() {
            "" => last,
            above => format!("{above}/{last}"),
        }
    }

    fn remove_if_matching(&mut self, slot: &Slot<'a>) {
        let key = self.key(slot);
        let matches = self.folders.get(&key).is_some_and(|folders| {
            let mut pairs = folders.iter().zip(slot.above.split('/'));
            pairs.all(|(glob, part)| *glob == "*" || *glob == part)
        });
        if matches {
            self.folders.remove(&key);
        }
    }

    fn key<'s>(&self, slot: &Slot<'s>) -> Key<'s> {
        let key = (slot.depth(), self.last_part(slot));
        let is_wide = self.tops.get(&key).is_some_and(is_long);
        let (depth, last) = key;
        (depth, if is_wide { "*" } else { top(slot) }, last)
    }

    fn last_part(&self, slot: &Slot) -> String {
        let prefixes = self.prefixes.get(&(slot.depth(), slot.after));
        match slot.before.chars().last() {
            Some(separator) if prefixes.is_some_and(is_long) => {
                format!("*{separator}{ENVIRONMENT}{}", literal(slot.after))
            }
            _ => spelled_out(slot),
        }
    }
}

fn is_long(list: &HashSet<&str>) -> bool {
    list.len() > MAX_LISTED
}

fn top<'a>(slot: &Slot<'a>) -> &'a str {
    slot.above.split('/').next().unwrap_or_default()
}

fn spelled_out(slot: &Slot) -> String {
    let before = literal(slot.before);
    let after = literal(slot.after);
    format!("{before}{ENVIRONMENT}{after}")
}

/// Spells a path as a pattern. A character that a glob would misread becomes `?`.
pub fn literal(path: &str) -> String {
    path.replace(['*', '[', ']', '{', '}'], "?")
}

/// Puts `{environment}` wherever the environment's name stands as a word.
pub fn general(text: &str, name: &EnvironmentName) -> String {
    // A folder or namespace called `default` is not named after the environment.
    if name.as_str() == UNNAMED {
        return text.to_owned();
    }
    let mut general = String::new();
    let mut copied = 0;
    for (start, name) in text.match_indices(name.as_str()) {
        let end = start + name.len();
        let is_word = !text[..start].ends_with(char::is_alphanumeric)
            && !text[end..].starts_with(char::is_alphanumeric);
        if is_word {
            general += &text[copied..start];
            general += ENVIRONMENT;
            copied = end;
        }
    }
    general + &text[copied..]
}
