//! One run of watching: from the index to a row for each place.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::hints::{Hints, SeenLive};
use super::row::{Coverage, IdRow, IdState, Ids, KeptBy, MALFORMED};
use super::tolerant::Tolerant;
use super::verdict::{Question, Regions, Verdict};
use crate::base::arn::Arn;
use crate::base::patterns::Patterns;
use crate::base::repo_path::RepoPath;
use crate::catalog::{Class, Shape};
use crate::config::{Pasted, WatchSettings};
use crate::lookup::{Gaps, Inventory, Source, fetch_and_evaluate};
use crate::workspace::{FileIds, IdIndex, Occurrence};

/// The longest that watching may keep a run waiting for AWS.
const PATIENCE: Duration = Duration::from_secs(20);

/// The note of an id in a shared file that this environment lacks.
pub const MAYBE_ANOTHERS: &str = "it is in a shared file, and may be another environment's";

/// What keeps an id true at one place.
#[derive(Clone, Copy)]
pub struct Keeper {
    pub by: KeptBy,
    pub evidence: Evidence,
}

/// What a keeper tells about whose an id is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
    /// The plan has found the id dead already.
    FoundDead,
    /// A lookup of its kind covers it, so it is dead if AWS lacks it.
    Ours,
    /// It may be anyone's, as the value of a parameter may.
    Nothing,
}

/// Where watching gets its answers.
pub enum Aws<'a> {
    /// Failed reads are entered in the inventory as denied, so give it one that the plan has done with.
    Online(&'a mut Inventory, &'a mut dyn Source),
    /// With the reason that every id is unchecked.
    Offline(&'a str),
}

/// The ids to watch, and what is known about them beforehand.
pub struct Watch<'a> {
    pub index: &'a IdIndex,
    pub settings: &'a WatchSettings,
    /// The files that hold other environments' ids too.
    pub shared: &'a Patterns,
    pub keeper: &'a dyn Fn(&RepoPath, &Occurrence) -> Option<Keeper>,
}

/// One occurrence of an id, with its surroundings.
struct Place<'a> {
    path: &'a RepoPath,
    file: &'a FileIds,
    occurrence: &'a Occurrence,
    keeper: Option<Keeper>,
    /// Its shape, or why AWS is not asked about it.
    examined: Result<Shape, &'static str>,
}

type Questions<'a> = BTreeMap<(Shape, &'a str), Question<'a>>;
type Verdicts<'a> = BTreeMap<(Shape, &'a str), Verdict>;

impl<'a> Watch<'a> {
    /// Gives every id its state. It reads `hints`, and leaves in them what the next run should know.
    pub fn run(&self, aws: Aws, hints: &mut Hints) -> Ids {
        let places = self.places();
        let earlier = std::mem::take(&mut hints.seen_live);
        let questions = questions(&places, &earlier);
        let verdicts = match aws {
            Aws::Online(inventory, source) => {
                let now = Timestamp::now();
                hints.drop_old_denials(now);
                source.set_deadline(Some(Instant::now() + PATIENCE));
                let mut tolerant = Tolerant::new(source, &mut hints.denials, now);
                let verdicts = ask(&questions, inventory, &mut tolerant);
                source.set_deadline(None);
                verdicts
            }
            Aws::Offline(reason) => unchecked(questions.values(), reason),
        };

        let earlier_settings = std::mem::take(&mut hints.settings);
        let mut rows = Vec::new();
        for place in &places {
            let id = place.occurrence.id.as_str();
            let key = place.examined.ok().map(|shape| (shape, id));
            let verdict = key.and_then(|key| verdicts.get(&key));
            let seen = match verdict {
                Some(Verdict::Present { seen, .. }) => Some(&**seen),
                _ => earlier.get(id),
            };
            let question = key.and_then(|key| questions.get(&key));
            let mut row = self.row(place, question.zip(verdict));
            if let Some(seen) = seen.filter(|_| place.keeper.is_none()) {
                hints.seen_live.insert(id.to_owned(), seen.clone());
                row.lookups.extend(seen.lookup.clone());
            }
            let settings = match verdict {
                Some(Verdict::Present { settings, .. }) => Some(settings),
                _ => earlier_settings.get(id),
            };
            if let Some(settings) = settings.filter(|settings| !settings.is_empty()) {
                hints.settings.insert(id.to_owned(), settings.clone());
            }
            rows.push(row);
        }
        // A file that cannot be read may still hold the ids that were seen before.
        if !self.index.unreadable.is_empty() {
            for (id, seen) in &earlier {
                hints
                    .seen_live
                    .entry(id.clone())
                    .or_insert_with(|| seen.clone());
            }
        }
        let unreadable = self.index.unreadable.iter();
        let unsearched = unreadable.map(|error| format!("{}: {}", error.file, error.message));
        Ids {
            coverage: Coverage::of(&rows, unsearched.collect()),
            rows,
        }
    }

