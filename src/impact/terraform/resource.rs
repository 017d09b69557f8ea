//! Reduces each entry of `resource_changes` to what lookups and bindings go by.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use serde_json::Value;

use super::attributes::{Attributes, Tree};
use super::configuration::Providers;
use super::document::ResourceChange;
use crate::base::arn::Arn;
use crate::catalog::{self, Class, Kind, NameRule, Selector};
use crate::impact::change::{Action, Change, Changes, Facts, GENERATED_PART, TagDigest};

/// For each of Terraform's types, its kind and the attributes that hold its ids.
static TYPES: LazyLock<HashMap<&str, (Kind, &[&str])>> = LazyLock::new(|| {
    let types_of = |kind: Kind| {
        let types = kind.spec().terraform.iter();
        types.map(move |(name, ids)| (*name, (kind, *ids)))
    };
    Kind::all().flat_map(types_of).collect()
});

/// Adds one plan's resources.
pub(super) fn add_all(
    resources: &[ResourceChange],
    providers: &Providers,
    secrets: &[String],
    changes: &mut Changes,
) {
    let with_old_copy: HashSet<&str> = resources
        .iter()
        .filter(|resource| resource.deposed.is_some())
        .map(|resource| resource.address.as_str())
        .collect();
    for resource in resources {
        let Some(&(kind, id_attributes)) = TYPES.get(resource.type_name.as_str()) else {
            if has_action(resource, "delete") && has_arn_of_its_own(resource) {
                let name = resource.type_name.clone();
                *changes.unknown_types.entry(name).or_default() += 1;
            }
            continue;
        };
        let reader = Reader {
            resource,
            kind,
            id_attributes,
            providers,
            secrets,
        };
        let mut change = reader.change();
        // The present copy is the successor of the old one, so a server has to hear of it.
        if change.action == Action::NoOp && with_old_copy.contains(change.address.as_str()) {
            change.action = Action::Update;
            change.after = change.before.clone();
        }
        // The resource that is forgotten stays in AWS, beside the one that is created.
        if change.action == Action::Create && change.before.is_some() {
            changes.resources.push(Change {
                action: Action::NoOp,
                before: change.before.take(),
                after: None,
                ..change.clone()
            });
        }
        changes.resources.push(change);
    }
}

fn has_action(resource: &ResourceChange, action: &str) -> bool {
    resource.change.actions.iter().any(|own| own == action)
}

/// Whether a file could hold its ARN. An attachment has none. A part such as `aws_sns_topic_policy` has
/// that of its parent, whose type its own extends.
fn has_arn_of_its_own(resource: &ResourceChange) -> bool {
    let arns = Tree::of(resource.change.before).texts("arn");
    let mut ends = resource.type_name.match_indices('_');
    let is_part = ends.any(|(end, _)| TYPES.contains_key(&resource.type_name[..end]));
    arns.iter().any(|arn| {
        let found = catalog::scan(arn);
        !is_part || found.first().is_some_and(|id| id.class == Class::Unknown)
    })
}

/// Reads one resource of a kind in the catalog.
struct Reader<'a> {
    resource: &'a ResourceChange<'a>,
    kind: Kind,
    id_attributes: &'static [&'static str],
    providers: &'a Providers,
    secrets: &'a [String],
}

