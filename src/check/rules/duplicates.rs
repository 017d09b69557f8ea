//! `tgb-duplicate-target-group`: bindings that would fight over one target group.

use std::collections::{HashMap, HashSet};

use super::Pass;
use super::binding::{Binding, Flavour};
use super::target_group::is_id;
use crate::base::arn::Arn;
use crate::base::names::EnvironmentName;
use crate::base::repo_path::RepoPath;
use crate::check::object::Field;
use crate::check::tree::Tree;
use crate::config::{Environment, Rule};
use crate::lookup::Kind;
use crate::workspace::Workspace;

/// Account, region and name: one target group at any time, whether named by ARN or by name.
type Group = [String; 3];

/// The target groups that each environment binds.
#[derive(Default)]
pub struct Neighbours(HashMap<Group, Vec<Claim>>);

struct Claim {
    environment: EnvironmentName,
    multi_cluster: bool,
}

impl Neighbours {
    /// Whether two environments can bind one target group without assuming a role.
    pub fn are(a: &Environment, b: &Environment) -> bool {
        a.name != b.name
            && (&a.account, &a.region, &a.base_branch) == (&b.account, &b.region, &b.base_branch)
    }

    /// Notes the bindings that an environment has committed.
    pub fn add(&mut self, workspace: &Workspace) {
        let tree = Tree::read(workspace, None);
        for binding in tree.objects().into_iter().filter_map(Binding::of) {
            if let Some((group, _)) = group(&binding, workspace.environment) {
                self.0.entry(group).or_default().push(Claim {
                    environment: workspace.environment.name.clone(),
                    multi_cluster: binding.is_multi_cluster(),
                });
            }
        }
    }
}

fn group<'a>(binding: &Binding<'a>, environment: &Environment) -> Option<(Group, Field<'a>)> {
    if !binding.object.whole || binding.flavour == Flavour::AutoMode {
        return None;
    }
    let (parts, field) = match binding.arn() {
        Some(field) => {
            let arn =
                Arn::parse(field.text()).filter(|_| is_id(Kind::TargetGroup, field.text()))?;
            ([arn.account, arn.region, arn.name()?], field)
        }
        None => {
            let field = binding.group_name().filter(|_| !binding.assumes_role())?;
            (
                [
                    environment.account.as_str(),
                    environment.region.as_str(),
                    field.text(),
                ],
                field,
            )
        }
    };
    Some((parts.map(str::to_owned), field))
}

pub(super) fn check(
    pass: &mut Pass,
    bindings: &[Binding],
    neighbours: &Neighbours,
    unlisted: &HashSet<RepoPath>,
) {
    const FIX: &str = "give each binding its own target group, or set `multiClusterTargetGroup: \
                       true` on all of them";
    let mut firsts: HashMap<Group, &Binding> = HashMap::new();
    for binding in bindings {
        let Some((group, field)) = group(binding, pass.environment) else {
            continue;
        };
        let error = |message: String| {
            binding
                .object
                .error(Rule::TgbDuplicateTargetGroup, field.place(), message, FIX)
        };
        let name = group[2].clone();
        let rival = neighbours
            .0
            .get(&group)
            .into_iter()
            .flatten()
            .find(|claim| {
                claim.environment != pass.environment.name
                    && !(claim.multi_cluster && binding.is_multi_cluster())
            });
        if let Some(rival) = rival {
            let message = format!(
                "`{}` binds the target group `{name}` too, and each cluster removes the other's \
                 targets",
                rival.environment
            );
            pass.add(error(message).warning());
        }

        let first = *firsts.entry(group).or_insert(binding);
        let same_arn = first
            .arn()
            .zip(binding.arn())
            .is_none_or(|(a, b)| a.text() == b.text());
        if same_arn
            && first.object.differs_from(&binding.object)
            && !(first.is_multi_cluster() && binding.is_multi_cluster())
        {
            pass.add(
                error(format!(
                    "{} binds the target group `{name}` too, and the controller refuses a second \
                     binding",
                    first.object
                ))
                .warning_if(
                    [first, binding]
                        .iter()
                        .any(|one| unlisted.contains(&one.object.file.path)),
                ),
            );
        }
    }
}
