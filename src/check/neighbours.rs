//! The target groups that other environments in the same account and region bind.

use std::collections::HashMap;

use super::documents::Documents;
use super::kubernetes::{Binding, Field, Flavour};
use super::live::is_id;
use crate::base::arn::Arn;
use crate::base::names::EnvironmentName;
use crate::config::Environment;
use crate::lookup::Kind;
use crate::workspace::Workspace;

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
            let group = Self {
                account: environment.account.to_string(),
                region: environment.region.to_string(),
                name: field.text().to_owned(),
            };
            return Some((group, field));
        };
        let arn = Arn::parse(field.text()).filter(|_| is_id(Kind::TargetGroup, field.text()))?;
        let group = Self {
            account: arn.account.to_owned(),
            region: arn.region.to_owned(),
            name: arn.name()?.to_owned(),
        };
        Some((group, field))
    }
}

/// The target groups that each environment binds.
#[derive(Default)]
pub struct Neighbours(HashMap<TargetGroup, Vec<BoundBy>>);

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

    /// Notes the bindings that an environment has committed.
    pub fn add(&mut self, workspace: &Workspace) {
        let documents = Documents::committed(workspace);
        for binding in documents.objects().into_iter().filter_map(Binding::of) {
            if let Some((group, _)) = TargetGroup::of(&binding, workspace.environment) {
                self.0.entry(group).or_default().push(BoundBy {
                    environment: workspace.environment.name.clone(),
                    multi_cluster: binding.is_multi_cluster(),
                });
            }
        }
    }

    pub(super) fn bindings_of(&self, group: &TargetGroup) -> &[BoundBy] {
        self.0.get(group).map_or(&[], Vec::as_slice)
    }
}
