//! Gives each affected place of one environment its effect.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::advice::{self, Verdict};
use super::change::{Action, Change, Facts, Side};
use super::forecast::{Forecast, Scope};
use super::prospect::{Outcome, Prospect, leads_elsewhere};
use super::report::{Effect, Impact};
use super::usage::{Lookup, Now, Place, Unkept, Usage};
use crate::base::names::EnvironmentName;
use crate::base::repo_path::RepoPath;
use crate::catalog::{Kind, Shape};
use crate::lookup::Query;
use crate::watch::KeptBy;

/// Lists the places that hold an id which goes away, and the other lookups that will give something else.
pub fn predict(
    forecast: &Forecast,
    usage: &Usage,
    environment: Option<&EnvironmentName>,
) -> Vec<Impact> {
    let predictor = Predictor::new(forecast, usage);
    let places = usage.places.iter();
    let mut rows: Vec<Row> = places
        .filter_map(|place| predictor.at_place(place))
        .collect();
    predictor.add_lookups(&mut rows);
    predictor.hold_up(&mut rows);
    let impact = |row: Row| {
        let change = &forecast.changes[row.change];
        let mut warnings = row.warnings;
        if change.action == Action::Replace && change.kind.holds_data() {
            warnings.push(format!(
                "the new {} may not have the old one's data",
                change.kind.noun()
            ));
        }
        Impact {
            address: change.address.clone(),
            action: change.action,
            reason: change.reason.clone(),
            id: row.id.cloned(),
            repository: None,
            environment: environment.cloned(),
            file: row.file.clone(),
            line: row.line,
            effect: row.verdict.effect,
            note: row.verdict.note,
            warnings,
        }
    };
    rows.into_iter().map(impact).collect()
}

/// An impact in the making. Changes and lookups are known by their positions.
struct Row<'a> {
    change: usize,
    /// The lookup that decides its effect.
    lookup: Option<usize>,
    id: Option<&'a String>,
    file: &'a RepoPath,
    line: usize,
    /// The file that a repair would write.
    writes: &'a RepoPath,
    verdict: Verdict,
    warnings: Vec<String>,
}

struct Predictor<'a> {
    forecast: &'a Forecast<'a>,
    usage: &'a Usage,
    /// For each lookup, the committed ids that no other lookup could keep.
    kept: Vec<Vec<&'a str>>,
    prospects: Vec<OnceCell<Prospect>>,
    /// The fields of target groups that lookups write into each file.
    written_fields: HashSet<(&'a RepoPath, &'a str)>,
}

impl<'a> Predictor<'a> {
    fn new(forecast: &'a Forecast, usage: &'a Usage) -> Self {
        let mut kept = vec![Vec::new(); usage.lookups.len()];
        for place in &usage.places {
            if let [only] = place.lookups[..] {
                kept[only].push(place.id.as_str());
            }
        }
        for ids in &mut kept {
            ids.sort_unstable();
            ids.dedup();
        }
        let lookups = usage.lookups.iter();
        let written_fields = lookups
            .filter(|lookup| lookup.query.kind() == Kind::TargetGroup)
            .filter_map(|lookup| Some((&lookup.writes, lookup.query.field.as_deref()?)));
        Self {
            forecast,
            usage,
            kept,
            prospects: usage.lookups.iter().map(|_| OnceCell::new()).collect(),
            written_fields: written_fields.collect(),
        }
    }

