//! Asks what each linked id should be now.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::file::{Link, Links};
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::catalog::{self, Class};
use crate::lookup::{Gaps, Inventory, Liveness, Miss, Query, Use};
use crate::marker;

/// A dead id that nothing keeps, and the lookup that gives its successor. It works like a link that lasts
/// for one plan and holds in one file.
#[derive(Clone, Debug)]
pub struct Repair {
    pub file: RepoPath,
    pub id: String,
    pub query: Query,
}

/// What AWS says about the ids that are in use.
#[derive(Default)]
pub(super) struct Resolution {
    /// The lookups of the links, at their lines in the links file.
    pub uses: Vec<Use>,
    /// Why some links cannot be followed although their lookups have answers.
    pub errors: Vec<Diagnostic>,
    /// For each id that is to change, its new value and the lookup that gave it.
    pub successors: HashMap<String, Successor>,
    /// The ids that AWS does not have.
    pub dead: BTreeSet<String>,
}

pub(super) struct Successor {
    pub id: String,
    pub used: Use,
}

/// Resolves the links and repairs whose ids are `in_use`, which also says what kind each id is of.
pub(super) fn resolve(
    links: &Links,
    repairs: &[&Repair],
    in_use: &HashMap<&str, Class>,
    inventory: &Inventory,
) -> (Resolution, Gaps) {
    let mut resolver = Resolver {
        inventory,
        resolution: Resolution::default(),
        gaps: Gaps::default(),
    };
    let mut stuck = Vec::new();
    let mut by_id: BTreeMap<&str, Vec<&Link>> = BTreeMap::new();
    for link in links.iter() {
        by_id.entry(&link.id).or_default().push(link);
    }
    for (id, entries) in by_id {
        if let Some(class) = in_use.get(id)
            && resolver.follow_links(links, id, *class, &entries).is_none()
        {
            stuck.push(id.to_owned());
        }
    }
    let mistaken = links.mistaken.iter().map(|(id, _)| id);
    stuck.extend(
        mistaken
            .filter(|id| in_use.contains_key(id.as_str()))
            .cloned(),
    );
    resolver.hold_back(links, stuck);
    for repair in repairs {
        if let Some(class) = in_use.get(repair.id.as_str()) {
            resolver.follow_repair(repair, *class);
        }
    }
    resolver.resolution.uses.sort_by_key(|used| used.line);
    (resolver.resolution, resolver.gaps)
}

struct Resolver<'a> {
    inventory: &'a Inventory,
    resolution: Resolution,
    gaps: Gaps,
}

