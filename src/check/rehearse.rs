//! `check --rehearse`: finds the bindings that the next recreation of their target group would leave broken.

use jiff::civil::Date;

use super::builds::{Builder, Side};
use super::cluster::Cluster;
use super::documents::Documents;
use super::finding::{Finding, Findings};
use super::outputs::Planned;
use super::rollout::{Effect, effects};
use super::subject::Subject;
use super::{place, remedy};
use crate::base::diagnostic::Diagnostic;
use crate::config::Rule;
use crate::plan::{self, Plan};

/// Pretends that every target group was recreated, and reports where the repair would not deploy. It asks
/// nothing of AWS.
pub fn rehearse(subject: Subject, today: Date) -> Findings {
    let workspace = subject.workspace;
    let environment = workspace.environment;
    let unchanged = Plan::default();
    let repair = plan::rehearsal(workspace, today);
    let [now, then] = [&unchanged, &repair].map(|plan| Planned { workspace, plan });
    let mut builder = Builder::new(subject.builds);
    builder.select_changed(now, then);
    let [deployed, repaired] = [now, then].map(|planned| {
        let mut documents = Documents::planned(workspace, planned.plan);
        builder.add_to(&mut documents, planned, Side::Head);
        documents
    });
    let before = Cluster::of(&deployed, environment);
    let after = Cluster::of(&repaired, environment);

    let mut found = repaired.failed_builds.clone();
    for effect in effects(environment, &repair, &before, &after) {
        match effect {
            Effect::Refused(binding) => {
                let place = binding
                    .arn()
                    .map_or(binding.object.head(), |arn| arn.place());
                let message = "it keeps its name when its target group is recreated, so the repair will be refused";
                let fix = remedy::for_binding(binding, &before, environment);
                found.push(
                    binding
                        .object
                        .error(Rule::TgbImmutableChange, place, message, fix),
                );
            }
            Effect::Unknown { file, arn } => {
                let ids = repaired
                    .get(file.as_str())
                    .map_or(&[][..], |document| &document.ids);
                let message = "nothing shows what is made of this ARN, so its repair will not merge by itself";
                let diagnostic = Diagnostic {
                    line: ids.iter().find(|id| id.id == arn).map(|id| id.line),
                    ..Diagnostic::new(file, message)
                };
                let fix = "add the chart or kustomization that reads this file to `builds`, or put the \
                           target group's `hash` in the binding's name";
                found.push(Finding::error(Rule::TgbImmutableChange, diagnostic.fix(fix)).warning());
            }
            Effect::Recreated(_) | Effect::Renamed { .. } => {}
        }
    }
    let mut findings = place::locate(workspace, &deployed, found, Vec::new());
    findings.not_checked = deployed.not_checked();
    Findings::merge([findings])
}