    fn places(&self) -> Vec<Place<'a>> {
        let mut places = Vec::new();
        for (path, file) in &self.index.files {
            for occurrence in &file.ids {
                let keeper = (self.keeper)(path, occurrence);
                let examined = match occurrence.class {
                    _ if occurrence.is_ignored => Err("a comment says to ignore it"),
                    _ if self.settings.ignores(&occurrence.id) => Err("`ignoreIds` lists it"),
                    _ if keeper.is_none() && self.settings.pasted == Pasted::Ignore => {
                        Err("`pasted: ignore` is set")
                    }
                    Class::Known(shape) => Ok(shape),
                    Class::Unknown => Err("arnsync has no lookup for this kind of resource"),
                    Class::Malformed => Err(MALFORMED),
                };
                places.push(Place {
                    path,
                    file,
                    occurrence,
                    keeper,
                    examined,
                });
            }
        }
        places
    }

    /// `answered` is absent for an id that AWS was not asked about.
    fn row(&self, place: &Place, answered: Option<(&Question, &Verdict)>) -> IdRow {
        let Occurrence { id, line, .. } = place.occurrence;
        let shape = place.occurrence.shape();
        let name_in_id = match shape {
            Some(shape) => shape.name_in(id),
            None => Arn::parse(id).and_then(|arn| arn.resource.rsplit(['/', ':']).next()),
        };
        let mut row = IdRow {
            id: id.clone(),
            kind: shape
                .map_or("unknown", |shape| shape.kind.name())
                .to_owned(),
            name: name_in_id.map(str::to_owned),
            file: place.path.clone(),
            line: *line,
            state: IdState::Unchecked,
            kept_by: place.keeper.map(|keeper| keeper.by),
            note: place.examined.err().map(str::to_owned),
            successor: None,
            repaired_by: None,
            expires: None,
            lookups: Vec::new(),
            is_ignored: place.occurrence.is_ignored || self.settings.ignores(id),
        };
        let Some((question, verdict)) = answered else {
            if place.examined.is_ok() {
                row.state = IdState::Dead;
                row.note = Some(GONE.to_owned());
            }
            return row;
        };
        match verdict {
            Verdict::Present {
                name,
                unusable,
                expires,
                renewal,
                ..
            } => {
                row.name = row.name.or(name.clone());
                row.state = unusable
                    .as_ref()
                    .map_or(IdState::Live, |_| IdState::Unusable);
                row.note = unusable.as_ref().map(|state| format!("it is {state}"));
                row.expires = *expires;
                if let Some(day) = expires {
                    let renewal = renewal
                        .as_ref()
                        .map(|arn| format!("; {arn} has its names, and expires later"));
                    row.note = Some(format!(
                        "it expires on {day}{}",
                        renewal.unwrap_or_default()
                    ));
                }
            }
            Verdict::Missing { .. } if self.may_be_anothers(place, question) => {
                row.note = Some(MAYBE_ANOTHERS.to_owned());
            }
            Verdict::Missing { successor } if question.is_ours => {
                row.state = IdState::Dead;
                row.note = Some(match successor {
                    Some(new) => format!("{GONE}; `{}` now gives {}", new.lookup, new.id),
                    None => GONE.to_owned(),
                });
                row.successor = successor.clone();
            }
            Verdict::Missing { .. } => {
                row.state = IdState::NotFound;
                row.note = Some("it is gone, or it is another account's".to_owned());
            }
            Verdict::Unchecked { reason } => row.note = Some(reason.clone()),
        }
        row
    }

    /// Whether a missing id may stand in a shared file for another environment. A link elsewhere proves
    /// nothing about that, since a new environment starts with a copy of another's links.
    fn may_be_anothers(&self, place: &Place, question: &Question) -> bool {
        let is_proven_here = place.keeper.is_some()
            || place.occurrence.origin.account.is_some()
            || question.earlier.is_some();
        self.shared.matches(place.path.as_str()) && !(question.is_ours && is_proven_here)
    }
}

