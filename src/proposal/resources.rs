//! A plan's changes, grouped by the AWS resource that they are about.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use crate::catalog::{Kind, Settings, Shape};
use crate::lookup::Query;
use crate::marker;
use crate::plan::{Plan, Replacement};

/// A resource whose values a pull request brings in.
pub(super) struct ChangedResource<'a> {
    pub kind: Kind,
    pub name: Option<String>,
    pub fate: Fate,
    /// The values that change in the files. The id comes first.
    pub values: BTreeSet<Difference>,
    /// How the resource differs from the one that it replaces, whether a file says so or not.
    pub settings: Vec<Difference>,
    pub files: BTreeSet<&'a str>,
}

/// What became of the resource that the files named before. The most urgent comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(super) enum Fate {
    /// It is gone, and one of another name takes its place.
    Replaced,
    Recreated,
    /// It may well still exist.
    Changed,
    /// The files named none.
    New,
}

impl Fate {
    pub fn is_repair(self) -> bool {
        self <= Self::Recreated
    }
}

/// One value, before and after.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Difference {
    /// `None` for the id itself.
    pub field: Option<String>,
    pub old: Option<String>,
    pub new: String,
}

/// Lists the resources, with repairs first.
pub(super) fn changed_resources(plan: &Plan) -> Vec<ChangedResource<'_>> {
    let sources = Sources::of(plan);
    let mut resources: BTreeMap<(Kind, &str), ChangedResource> = BTreeMap::new();
    for (file, change) in plan.proposed() {
        for replacement in &change.replacements {
            let Some(source) = sources.get(replacement) else {
                continue;
            };
            let old = replacement.old.as_deref();
            let fate = match old {
                None => Fate::New,
                Some(old) if !file.dead.iter().any(|dead| dead == old) => Fate::Changed,
                Some(old) if name_in(old) == name_in(&replacement.new) => Fate::Recreated,
                Some(_) => Fate::Replaced,
            };
            let resource = resources.entry((source.kind, source.id));
            let resource = resource.or_insert_with(|| ChangedResource {
                kind: source.kind,
                name: name_in(source.id).map(str::to_owned).or(source.name),
                fate,
                values: BTreeSet::new(),
                settings: Vec::new(),
                files: BTreeSet::new(),
            });
            resource.fate = resource.fate.min(fate);
            resource.files.insert(file.path.as_str());
            resource.values.insert(Difference {
                field: source.field,
                old: old.map(|old| differing_part(old, &replacement.new)),
                new: differing_part(&replacement.new, old.unwrap_or_default()),
            });
            if let Some(old) = old
                && let Some(new) = plan.settings.get(&replacement.new)
            {
                resource.settings = compare(source.kind, plan.settings.get(old), new);
            }
        }
    }
    let mut resources: Vec<ChangedResource> = resources.into_values().collect();
    resources.sort_by_key(|resource| resource.fate);
    resources
}

/// The resource that a new value comes from.
struct Source<'a> {
    kind: Kind,
    id: &'a str,
    /// The name that the lookup asked for.
    name: Option<String>,
    field: Option<String>,
}

/// The plan's answers, by lookup and value.
struct Sources<'a>(HashMap<(String, &'a str), (&'a Query, &'a str)>);

impl<'a> Sources<'a> {
    fn of(plan: &'a Plan) -> Self {
        let mut sources = HashMap::new();
        for used in plan.files.iter().flat_map(|file| &file.uses) {
            let Ok(answer) = &used.outcome else { continue };
            for (value, id) in answer.values.iter().zip(&answer.ids) {
                let key = (used.query.to_string(), value.as_str());
                sources.insert(key, (&used.query, id.as_str()));
            }
        }
        Self(sources)
    }

    fn get(&self, replacement: &'a Replacement) -> Option<Source<'a>> {
        let new = replacement.new.as_str();
        let (query, id) = match self.0.get(&(replacement.lookup.clone(), new)) {
            Some((query, id)) => ((*query).clone(), *id),
            // The repair of a pasted id has a lookup that no file states.
            None => (
                marker::parse_lookup(&replacement.lookup, &str::to_owned).ok()?,
                new,
            ),
        };
        let passed_on = Shape::of(new).filter(|_| query.kind() == Kind::Parameter);
        Some(match passed_on {
            Some(shape) => Source {
                kind: shape.kind,
                id: new,
                name: None,
                field: None,
            },
            None => Source {
                kind: query.kind(),
                id,
                name: query.name,
                field: query.field,
            },
        })
    }
}

fn name_in(id: &str) -> Option<&str> {
    Shape::of(id)?.name_in(id)
}

/// Shortens an ARN to the part from which it differs from `other`. Any other value stays whole.
fn differing_part(value: &str, other: &str) -> String {
    /// An ARN's resource follows its fifth colon.
    const FIELDS_BEFORE_RESOURCE: usize = 5;
    if !value.starts_with("arn:") {
        return value.to_owned();
    }
    let parts = value.split_inclusive([':', '/']);
    let shared = if other.starts_with("arn:") {
        let pairs = parts.clone().zip(other.split_inclusive([':', '/']));
        pairs.take_while(|(ours, theirs)| ours == theirs).count()
    } else {
        FIELDS_BEFORE_RESOURCE
    };
    format!("…{}", parts.skip(shared).collect::<String>())
}

/// The settings that differ. If the old ones were never seen, those of a target group are all
/// listed, since its binding must fit them.
fn compare(kind: Kind, old: Option<&Settings>, new: &Settings) -> Vec<Difference> {
    if old.is_none() && kind != Kind::TargetGroup {
        return Vec::new();
    }
    let differences = new.iter().map(|(field, value)| Difference {
        field: Some(field.clone()),
        old: old.and_then(|old| old.get(field)).cloned(),
        new: value.clone(),
    });
    let differs = |difference: &Difference| difference.old.as_ref() != Some(&difference.new);
    differences.filter(differs).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_arn_is_shortened_to_the_part_that_differs() {
        let arn = |end: &str| format!("arn:aws:elasticloadbalancing:eu-west-1:1:targetgroup/{end}");
        for (other, expected) in [
            (arn("web/1a"), "…1b"),
            (arn("web2/1b"), "…web/1b"),
            (
                arn("web/1b").replace("west", "north"),
                "…eu-west-1:1:targetgroup/web/1b",
            ),
            (String::new(), "…targetgroup/web/1b"),
        ] {
            assert_eq!(differing_part(&arn("web/1b"), &other), expected);
        }
        assert_eq!(differing_part("sg-1", "sg-2"), "sg-1");
    }
}
