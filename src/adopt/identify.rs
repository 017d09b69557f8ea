//! Looks ids up in reverse: is each there, and which lookup gives it?

use std::collections::BTreeSet;

use super::survey::{Kinds, Status};
use crate::base::names::EnvironmentName;
use crate::base::patterns::Patterns;
use crate::base::repo_path::RepoPath;
use crate::catalog::{Class, Shape};
use crate::config::WatchSettings;
use crate::lookup::{Gaps, Inventory, Liveness, Need, Query, Read, Source, fetch_and_evaluate};
use crate::watch::naming::{self, Named};
use crate::watch::{Aws, Evidence, Hints, IdRow, IdState, Keeper, KeptBy, Watch};
use crate::workspace::{IdIndex, Occurrence, layout};

/// What AWS says about one occurrence of an id.
#[derive(Debug)]
pub(super) struct Identified {
    pub status: Status,
    pub kind: String,
    pub successor: Option<String>,
    /// It gives the id or its successor, and nothing else.
    pub lookup: Option<Query>,
    pub kept_by: Option<KeptBy>,
    /// Whether it is of a kind that is to be adopted.
    pub is_wanted: bool,
    pub note: Option<String>,
}

/// What keeps an id true at a place already, and with which lookups.
pub(super) type KeptAt<'a> = dyn Fn(&RepoPath, &Occurrence) -> Option<(KeptBy, Vec<Query>)> + 'a;

/// Identifies every occurrence in the index, in its order. It fails if AWS does not answer.
pub(super) fn all(
    index: &IdIndex,
    kept_at: &KeptAt,
    kinds: Kinds,
    inventory: &mut Inventory,
    source: &mut dyn Source,
) -> anyhow::Result<Vec<Identified>> {
    // Watching would take a failure for an unchecked id, so the first reads are made here.
    fetch_and_evaluate(inventory, source, |inventory, _| {
        Ok(((), first_reads(index, kept_at, kinds, inventory)))
    })?;
    let keeper = |path: &RepoPath, occurrence: &Occurrence| {
        let (by, lookups) = kept_at(path, occurrence)?;
        let evidence = if lookups.iter().any(|query| query.shape().is_some()) {
            Evidence::Ours
        } else {
            Evidence::Nothing
        };
        Some(Keeper { by, evidence })
    };
    let watch = Watch {
        index,
        settings: &WatchSettings::default(),
        shared: &Patterns::default(),
        keeper: &keeper,
    };
    let rows = watch
        .run(Aws::Online(inventory, source), &mut Hints::default())
        .rows;
    fetch_and_evaluate(inventory, source, |inventory, _| {
        let mut gaps = Gaps::default();
        let identified = index
            .occurrences()
            .zip(&rows)
            .map(|((_, occurrence), row)| one(occurrence, row, kinds, inventory, &mut gaps.unread))
            .collect();
        Ok((identified, gaps))
    })
}

/// The reads that tell whether each id is live that is kept, or is to be adopted. A marker or link may look
/// in another region.
fn first_reads(index: &IdIndex, kept_at: &KeptAt, kinds: Kinds, inventory: &Inventory) -> Gaps {
    let mut gaps = Gaps::default();
    for (path, occurrence) in index.occurrences() {
        let Some(shape) = occurrence.shape() else {
            continue;
        };
        let kept = kept_at(path, occurrence);
        if kept.is_none() && !is_wanted(kinds, shape, &occurrence.id) {
            continue;
        }
        if let Liveness::Unread(need) = inventory.liveness(shape, &occurrence.id) {
            gaps.unread.insert(need);
        }
        let lookups = kept.into_iter().flat_map(|(_, lookups)| lookups);
        let needs = lookups.flat_map(|query| inventory.needs(&query));
        gaps.unread
            .extend(needs.filter(|need| *inventory.state(need) == Read::Unread));
    }
    gaps
}

fn is_wanted(kinds: Kinds, shape: Shape, id: &str) -> bool {
    kinds == Kinds::All || shape.changes_on_recreation(id)
}

fn one(
    occurrence: &Occurrence,
    row: &IdRow,
    kinds: Kinds,
    inventory: &Inventory,
    unread: &mut BTreeSet<Need>,
) -> Identified {
    let id = occurrence.id.as_str();
    let mut identified = Identified {
        status: Status::Unsupported,
        kind: row.kind.clone(),
        successor: row.successor.as_ref().map(|successor| successor.id.clone()),
        lookup: None,
        kept_by: row.kept_by,
        is_wanted: false,
        note: None,
    };
    let shape = match occurrence.class {
        Class::Known(shape) => shape,
        Class::Unknown => return identified,
        Class::Malformed => {
            identified.status = Status::Malformed;
            identified.note = Some("copy it again: a part is missing or too long".to_owned());
            return identified;
        }
    };
    identified.is_wanted = is_wanted(kinds, shape, id);
    let stated_region = occurrence.origin.region.as_ref();
    let other_region = stated_region.filter(|region| **region != inventory.region);
    let (status, note) = match (row.state, other_region) {
        _ if inventory.liveness(shape, id) == Liveness::Foreign => (Status::OtherAccount, None),
        (_, Some(region)) if row.kept_by.is_none() => {
            let note = format!("if that is meant, mark it with `region={region}`");
            (Status::OtherRegion, Some(note))
        }
        (IdState::Live, _) => (Status::Live, None),
        (IdState::Dead, _) if row.successor.is_some() => (Status::Dead, None),
        (IdState::Dead, _) => {
            let note = match shape.name_in(id) {
                Some(name) => format!("no single {} is named `{name}` now", shape.kind.noun()),
                None => "the id does not say what its name was".to_owned(),
            };
            (Status::Dead, Some(note))
        }
        (IdState::NotFound, _) => {
            let note = "not in this account and region, and the id does not say whose it was";
            (Status::NotFound, Some(note.to_owned()))
        }
        (IdState::Unusable, _) => (Status::Unusable, row.note.clone()),
        (IdState::Unchecked, _) => (Status::Unknown, row.note.clone()),
    };
    identified.status = status;
    identified.note = note;

    let current = identified.successor.as_deref().unwrap_or(id);
    let needs_lookup = identified.is_wanted && row.kept_by.is_none();
    if needs_lookup
        && matches!(status, Status::Live | Status::Dead)
        && let Liveness::Live(resource) = inventory.liveness(shape, current)
    {
        let (lookup, note) = match naming::name(inventory, shape, current, resource, unread) {
            Named::Lasting(query) => (Some(query), None),
            Named::ByGeneratedName(query) => (Some(query), Some(GENERATED_NAME)),
            Named::Nameless => (None, Some(NAMELESS)),
        };
        identified.lookup = lookup;
        identified.note = note.map(str::to_owned);
    }
    identified
}

const GENERATED_NAME: &str = "the name looks generated: select by a tag to follow a recreation";
const NAMELESS: &str = "no name picks it out: give it a Name tag of its own";

/// Writes `{environment}` wherever a name holds the environment's own as a word, so that a copy of the
/// files finds the new environment's resources.
pub(super) fn generalize(mut query: Query, environment: &EnvironmentName) -> Query {
    let names = [
        &mut query.name,
        &mut query.prefix,
        &mut query.vpc,
        &mut query.load_balancer,
    ];
    for name in names.into_iter().flatten().chain(query.tags.values_mut()) {
        *name = layout::general(name, environment);
    }
    query
}