impl Reader<'_> {
    fn change(&self) -> Change {
        let difference = &self.resource.change;
        let sensitive = [difference.before_sensitive, difference.after_sensitive].map(Tree::of);
        let old = Attributes {
            values: &Tree::of(difference.before),
            unknown: &Tree::default(),
            sensitive: &sensitive,
            secrets: self.secrets,
        };
        let new = Attributes {
            values: &Tree::of(difference.after),
            unknown: &Tree::of(difference.after_unknown),
            ..old
        };
        let mut action = self.action();
        let before = difference.before.map(|_| Facts {
            ids: self.ids(&old),
            ..self.facts(&old, old.values)
        });
        let mut after = matches!(action, Action::Create | Action::Replace | Action::Update)
            .then(|| self.facts(&new, old.values));
        if let (Some(before), Some(after)) = (&before, &mut after) {
            carry_over(before, after, &new, action);
        }
        let target = self.kind.spec().terraform_naming.target;
        let is_redirected = after.is_some()
            && target.is_some_and(|target| {
                new.is_unknown(target) || old.values.get(target) != new.values.get(target)
            });
        let changed_fields = self.changed_fields(old.values, new.values);
        if action == Action::Update
            && before == after
            && !is_redirected
            && changed_fields.is_empty()
        {
            action = Action::NoOp;
            after = None;
        }
        Change {
            address: self.resource.address.clone(),
            kind: self.kind,
            action,
            reason: self.reason().filter(|_| action.destroys()),
            before,
            after,
            is_redirected,
            changed_fields,
            has_sensitive_id: self.has_sensitive_id(&old),
        }
    }

    /// The configured fields that get other values. An unknown value is mostly AWS's default, and so the same.
    fn changed_fields(&self, old: &Tree, new: &Tree) -> Vec<String> {
        let configured = self.kind.spec().terraform_naming.configured.iter();
        let changed = configured.filter(|(_, attribute)| {
            let old_value = old.get(attribute);
            let new_value = new.get(attribute);
            !old_value.is_null() && !new_value.is_null() && old_value != new_value
        });
        changed.map(|(field, _)| (*field).to_owned()).collect()
    }

    fn action(&self) -> Action {
        let has = |action| has_action(self.resource, action);
        match (has("delete"), has("create")) {
            (true, true) => Action::Replace,
            (true, false) => Action::Delete,
            (false, true) => Action::Create,
            (false, false) if has("update") => Action::Update,
            (false, false) => Action::NoOp,
        }
    }

    /// Why it is deleted or replaced. Only attributes are named, since the rest of a path may be a secret key.
    fn reason(&self) -> Option<String> {
        let json = self
            .resource
            .change
            .replace_paths
            .map_or("[]", |it| it.get());
        let paths: Vec<Value> = serde_json::from_str(json).unwrap_or_default();
        let attributes: BTreeSet<&str> = paths.iter().filter_map(|path| path[0].as_str()).collect();
        let quoted: Vec<String> = attributes.iter().map(|name| format!("`{name}`")).collect();
        match quoted.as_slice() {
            [] => {}
            [only] => return Some(format!("{only} changes")),
            [others @ .., last] => return Some(format!("{} and {last} change", others.join(", "))),
        }
        if self.resource.deposed.is_some() {
            return Some("an earlier replacement left this old copy behind".to_owned());
        }
        let reason = match self.resource.action_reason.as_deref()? {
            "replace_because_tainted" => "it is tainted",
            "replace_by_request" => "`-replace` names it",
            "replace_by_triggers" => "its `replace_triggered_by` applies",
            "delete_because_no_resource_config" => "it is no longer in the configuration",
            "delete_because_no_module" => "its module is no longer in the configuration",
            "delete_because_no_move_target" => "it is moved to a block that does not exist",
            "delete_because_count_index" => "`count` no longer includes it",
            "delete_because_each_key" => "`for_each` no longer includes it",
            "delete_because_wrong_repetition" => "its `count` or `for_each` is added or removed",
            _ => return None,
        };
        Some(reason.to_owned())
    }

    /// Its ids, even sensitive ones: they are only compared with what git holds already.
    fn ids(&self, side: &Attributes) -> Vec<String> {
        let paths = self.id_attributes.iter();
        paths.flat_map(|path| side.values.texts(path)).collect()
    }

    /// The values of the naming attributes that are marked. Ids and generated names repeat them without a mark.
    fn sensitive_names(&self, side: &Attributes) -> Vec<String> {
        let names = self.kind.spec().terraform_naming.names.iter();
        let paths = names
            .filter(|path| !path.starts_with("tags."))
            .flat_map(|path| [(*path).to_owned(), format!("{path}_prefix")]);
        paths
            .chain(["path".to_owned()])
            .filter(|path| side.is_sensitive(path))
            .flat_map(|path| side.values.texts(&path))
            .collect()
    }

    fn has_sensitive_id(&self, side: &Attributes) -> bool {
        let names = self.sensitive_names(side);
        let spells_one = |id: &String| names.iter().any(|name| id.contains(name));
        self.ids(side).iter().any(spells_one)
    }

    /// Everything but its ids. `earlier` is the resource before the apply.
    fn facts(&self, side: &Attributes, earlier: &Tree) -> Facts {
        let kind = self.kind;
        let address = &self.resource.address;
        let tags = side.tags(earlier);
        let arn = side.values.texts("arn").pop();
        let arn = arn.as_deref().and_then(Arn::parse).unwrap_or_default();
        let stated_region = side.text("region").and_then(|region| region.parse().ok());
        let has_field = |name: &str| kind.field(Some(name)).is_some();
        let balancers = [
            "load_balancer_arn",
            "load_balancer_arns",
            "network_load_balancer_arns",
        ]
        .into_iter()
        .flat_map(|path| side.texts(path));
        let digests = tags
            .known
            .iter()
            .map(|(key, value)| TagDigest::of(key, value));
        let mut facts = Facts {
            account: (arn.account.parse().ok()).or_else(|| self.providers.account_of(address)),
            region: stated_region
                .or_else(|| arn.region.parse().ok())
                .or_else(|| self.providers.region_of(address))
                .filter(|_| !kind.is_global()),
            is_partial: tags.is_partial,
            tags: digests.collect(),
            load_balancers: balancers
                .filter_map(|arn| Some(Arn::parse(&arn)?.name()?.to_owned()))
                .collect(),
            vpc_id: side.text("vpc_id").filter(|_| kind.takes(Selector::Vpc)),
            port: side
                .port()
                .filter(|_| has_field("port") || kind.takes(Selector::Port)),
            protocol: side.text("protocol").filter(|_| has_field("protocol")),
            target_type: side.text("target_type").filter(|_| has_field("targetType")),
            path: side.text("path").filter(|_| kind == Kind::IamRole),
            private: kind
                .takes(Selector::Private)
                .then(|| side.values.get("vpc").get(0).is_some()),
            ..Facts::default()
        };
        self.add_names(side, &tags.known, &mut facts);
        facts
    }

    /// Adds the names, spelled as AWS's own lists have them.
    fn add_names(&self, side: &Attributes, tags: &BTreeMap<String, String>, facts: &mut Facts) {
        let spec = self.kind.spec();
        let naming = &spec.terraform_naming;
        for path in naming.names {
            if let Some(key) = path.strip_prefix("tags.") {
                facts.names.extend(tags.get(key).cloned());
            } else if !side.is_unknown(path) {
                facts.names.extend(side.texts(path));
                facts.is_partial |= side.is_sensitive(path);
            } else if let Some(prefix) = side.text(&format!("{path}_prefix")) {
                facts.names.push(format!("{prefix}{GENERATED_PART}"));
            } else {
                facts.is_partial = true;
            }
        }
        let hidden = self.sensitive_names(side);
        facts.is_partial |= !hidden.is_empty();
        facts
            .names
            .retain(|name| !hidden.iter().any(|hidden| name.contains(hidden)));
        facts.names.dedup();
        facts.aliases = naming
            .aliases
            .map(|path| side.texts(path))
            .unwrap_or_default();
        if matches!(
            spec.name_rule,
            NameRule::Domain | NameRule::DomainOrWildcard
        ) {
            for name in facts.names.iter_mut().chain(&mut facts.aliases) {
                *name = name.trim_end_matches('.').to_ascii_lowercase();
            }
        }
        if self.kind == Kind::KmsKey {
            facts.aliases = std::mem::take(&mut facts.names);
            let bare = facts
                .aliases
                .iter()
                .filter_map(|alias| alias.strip_prefix("alias/"));
            facts.names = bare.map(str::to_owned).collect();
        }
    }
}

/// Fills in what the plan leaves open about a resource's future from what it is now.
fn carry_over(before: &Facts, after: &mut Facts, new: &Attributes, action: Action) {
    after.account = before.account.clone().or(after.account.take());
    if new.text("region").is_none() {
        after.region = before.region.clone();
    }
    // Whatever refers to a resource is updated to refer to its replacement.
    if after.load_balancers.is_empty() && action != Action::Create {
        after.load_balancers = before.load_balancers.clone();
    }
    if action == Action::Update {
        after.ids = before.ids.clone();
    }
}
