//! The annotations with which an object asks its deployer to recreate it.

use super::object::Object;
use super::value::Field;
use crate::config::Environment;
use crate::config::raw::Deployer;

impl<'a> Object<'a> {
    /// Argo CD's options for syncing it.
    pub fn sync_options(&self) -> Option<Field<'a>> {
        self.annotation("argocd.argoproj.io/sync-options")
    }

    pub fn has_sync_option(&self, option: &str) -> bool {
        self.sync_options()
            .is_some_and(|options| options.list().any(|set| set == option))
    }

    /// Whether Argo CD deletes and creates it on every sync.
    pub fn argo_recreates(&self) -> bool {
        self.has_sync_option("Force=true") && self.has_sync_option("Replace=true")
    }

    /// Whether Flux deletes and creates it when an update is refused. Flux does that for no chart.
    pub fn flux_recreates(&self) -> bool {
        let asks_for_it = ["annotations", "labels"].into_iter().any(|map| {
            let force = self.field(&["metadata", map, "kustomize.toolkit.fluxcd.io/force"]);
            force.is_some_and(|force| force.text().eq_ignore_ascii_case("enabled"))
        });
        asks_for_it && self.document.chart().is_none()
    }

    /// What applies it to the cluster, if that is known. Flux hands a chart to Helm.
    pub fn deployer(&self, environment: &Environment) -> Option<Deployer> {
        match environment.deployer {
            Some(Deployer::Flux) if self.document.chart().is_some() => Some(Deployer::Helm),
            deployer => deployer,
        }
    }

    /// Whether its deployer deletes `before` and creates this, in place of an update that would be refused.
    pub fn is_recreated(&self, before: &Object, environment: &Environment) -> bool {
        // Argo CD reads the option from the live object too.
        let by_argo = before.argo_recreates() || self.argo_recreates();
        match self.deployer(environment) {
            Some(Deployer::Argocd) => by_argo,
            Some(Deployer::Flux) => self.flux_recreates(),
            Some(Deployer::Helm) => false,
            None => by_argo || self.flux_recreates(),
        }
    }
}
