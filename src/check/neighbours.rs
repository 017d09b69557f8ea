//! What other environments use, that this one must not use too.

use std::collections::{BTreeSet, HashMap};

use super::documents::Documents;
use super::kubernetes::{Binding, Field, Flavour};
use crate::base::arn::Arn;
use crate::base::names::EnvironmentName;
use crate::catalog::Kind;
use crate::config::Environment;
use crate::workspace::{Occurrence, Workspace};

/// One target group at any time, whether a binding gives its ARN or its name.
#[derive(PartialEq, Eq, Hash)]
pub struct TargetGroup {
    account: String,
    region: String,
    pub name: String,
}

impl TargetGroup {
    /// The target group that a binding names for certain, and the field that names it.
    pub fn of<'a>(binding: &Binding<'a>, environment: &Environment) -> Option<(Self, Field<'a>)> {
        if !binding.object.whole || binding.flavour == Flavour::AutoMode {
            return None;
        }
        let Some(field) = binding.arn() else {
            let field = binding.group_name().filter(|_| !binding.assumes_role())?;
            if binding.object.has_made_up_value(field) {
                return None;
            }
            let group = Self {
                account: environment.account.to_string(),
                region: environment.region.to_string(),
                name: field.text().to_owned(),
            };
            return Some((group, field));
        };
        let arn = Arn::parse(field.text()).filter(|_| Kind::TargetGroup.is_id(field.text()))?;
        let group = Self {
            account: arn.account.to_owned(),
            region: arn.region.to_owned(),
            name: arn.name()?.to_owned(),
        };
        Some((group, field))
    }
}

/// The kind of an id that two environments should not both use: a target group, or the host through
/// which a database, cache or search domain is written.
pub(super) fn harmful_to_share(id: &Occurrence) -> Option<Kind> {
    let shape = id.shape()?;
    let is_data_host = shape.kind.holds_data() && shape.field == "host";
    (is_data_host || shape.kind == Kind::TargetGroup).then_some(shape.kind)
}

/// The target groups and data stores that each environment uses.
#[derive(Default)]
pub struct Neighbours {
    bindings: HashMap<TargetGroup, Vec<BoundBy>>,
    users: HashMap<String, BTreeSet<EnvironmentName>>,
    /// Whether one of the ids in `users` states no account, so that any environment might use it.
    has_hosts: bool,
}

pub(super) struct BoundBy {
    pub environment: EnvironmentName,
    pub multi_cluster: bool,
}

impl Neighbours {
    /// Whether two environments can bind one target group without assuming a role.
    pub fn are(a: &Environment, b: &Environment) -> bool {
        a.name != b.name
            && (&a.account, &a.region, &a.base_branch) == (&b.account, &b.region, &b.base_branch)
    }

    /// Whether `other` might use one of the hosts that were noted for `checked`.
    pub fn may_share_hosts(&self, checked: &Environment, other: &Environment) -> bool {
        self.has_hosts && checked.name != other.name && checked.base_branch == other.base_branch
    }

    /// Notes the bindings and ids that an environment has committed.
    pub fn add(&mut self, workspace: &Workspace) {
        let documents = Documents::committed(workspace);
        let data = documents.owned().filter(|document| document.is_data);
        for id in data.flat_map(|document| &document.ids) {
            if harmful_to_share(id).is_some() {
                self.has_hosts |= id.origin.account.is_none();
                let users = self.users.entry(id.id.clone()).or_default();
                users.insert(workspace.environment.name.clone());
            }
        }
        for binding in documents.objects().into_iter().filter_map(Binding::of) {
            if let Some((group, _)) = TargetGroup::of(&binding, workspace.environment) {
                self.bindings.entry(group).or_default().push(BoundBy {
                    environment: workspace.environment.name.clone(),
                    multi_cluster: binding.is_multi_cluster(),
                });
            }
        }
    }

    pub(super) fn other_user_of(&self, id: &str, own: &Environment) -> Option<&EnvironmentName> {
        self.users.get(id)?.iter().find(|name| **name != own.name)
    }

    pub(super) fn bindings_of(&self, group: &TargetGroup) -> &[BoundBy] {
        self.bindings.get(group).map_or(&[], Vec::as_slice)
    }
}
