//! Finds the builds that an environment's `builds` stand for, and the files that each of them reads.

mod helm;
mod kustomize;
mod model;
mod tree;

pub use helm::MISSING_DEPENDENCY;
pub use kustomize::{KUSTOMIZATION_NAMES, is_kustomization};
pub use model::{Build, Release};
pub use tree::{child, resolve, split};

use std::collections::HashSet;

use super::folders::Folders;
use crate::base::diagnostic::Diagnostic;
use crate::config::{CONFIG_FILE, FileSettings};
use tree::Tree;

const MAX_BUILDS: usize = 1000;

/// Lists the builds. An entry that stands for none gives one build with an obstacle, which says so.
pub(super) fn find<F: Folders>(
    folders: &F,
    root: &F::Handle,
    settings: &FileSettings,
) -> anyhow::Result<Vec<Build>> {
    let mut tree = Tree::new(folders, root);
    let mut builds = Vec::new();
    for setting in &settings.builds {
        let found = match &setting.helm {
            _ if setting.folders.is_empty() => Vec::new(),
            Some(helm) => helm::releases(&mut tree, &setting.folders, helm, &settings.renders)?,
            None => kustomize::builds(&mut tree, &setting.folders)?,
        };
        if found.is_empty() {
            builds.push(Build::unmatched(setting));
        }
        builds.extend(found);
        if builds.len() > MAX_BUILDS {
            let message = format!("`builds` gives one environment more than {MAX_BUILDS} builds");
            let error = Diagnostic::new(CONFIG_FILE, message);
            return Err(error
                .fix("narrow its globs, or split the environment")
                .into());
        }
    }
    let mut seen = HashSet::new();
    builds.retain(|build| seen.insert(build.key()));
    Ok(builds)
}
