//! The annotations with which an object asks its deployer to recreate it.

use super::object::Object;
use super::value::Field;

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

    /// Whether Flux deletes and creates it when an update is refused.
    pub fn flux_recreates(&self) -> bool {
        ["annotations", "labels"].into_iter().any(|map| {
            let force = self.field(&["metadata", map, "kustomize.toolkit.fluxcd.io/force"]);
            force.is_some_and(|force| force.text().eq_ignore_ascii_case("enabled"))
        })
    }
}
