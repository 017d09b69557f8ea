//! Predicts what a Terraform plan does to the ids in a person's checkout.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::answers::Answers;
use crate::base::clock;
use crate::base::failure::NeedsPerson;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::check::Reader;
use crate::config::{CONFIG_FILE, Environment};
use crate::impact::{self, Changes, Forecast, Gap, ImpactReport, Usage, terraform};
use crate::lookup::Inventory;
use crate::plan;
use crate::watch::{Aws, Hints};
use crate::workspace::{self, IdIndex, Project};

const OFFLINE: &str = "`impact` does not ask AWS";

/// Searches the repository that `directory` lies in. With names in `chosen`, only those environments.
///
/// The `inventory` file says what each lookup gives now. Without it, that is worked out from the plan.
pub fn impact_on_clone(
    directory: &Path,
    chosen: &[String],
    inventory: Option<&Path>,
    changes: &Changes,
) -> anyhow::Result<ImpactReport> {
    let answers = inventory.map(Answers::from_file).transpose()?;
    let answers = answers.as_ref();
    let root = Project::find_root(directory)?;
    let forecast = Forecast::new(&changes.resources);
    let mut report = ImpactReport::default();
    let is_configured = root.join(CONFIG_FILE).exists();
    let mut unowned = if chosen.is_empty() {
        workspace::files_in_clone(&root)?
    } else {
        Vec::new()
    };
    if is_configured || !chosen.is_empty() {
        let project = Project::open(&root, chosen)?;
        for (environment, result) in project.each(|one| usage_of(&project, one, answers)) {
            let name = Some(&environment.name);
            match result {
                Ok((usage, unsearched)) => {
                    report.environments += 1;
                    report
                        .impacts
                        .extend(impact::predict(&forecast, &usage, name));
                    let gaps = unsearched
                        .into_iter()
                        .map(|reason| Gap::failure(name, reason));
                    report.not_searched.extend(gaps);
                    let unknown = usage.unknown_lookups.iter();
                    let gaps =
                        unknown.map(|reason| Gap::unknown_lookups(&environment.name, reason));
                    report.not_searched.extend(gaps);
                }
                Err(error) => report
                    .not_searched
                    .push(Gap::failure(name, format!("{error:#}"))),
            }
        }
        unowned.retain(|path| !project.config.covers(path.as_str()));
    }

    let mut index = IdIndex::of_paths(&root, &unowned, None);
    index
        .files
        .retain(|path, _| !is_terraforms_own(&root, path.as_str()));
    index
        .unreadable
        .retain(|error| !is_terraforms_own(&root, &error.file));
    // An empty result from the wrong folder would read as "nothing is affected".
    if !is_configured && index.files.is_empty() {
        let message = format!(
            "{} has no {CONFIG_FILE}, and no file with an AWS id",
            root.display()
        );
        let fix = "name the GitOps repository's checkout with -C, or ask a server with --server";
        return Err(NeedsPerson::new(message, fix).into());
    }
    if !is_configured {
        let reason = format!(
            "other repositories; this one has no {CONFIG_FILE}, so if it is the wrong one, use -C or --server"
        );
        report.not_searched.push(Gap::out_of_scope(reason));
    }
    let usage = Usage::of_unowned(&index);
    report
        .impacts
        .extend(impact::predict(&forecast, &usage, None));
    for error in &index.unreadable {
        let reason = format!("{}: {}", error.file, error.message);
        report.not_searched.push(Gap::out_of_scope(reason));
    }
    // The inventory may lie in the checkout, and it lists every id.
    if let Some(inventory) = inventory.and_then(|path| path.canonicalize().ok()) {
        let is_inventory = |file: &RepoPath| {
            file.under(&root)
                .canonicalize()
                .is_ok_and(|own| own == inventory)
        };
        report.impacts.retain(|impact| !is_inventory(&impact.file));
    }
    report.finish();
    Ok(report)
}

/// An environment's usage, and its files that could not be searched.
fn usage_of(
    project: &Project,
    environment: &Environment,
    answers: Option<&Answers>,
) -> anyhow::Result<(Usage, Vec<String>)> {
    let workspace = project.workspace(environment)?;
    let today = clock::today();
    let plan = match answers {
        Some(answers) => {
            let (mut inventory, mut source) = answers.of(environment)?;
            plan::plan(&workspace, &mut inventory, &mut *source, today)?
        }
        None => {
            let mut inventory = Inventory::of(environment);
            plan::plan(
                &workspace,
                &mut inventory,
                &mut Reader::offline(OFFLINE),
                today,
            )?
        }
    };
    let mut ids = plan::watch(
        &workspace,
        &plan,
        Aws::Offline(OFFLINE),
        &mut Hints::default(),
    );
    let files: HashSet<&RepoPath> = ids.rows.iter().map(|row| &row.file).collect();
    let terraforms: HashSet<RepoPath> = files
        .into_iter()
        .filter(|path| is_terraforms_own(&project.root, path.as_str()))
        .cloned()
        .collect();
    ids.rows.retain(|row| !terraforms.contains(&row.file));
    let mut usage = Usage::of(&workspace, &plan, &ids, today);
    if answers.is_none() {
        usage.forget_answers();
    }
    Ok((usage, ids.coverage.unsearched_files))
}

/// Whether a file is a plan or a state. Those hold every id, and lie in the checkout of a repository
/// that has both the Terraform code and the manifests.
fn is_terraforms_own(root: &Path, path: &str) -> bool {
    let Ok(file) = File::open(root.join(path)) else {
        return false;
    };
    let mut start = Vec::new();
    let read = file
        .take(text::MAX_FILE_BYTES as u64)
        .read_to_end(&mut start);
    read.is_ok() && terraform::is_plan_or_state(&String::from_utf8_lossy(&start))
}
