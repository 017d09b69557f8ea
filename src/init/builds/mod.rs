//! Derives `builds` from the charts and kustomizations in a repository.
//!
//! A build that fails is an error in every check, so one is written only if the files show all that it needs.

mod argo;
mod charts;
mod globs;
mod helm;
mod kustomize;
mod plan;

pub(super) use plan::{Builds, Entry};

use super::repository::Repository;
use super::setup::Setup;

impl Repository<'_> {
    /// Gives each environment of a set-up the builds of the files that it owns.
    pub fn derive_builds(&self, setup: &mut Setup) {
        let mut builds = Builds::default();
        kustomize::derive(self, &setup.layout, &mut builds);
        helm::derive(self, &setup.layout, &mut builds);
        builds.drop_excess();
        setup.builds = builds;
    }
}