    fn change(&self, position: usize) -> &'a Change {
        &self.forecast.changes[position]
    }

    fn scope_of(&self, query: &'a Query) -> Option<Scope<'a>> {
        let home = self.usage.home.as_ref()?;
        Some(Scope {
            account: match &query.account {
                Some(name) => home.accounts.get(name)?,
                None => &home.account,
            },
            region: query.region.as_ref().unwrap_or(&home.region),
        })
    }

    fn prospect(&self, position: usize) -> &Prospect {
        self.prospects[position].get_or_init(|| {
            let Lookup { query, now, .. } = &self.usage.lookups[position];
            let mut current: Vec<&str> = match now {
                Now::Answered(ids) => ids.iter().map(String::as_str).collect(),
                Now::Unknown => self.kept[position].clone(),
                Now::Waiting | Now::Failing => Vec::new(),
            };
            // A committed id that the plan does not show may be dead, and then causes no tie.
            if *now == Now::Unknown && !query.function.plural {
                current.retain(|id| self.forecast.by_id(id).is_some());
            }
            let scope = self.scope_of(query);
            scope.map_or_else(Prospect::default, |scope| {
                Prospect::of(self.forecast, query, scope, &current)
            })
        })
    }

    /// The row of a place, if the plan deletes or replaces its id.
    fn at_place(&self, place: &'a Place) -> Option<Row<'a>> {
        let owner = self.forecast.owner_of(place)?;
        let change = self.change(owner);
        let survives = self.survives(place, change);
        if survives && !change.action.destroys() {
            return None;
        }
        let lookup = self.keeper(place, owner);
        let verdict = match lookup {
            Some(lookup) => self.of_kept_id(lookup, owner),
            None if self.is_repaired(place, change) => advice::repaired(),
            None => advice::unkept(place, change),
        };
        // A lookup that is known to lose its match waits, even though the id is still right.
        let loses_its_match = lookup.is_some_and(|at| self.prospect(at).before.contains(&owner))
            && verdict.effect > Effect::Heals;
        Some(Row {
            change: owner,
            lookup,
            id: Some(&place.id),
            file: &place.file,
            line: place.line,
            writes: &place.file,
            verdict: if survives && !loses_its_match {
                advice::survives()
            } else {
                verdict
            },
            warnings: self.misfits(place, change, lookup),
        })
    }

    /// Whether the id is still right after the apply.
    fn survives(&self, place: &Place, change: &Change) -> bool {
        let shape = place
            .shape()
            .filter(|shape| !shape.changes_on_recreation(&place.id));
        let name = shape.and_then(|shape| shape.name_in(&place.id));
        let (Some(name), Some(before)) = (name, &change.before) else {
            return !change.action.destroys();
        };
        // The id is made from a name that the plan hides, or that is not the resource's own.
        if !before.names.iter().any(|own| own == name) {
            return !change.action.destroys();
        }
        let namesakes = self.forecast.namesakes(change, name);
        // A role's ARN may stand without its path.
        let has_no_path = !before.ids.contains(&place.id);
        namesakes
            .iter()
            .any(|after| has_no_path || after.path == before.path)
    }

    /// Which of the lookups that may keep a place does.
    fn keeper(&self, place: &Place, owner: usize) -> Option<usize> {
        let change = self.change(owner);
        let find = |test: &dyn Fn(&Lookup, &Prospect) -> bool| {
            let mut positions = place.lookups.iter().copied();
            positions.find(|at| test(&self.usage.lookups[*at], self.prospect(*at)))
        };
        let is_changed = |at: &usize| self.change(*at).action != Action::NoOp;
        // As with `targetGroup web field=vpcId`, or a parameter that holds an ARN.
        let is_indirect = |lookup: &Lookup, prospect: &Prospect| {
            (lookup.query.kind() != change.kind || leads_elsewhere(&lookup.query))
                && prospect.before.iter().any(is_changed)
        };
        let is_hidden = change
            .before
            .as_ref()
            .is_some_and(|before| before.is_partial);
        let is_certain = |lookup: &Lookup, _: &Prospect| {
            lookup.by != KeptBy::Template || is_hidden && lookup.query.kind() == change.kind
        };
        find(&|_, prospect| prospect.before.contains(&owner))
            .or_else(|| find(&|_, prospect| prospect.after.contains(&owner)))
            .or_else(|| find(&is_indirect))
            .or_else(|| find(&is_certain))
    }

    /// The effect on an id of `owner` that this lookup keeps.
    fn of_kept_id(&self, position: usize, owner: usize) -> Verdict {
        let query = &self.usage.lookups[position].query;
        let prospect = self.prospect(position);
        let before = &prospect.before;
        let matched = before.iter().find(|at| **at == owner).or(before.first());
        let is_redirected = |at: &usize| self.change(*at).is_redirected;
        let leads_to_the_old_id = leads_elsewhere(query)
            && matched != Some(&owner)
            && !prospect.after.iter().any(is_redirected);
        match (self.trouble(position, matched.copied()), matched) {
            (Some(verdict), Some(_)) => verdict,
            _ if leads_to_the_old_id => advice::not_redirected(query),
            (Some(verdict), None) => verdict,
            (None, _) => advice::heals(query, self.change(owner), prospect),
        }
    }

    /// Why a lookup will have no answer, if it will not. `matched` is the resource that it matches now.
    fn trouble(&self, position: usize, matched: Option<usize>) -> Option<Verdict> {
        let Lookup { query, now, .. } = &self.usage.lookups[position];
        let prospect = self.prospect(position);
        // Only a tie among the plan's own resources can be ended by the plan.
        if *now == Now::Failing && prospect.before.len() < 2 {
            return Some(advice::fails_already(query));
        }
        match (prospect.outcome(query), matched.zip(self.scope_of(query))) {
            (Outcome::Answered, _) => None,
            (Outcome::TooMany(matches), _) => Some(advice::tie(query, matches)),
            (Outcome::TooFew, Some((at, scope))) => {
                Some(advice::waits(self.forecast, query, scope, self.change(at)))
            }
            (Outcome::TooFew, None) => Some(advice::unrelated(query)),
        }
    }

    /// Whether `pasted: repair` will find exactly one successor.
    fn is_repaired(&self, place: &'a Place, change: &Change) -> bool {
        let Unkept::Repaired(remembered) = &place.otherwise else {
            return false;
        };
        let name = place.shape().and_then(|shape| shape.name_in(&place.id));
        let namesakes = name.map(|name| self.forecast.namesakes(change, name));
        let mut successors: Vec<&Facts> = namesakes.unwrap_or_default();
        // A deleted key lingers for days, so it does not count as dead.
        if let Some(query) = remembered
            .as_deref()
            .filter(|query| !leads_elsewhere(query))
            && let Some(scope) = self.scope_of(query)
        {
            let prospect = Prospect::of(self.forecast, query, scope, &[&place.id]);
            if let [only] = prospect.after[..] {
                successors.extend(self.change(only).facts(Side::After));
            }
        }
        successors.dedup();
        successors.len() == 1
    }

    /// What a binding at this place says that the new target group contradicts.
    fn misfits(&self, place: &Place, change: &Change, lookup: Option<usize>) -> Vec<String> {
        let successor = match lookup.map(|at| &self.prospect(at).after[..]) {
            Some([only]) => self.change(*only).facts(Side::After),
            _ => change.after.as_ref(),
        };
        let follows = |field: &str| self.written_fields.contains(&(&place.file, field));
        match (&place.binding, &change.before, successor) {
            (Some(binding), Some(old), Some(new)) => binding.misfits(old, new, follows),
            _ => Vec::new(),
        }
    }

    /// Adds a row for each lookup that the plan affects, unless the row of an id says as much.
    fn add_lookups(&self, rows: &mut Vec<Row<'a>>) {
        let with_row: HashSet<usize> = rows.iter().filter_map(|row| row.lookup).collect();
        let mut said: HashSet<(&RepoPath, usize, Effect)> = rows
            .iter()
            .map(|row| (row.writes, row.change, row.verdict.effect))
            .collect();
        for (position, lookup) in self.usage.lookups.iter().enumerate() {
            if with_row.contains(&position) || !self.forecast.has(lookup.query.kind()) {
                continue;
            }
            let Some((at, verdict)) = self.of_lookup(position) else {
                continue;
            };
            let change = self.change(at);
            let is_new = said.insert((&lookup.writes, at, verdict.effect));
            // A marker or a link that waits has to be changed on its own line.
            if is_new || lookup.by != KeptBy::Template && verdict.effect > Effect::Heals {
                let id = change.before.as_ref().and_then(|before| before.ids.first());
                rows.push(Row {
                    change: at,
                    lookup: Some(position),
                    id: id.filter(|_| !change.has_sensitive_id),
                    file: &lookup.file,
                    line: lookup.line,
                    writes: &lookup.writes,
                    verdict,
                    warnings: Vec::new(),
                });
            }
        }
    }

    /// The change that affects a lookup, and how.
    fn of_lookup(&self, position: usize) -> Option<(usize, Verdict)> {
        let Lookup { query, by, now, .. } = &self.usage.lookups[position];
        let prospect = self.prospect(position);
        let is_changed = |at: &usize| self.change(*at).action != Action::NoOp;
        let leaves =
            |at: &usize| self.change(*at).action.destroys() || !prospect.after.contains(at);
        let changed = || prospect.before.iter().copied().filter(is_changed);
        let left = changed().find(leaves);
        let joined = prospect
            .after
            .iter()
            .copied()
            .filter(is_changed)
            .find(|at| !prospect.before.contains(at));
        let has_match = prospect.before.len() + prospect.outside > 0;
        // A marker or a link keeps its certificate while that is issued, whatever else appears.
        let stays = query.kind() == Kind::Certificate && *by != KeptBy::Template && left.is_none();
        if !has_match || stays || *now == Now::Failing || self.gives_another(position) {
            return None;
        }
        let at = left.or(joined).or_else(|| changed().next())?;
        let change = self.change(at);
        match self.trouble(position, left) {
            Some(verdict) if verdict.effect == Effect::Breaks => Some((joined.or(left)?, verdict)),
            Some(verdict) => Some((left?, verdict)),
            None if joined.is_some() || self.gives_a_new_value(query, at, prospect) => {
                Some((at, advice::heals(query, change, prospect)))
            }
            None => change
                .action
                .destroys()
                .then(|| (at, advice::same_value(query))),
        }
    }

    /// Whether a lookup is known to give a resource that the plan does not show, so that what it seems to
    /// match in the plan is only a namesake.
    fn gives_another(&self, position: usize) -> bool {
        let Lookup { query, now, .. } = &self.usage.lookups[position];
        let prospect = self.prospect(position);
        let kept = &self.kept[position];
        let is_own_kind = query
            .shape()
            .is_some_and(|shape| shape.kind == query.kind());
        let keeps_only_others = *now == Now::Unknown
            && is_own_kind
            && query.vpc.is_some()
            && !kept.is_empty()
            && kept.iter().all(|id| self.forecast.by_id(id).is_none());
        let answers_otherwise =
            prospect.outside > 0 && !prospect.before.is_empty() && !query.function.plural;
        keeps_only_others || answers_otherwise
    }

    /// Whether a lookup that goes on matching the resource at `position` gives another value for it.
    fn gives_a_new_value(&self, query: &Query, position: usize, prospect: &Prospect) -> bool {
        let change = self.change(position);
        let (Some(old), Some(new)) = (&change.before, &change.after) else {
            return true;
        };
        let is_random = |shape: Shape| {
            shape.is_hash() || old.ids.iter().any(|id| shape.changes_on_recreation(id))
        };
        let naming = &change.kind.spec().terraform_naming;
        let is_configured = |field: &str| naming.configured.iter().any(|(own, _)| *own == field);
        let differs = match query.field.as_deref() {
            Some("port") => old.port != new.port && new.port.is_some(),
            Some("protocol") => old.protocol != new.protocol,
            Some("targetType") => old.target_type != new.target_type,
            // AWS works a load balancer's VPC out from its subnets, so a plan never knows it.
            Some("vpcId") => change.kind == Kind::TargetGroup && old.vpc_id != new.vpc_id,
            Some(field) if is_configured(field) => {
                change.changed_fields.iter().any(|own| own == field)
            }
            _ if change.action == Action::Update => false,
            Some(field) if naming.generated.contains(&field) => true,
            None | Some("arn") if old.path != new.path => true,
            _ => old.names.first() != new.names.first() || query.shape().is_some_and(is_random),
        };
        differs || change.is_redirected || !prospect.after.contains(&position)
    }

    /// Turns repairs that will not be written into what they are. A held file stays as it is, and so do
    /// an output and a marked line while any of their lookups has no answer.
    fn hold_up(&self, rows: &mut [Row<'a>]) {
        let unit = |position: usize| {
            let lookup = &self.usage.lookups[position];
            match lookup.by {
                KeptBy::Template => (&lookup.writes, 0),
                KeptBy::Marker | KeptBy::Link => (&lookup.writes, lookup.line),
            }
        };
        let troubled_now = self
            .usage
            .lookups
            .iter()
            .enumerate()
            .filter_map(|(at, lookup)| {
                let prospect =
                    matches!(lookup.now, Now::Waiting | Now::Failing).then(|| self.prospect(at))?;
                let effect = if lookup.now == Now::Waiting {
                    Effect::Waits
                } else {
                    Effect::Breaks
                };
                let is_settled = prospect.outcome(&lookup.query) == Outcome::Answered;
                (!is_settled).then_some((at, effect))
            });
        let troubled_then = rows
            .iter()
            .filter_map(|row| Some((row.lookup?, row.verdict.effect)));
        let mut worst: HashMap<(&RepoPath, usize), (Effect, usize)> = HashMap::new();
        for (at, effect) in troubled_then
            .filter(|(_, effect)| *effect > Effect::Heals)
            .chain(troubled_now)
        {
            let entry = worst.entry(unit(at)).or_insert((effect, at));
            *entry = (*entry).max((effect, at));
        }
        for row in rows
            .iter_mut()
            .filter(|row| row.verdict.effect == Effect::Heals)
        {
            let lookup = row.lookup.map(|at| &self.usage.lookups[at]);
            let mut files = [row.writes]
                .into_iter()
                .chain(lookup.map(|lookup| &lookup.writes));
            if let Some(hold) = files.find_map(|file| self.usage.holds.get(file)) {
                row.verdict = advice::held(hold);
            } else if let Some((effect, other)) = row.lookup.and_then(|at| worst.get(&unit(at))) {
                row.verdict = advice::held_up(&self.usage.lookups[*other].query, *effect);
            }
        }
    }
}