const GONE: &str = "AWS no longer has it";

/// One question for each id that AWS has to be asked about.
fn questions<'a>(places: &[Place<'a>], earlier: &'a BTreeMap<String, SeenLive>) -> Questions<'a> {
    let mut questions = Questions::new();
    for place in places {
        let Ok(shape) = place.examined else { continue };
        if place
            .keeper
            .is_some_and(|keeper| keeper.evidence == Evidence::FoundDead)
        {
            continue;
        }
        let Occurrence { id, origin, .. } = place.occurrence;
        let earlier = earlier.get(id);
        let states_its_place = origin.region.is_some() || shape.kind.is_global();
        let question = questions.entry((shape, id)).or_insert_with(|| Question {
            shape,
            id,
            earlier,
            is_ours: earlier.is_some() || origin.account.is_some() && states_its_place,
            wants_lookup: false,
            other_regions: BTreeSet::new(),
        });
        if place.keeper.is_some() {
            continue;
        }
        question.wants_lookup = shape.changes_on_recreation(id);
        match earlier {
            _ if states_its_place => {}
            Some(seen) => question.other_regions.extend(seen.region.clone()),
            None => question
                .other_regions
                .extend(place.file.regions.iter().cloned()),
        }
    }
    // An id that is known to be ours at one place is so at every other.
    let proves_ours = |keeper: Keeper| keeper.evidence != Evidence::Nothing;
    for place in places
        .iter()
        .filter(|place| place.keeper.is_some_and(proves_ours))
    {
        let key = place
            .examined
            .map(|shape| (shape, place.occurrence.id.as_str()));
        if let Some(question) = key.ok().and_then(|key| questions.get_mut(&key)) {
            question.is_ours = true;
        }
    }
    questions
}

/// Asks the environment's own region, and then other regions about what is still missing. Keeping the two
/// apart means that a region which may not be read casts no doubt on the ids that cannot be there.
fn ask<'a>(
    questions: &Questions<'a>,
    inventory: &mut Inventory,
    source: &mut Tolerant,
) -> Verdicts<'a> {
    let all: Vec<&Question> = questions.values().collect();
    let mut verdicts = answer(&all, Regions::Own, inventory, source);
    let may_be_elsewhere = |question: &&Question| {
        let verdict = verdicts.get(&(question.shape, question.id));
        matches!(verdict, Some(Verdict::Missing { .. }))
            && question
                .other_regions
                .iter()
                .any(|region| *region != inventory.region)
    };
    let missing: Vec<&Question> = all.into_iter().filter(may_be_elsewhere).collect();
    verdicts.extend(answer(&missing, Regions::All, inventory, source));
    verdicts
}

fn answer<'a>(
    questions: &[&Question<'a>],
    regions: Regions,
    inventory: &mut Inventory,
    source: &mut Tolerant,
) -> Verdicts<'a> {
    let verdicts = fetch_and_evaluate(inventory, source, |inventory, _| {
        let mut gaps = Gaps::default();
        let verdicts: Verdicts = questions
            .iter()
            .map(|question| {
                let verdict = question.answer(inventory, regions, &mut gaps);
                ((question.shape, question.id), verdict)
            })
            .collect();
        Ok((verdicts, gaps))
    });
    verdicts.unwrap_or_else(|error| unchecked(questions.iter().copied(), &format!("{error:#}")))
}

fn unchecked<'a: 'q, 'q>(
    questions: impl Iterator<Item = &'q Question<'a>>,
    reason: &str,
) -> Verdicts<'a> {
    let verdict = |question: &Question<'a>| {
        let reason = reason.to_owned();
        ((question.shape, question.id), Verdict::Unchecked { reason })
    };
    questions.map(verdict).collect()
}