impl Resolver<'_> {
    /// Follows all the links of one id. It changes only if each has an answer, and they agree.
    /// Otherwise this gives `None`.
    fn follow_links(
        &mut self,
        links: &Links,
        id: &str,
        class: Class,
        entries: &[&Link],
    ) -> Option<()> {
        self.judge(id, class);
        let uses: Vec<Use> = entries
            .iter()
            .map(|link| self.ask(&link.query, link.line, id))
            .collect();
        self.resolution.uses.extend(uses.iter().cloned());
        let has_mistaken_twin = links.mistaken.iter().any(|(mistaken, _)| mistaken == id);
        let answers: Option<Vec<(&Use, &str)>> = uses
            .iter()
            .map(|used| Some((used, value_of(used)?)))
            .collect();
        let Some([(first, new), others @ ..]) = answers.as_deref().filter(|_| !has_mistaken_twin)
        else {
            return None;
        };
        if let Some((second, other)) = others.iter().find(|(_, other)| other != new) {
            let message = format!(
                "{id} is linked twice, with different answers: `{}` gives {other}, and `{}` on line {} gives {new}",
                second.query, first.query, first.line
            );
            let fix =
                "remove one of the links; where the id means two things, give those places markers";
            self.resolution
                .errors
                .push(error(links, second.line, message, fix));
        } else if !can_replace(class, new) {
            // The value is not quoted: it may be a parameter's.
            let message = format!(
                "`{}` does not give an id of the same kind as {id}",
                first.query
            );
            let fix = "use the lookup for that kind, with the `field=` that gives such an id";
            self.resolution
                .errors
                .push(error(links, first.line, message, fix));
        } else {
            self.move_to(id, new, first);
            return Some(());
        }
        None
    }

    /// Keeps each link from moving to an id whose own link cannot move on. Afterwards, the places of
    /// the two could not be told apart.
    fn hold_back(&mut self, links: &Links, mut stuck: Vec<String>) {
        let successors = &mut self.resolution.successors;
        let mut predecessors: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for (old, new) in successors.iter() {
            predecessors
                .entry(new.id.clone())
                .or_default()
                .insert(old.clone());
        }
        while let Some(id) = stuck.pop() {
            for old in predecessors.remove(&id).unwrap_or_default() {
                let Some(Successor { used, .. }) = successors.remove(&old) else {
                    continue;
                };
                let message = format!(
                    "`{}` now gives {id}, which a link that cannot move still holds",
                    used.query
                );
                let fix = "mend that link, and the two will move together";
                self.resolution
                    .errors
                    .push(error(links, used.line, message, fix));
                stuck.push(old);
            }
        }
    }

    fn follow_repair(&mut self, repair: &Repair, class: Class) {
        self.judge(&repair.id, class);
        let used = self.ask(&repair.query, 0, &repair.id);
        if let Some(new) = value_of(&used).filter(|new| can_replace(class, new))
            && self.resolution.dead.contains(&repair.id)
        {
            self.move_to(&repair.id, new, &used);
        }
    }

    fn ask(&mut self, query: &Query, line: usize, id: &str) -> Use {
        let outcome = marker::answer_link(self.inventory, query, id);
        match &outcome {
            Err(Miss::Unread(needs)) => self.gaps.unread.extend(needs.iter().cloned()),
            Err(Miss::NoMatch { .. }) => self.gaps.doubted.extend(self.inventory.needs(query)),
            Ok(_) | Err(Miss::Refused { .. }) => {}
        }
        Use {
            query: query.clone(),
            file: None,
            line,
            outcome,
        }
    }

    /// Finds out whether an id is dead.
    fn judge(&mut self, id: &str, class: Class) {
        let Class::Known(shape) = class else { return };
        match self.inventory.liveness(shape, id) {
            Liveness::Unread(need) => {
                self.gaps.unread.insert(need);
            }
            Liveness::Dead => {
                self.gaps
                    .doubted
                    .extend(self.inventory.reads_for(shape, id));
                self.resolution.dead.insert(id.to_owned());
            }
            Liveness::Live(_) | Liveness::Foreign | Liveness::Unknown => {}
        }
    }

    fn move_to(&mut self, id: &str, new: &str, used: &Use) {
        // A host name is the same in any case.
        let is_host = !id.contains([':', '/']);
        if new == id || is_host && new.eq_ignore_ascii_case(id) {
            return;
        }
        self.gaps.doubted.extend(self.inventory.needs(&used.query));
        let successor = Successor {
            id: new.to_owned(),
            used: used.clone(),
        };
        self.resolution.successors.insert(id.to_owned(), successor);
    }
}

fn error(links: &Links, line: usize, message: String, fix: &str) -> Diagnostic {
    let source = links.text.as_deref().unwrap_or_default();
    let error = Diagnostic::new(&links.path, message);
    error.line(line).fix(fix).source(source)
}

fn value_of(used: &Use) -> Option<&str> {
    Some(used.outcome.as_ref().ok()?.values.first()?)
}

/// Whether the index would find `new` again where an id of this class stood. Such a value also needs no
/// quoting or escaping that the old one did not.
fn can_replace(class: Class, new: &str) -> bool {
    match class {
        Class::Known(shape) => shape.fits(new),
        Class::Unknown | Class::Malformed => catalog::scan(new)
            .first()
            .is_some_and(|found| found.text == new),
    }
}
