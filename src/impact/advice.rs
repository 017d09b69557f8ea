//! Says what happens at a place, and what to do before the apply.

use super::change::{Action, Change, Facts, TagDigest};
use super::forecast::{Forecast, Scope};
use super::prospect::{Outcome, Prospect};
use super::report::Effect;
use super::usage::{Place, Unkept};
use crate::lookup::Query;

/// An effect, and its explanation.
#[derive(Clone)]
pub(super) struct Verdict {
    pub effect: Effect,
    pub note: String,
}

impl Verdict {
    pub fn new(effect: Effect, note: impl Into<String>) -> Self {
        let note = note.into();
        Self { effect, note }
    }
}

/// Quotes a name from a plan or a file, so that it cannot end its own quotes.
fn quoted(text: impl ToString) -> String {
    format!("`{}`", text.to_string().replace('`', "'"))
}

pub(super) fn survives() -> Verdict {
    Verdict::new(Effect::Survives, "the replacement has the same id")
}

pub(super) fn same_value(query: &Query) -> Verdict {
    let note = format!("{} will give the same value", quoted(query));
    Verdict::new(Effect::Survives, note)
}

/// For a lookup that will give something else. `change` is the resource that makes it so.
pub(super) fn heals(query: &Query, change: &Change, prospect: &Prospect) -> Verdict {
    let lookup = quoted(query);
    let is_only_dropped =
        query.function.plural && prospect.after.iter().all(|at| prospect.before.contains(at));
    let note = match change.action {
        Action::Create | Action::Update if query.function.plural => {
            format!("the list of {lookup} changes, and arnsync will propose that")
        }
        Action::Delete if is_only_dropped => {
            format!("arnsync will propose to drop it from the list of {lookup}")
        }
        Action::Delete | Action::Replace if query.shape().is_some() => {
            format!(
                "arnsync will propose the new id from {lookup}; merge that right after the apply"
            )
        }
        _ => format!("{lookup} will give a new value, and arnsync will propose it"),
    };
    Verdict::new(Effect::Heals, note)
}

pub(super) fn repaired() -> Verdict {
    let note = "`pasted: repair` will propose the new id; that pull request never merges by itself";
    Verdict::new(Effect::Heals, note)
}

pub(super) fn tie(query: &Query, matches: usize) -> Verdict {
    let found = query.kind().count(matches);
    let fix = match query.count {
        Some(_) => "change its `count=`".to_owned(),
        None => {
            let picking = query.kind().spec().pick.filter(|_| query.pick.is_none());
            let pick = picking.map(|picking| format!(", or add `pick={}`", picking.pick().word()));
            format!(
                "narrow it with a `tag:KEY=VALUE`{}",
                pick.unwrap_or_default()
            )
        }
    };
    Verdict::new(
        Effect::Breaks,
        format!("{} will match {found}; {fix}", quoted(query)),
    )
}

/// For a lookup that matches `change` now, and will match too few.
pub(super) fn waits(forecast: &Forecast, query: &Query, scope: Scope, change: &Change) -> Verdict {
    let name = quoted(change.short_name());
    let lookup = quoted(query);
    let note = match &change.after {
        _ if query.count.is_some() => format!("{lookup} will match too few; change its `count=`"),
        None => format!(
            "nothing takes the place of {name}, so {lookup} will match nothing; first remove it here, \
             or look up another {}",
            query.kind().noun()
        ),
        Some(after) => match generated_name(forecast, query, scope, after) {
            Some(fix) => format!("{name} gets a new generated name; {fix}"),
            None => format!("{name} {}", difference(query, scope, after)),
        },
    };
    Verdict::new(Effect::Waits, note)
}

/// How to follow a generated name, if that is what the lookup misses.
fn generated_name(
    forecast: &Forecast,
    query: &Query,
    scope: Scope,
    after: &Facts,
) -> Option<String> {
    let prefix = after
        .generated_from()
        .filter(|_| misses_the_name(query, after))?;
    let by_prefix = Query {
        name: None,
        prefix: Some(prefix.to_owned()),
        ..query.clone()
    };
    let selector = quoted(format!("prefix={prefix}"));
    Some(
        match Prospect::of(forecast, &by_prefix, scope, &[]).outcome(&by_prefix) {
            Outcome::TooMany(_) => format!(
                "others start alike, so change its lookup to {selector} with a `tag:KEY=VALUE` that only it has"
            ),
            Outcome::Answered | Outcome::TooFew => format!("change its lookup to {selector}"),
        },
    )
}

