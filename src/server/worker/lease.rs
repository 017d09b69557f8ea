//! Keeps a claim's lease alive, and stops a run's writes once it is lost.

use std::convert::Infallible;

use super::Engine;
use crate::store::Claim;

impl Engine {
    /// Asked before each outside write.
    pub(super) async fn confirm_lease(&self, claim: &Claim) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.store.renew(claim, self.settings.lease.0).await?,
            "another replica has taken over this run"
        );
        Ok(())
    }

    /// A renewal that fails is tried again; meanwhile the run can make no write.
    pub(super) async fn keep_lease(&self, claim: &Claim) -> Infallible {
        loop {
            tokio::time::sleep(self.settings.lease.0 / 3).await;
            if let Err(error) = self.confirm_lease(claim).await {
                tracing::warn!(error = format!("{error:#}"), "cannot renew a lease");
            }
        }
    }
}
