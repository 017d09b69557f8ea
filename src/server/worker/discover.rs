//! Finds the App's installations and their repositories, so that no webhook is needed to begin.

use std::collections::HashMap;

use super::result::RunResult;
use super::schedule;
use crate::base::names::RepoId;
use crate::server::engine::{Engine, stored_from};
use crate::store::{Batch, Claim, Job, StoredRepository};

/// How GitHub's list of repositories differs from the stored one.
pub struct Discovery {
    new_or_changed: Vec<StoredRepository>,
    gone: Vec<RepoId>,
}

pub fn run(engine: &Engine) -> anyhow::Result<RunResult<Discovery>> {
    let stored = engine.runtime.block_on(engine.store.repositories())?;
    let mut stored: HashMap<RepoId, StoredRepository> = stored
        .into_iter()
        .map(|repository| (repository.id, repository))
        .collect();
    // Learn the App's own name now, so that webhooks can tell its pushes from people's.
    engine.app.slug()?;
    let mut present = Vec::new();
    let mut error = None;
    let mut ungranted = 0;
    for installation in engine.app.installations()? {
        let known = stored
            .values()
            .filter(|repository| repository.installation == installation.id)
            .cloned();
        if installation.suspended_at.is_some() {
            present.extend(known.map(|repository| StoredRepository {
                dormant: Some("the App's installation is suspended".to_owned()),
                ..repository
            }));
            continue;
        }
        match engine.app.repositories(installation.id) {
            Ok(listed) => {
                let (granted, others): (Vec<_>, Vec<_>) = listed
                    .into_iter()
                    .partition(|found| engine.settings.grants.cover(&found.name, found.owner_id));
                ungranted += others.len();
                present.extend(granted.iter().map(stored_from));
            }
            // One installation's trouble must neither remove its repositories nor keep the others back.
            Err(cause) => {
                error = Some(cause.context(format!(
                    "cannot list the repositories of {}",
                    installation.owner()
                )));
                present.extend(known);
            }
        }
    }
    present.retain(|repository| {
        engine
            .settings
            .grants
            .cover(&repository.name, repository.owner)
    });
    tracing::info!(
        with_a_grant = present.len(),
        without = ungranted,
        "listed the App's repositories"
    );

    let ids: Vec<RepoId> = present.iter().map(|repository| repository.id).collect();
    engine.configs.retain(&ids);
    engine.caches.retain(&ids)?;
    present.retain(|repository| {
        let before = stored.remove(&repository.id);
        !before.is_some_and(|before| before.same_on_github(repository))
    });
    let discovery = Discovery {
        new_or_changed: present,
        gone: stored.into_keys().collect(),
    };
    Ok(RunResult {
        error,
        ..RunResult::new(schedule::slow_refresh(&engine.settings), Some(discovery))
    })
}

impl Discovery {
    pub async fn store(&self, batch: &mut Batch, claim: &Claim) -> anyhow::Result<()> {
        for id in &self.gone {
            batch.remove_repository(*id).await?;
        }
        for repository in &self.new_or_changed {
            batch.put_repository(repository).await?;
            batch
                .request(&Job::scan(repository.id).because(claim.reason))
                .await?;
            // What failed under its old name or installation may work now.
            for environment in batch.configured_environments(repository.id).await? {
                batch
                    .request(&Job::sync(repository.id, &environment.name).because(claim.reason))
                    .await?;
            }
        }
        batch.prune().await
    }
}