fn misses_the_name(query: &Query, after: &Facts) -> bool {
    let names = || after.names.iter().chain(&after.aliases);
    let lacks_name = |wanted: &String| !names().any(|name| name.eq_ignore_ascii_case(wanted));
    let lacks_prefix = |prefix: &String| !names().any(|name| name.starts_with(prefix));
    query.name.as_ref().is_some_and(lacks_name) || query.prefix.as_ref().is_some_and(lacks_prefix)
}

/// Why a lookup will not match a resource, as the rest of a sentence about the resource.
fn difference(query: &Query, scope: Scope, after: &Facts) -> String {
    let lookup = quoted(query);
    let mut tags = query.tags.iter();
    let lost_tag = tags.find(|(key, value)| !after.tags.contains(&TagDigest::of(key, value)));
    let is_renamed = misses_the_name(query, after);
    if let Some(region) = after
        .region
        .as_ref()
        .filter(|region| *region != scope.region)
    {
        format!("moves to {region}; add `region={region}` to its lookup with this apply")
    } else if after.is_partial && (lost_tag.is_some() || is_renamed) {
        format!(
            "gets a name or tag that is sensitive or known only after the apply, so {lookup} may match \
             nothing; look it up by a tag that stays"
        )
    } else if let Some(name) = after.names.first().filter(|_| is_renamed) {
        format!(
            "gets the name {}; change its lookup to that with this apply",
            quoted(name)
        )
    } else if let Some((key, value)) = lost_tag {
        let tag = quoted(format!("{key}={value}"));
        format!("loses the tag {tag}; keep the tag, or change its lookup")
    } else {
        format!("will no longer match {lookup}; change that lookup")
    }
}

/// For a lookup that matches nothing in the plan, although it keeps one of the plan's ids.
pub(super) fn unrelated(query: &Query) -> Verdict {
    let note = format!(
        "{} matches nothing that the plan shows, so it may find no successor; `arnsync plan` shows \
         what it gives now",
        quoted(query)
    );
    Verdict::new(Effect::Waits, note)
}

/// For a parameter or an alias that will still lead to the old id.
pub(super) fn not_redirected(query: &Query) -> Verdict {
    let note = format!(
        "the plan does not change what {} gives, so the old id stays; set it in the same apply",
        quoted(query)
    );
    Verdict::new(Effect::Breaks, note)
}

pub(super) fn fails_already(query: &Query) -> Verdict {
    let note = format!("{} fails already; `arnsync plan` says why", quoted(query));
    Verdict::new(Effect::Breaks, note)
}

/// For a repair that another lookup of the same template or marker holds up.
pub(super) fn held_up(other: &Query, effect: Effect) -> Verdict {
    let trouble = if effect == Effect::Waits {
        "waits"
    } else {
        "fails"
    };
    let note = format!(
        "it is not repaired while {} {trouble}, because they are written together; see to that lookup first",
        quoted(other)
    );
    Verdict::new(effect, note)
}

pub(super) fn held(hold: &str) -> Verdict {
    Verdict::new(
        Effect::Breaks,
        format!("nothing will repair it, because it is {hold}; lift the `hold` first"),
    )
}

/// For an id that no lookup keeps, and that no repair will replace.
pub(super) fn unkept(place: &Place, change: &Change) -> Verdict {
    let name = quoted(change.short_name());
    let is_random = place
        .shape()
        .is_some_and(|shape| shape.changes_on_recreation(&place.id));
    let note = match &place.otherwise {
        _ if change.after.is_none() => {
            format!("{name} is deleted, and nothing keeps this id; remove it here first")
        }
        Unkept::Faulty => {
            "its template or marker has an error, so nothing will repair it; correct what \
             `arnsync check` reports first"
                .to_owned()
        }
        Unkept::Unowned => {
            "no environment owns this file, so nothing will repair it; add it to an \
             environment's `path`, or change it by hand after the apply"
                .to_owned()
        }
        Unkept::Unwritable(reason) => format!(
            "arnsync leaves this file alone ({reason}); change the id at its source after the apply"
        ),
        Unkept::Stays | Unkept::Repaired(_) if !place.lookups.is_empty() => {
            "no lookup of its template is known to give this id; use one there, or link the id"
                .to_owned()
        }
        Unkept::Stays | Unkept::Repaired(_) if is_random => {
            "nothing keeps this id; run `arnsync adopt --write` and merge that first".to_owned()
        }
        Unkept::Stays | Unkept::Repaired(_) => {
            format!("{name} gets another id, and nothing keeps this one; change it with this apply")
        }
    };
    Verdict::new(Effect::Breaks, note)
}
