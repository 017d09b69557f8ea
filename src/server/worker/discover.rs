//! Finds the App's installations and their repositories, so that no webhook is needed to begin.

use std::collections::HashMap;

use super::{Done, Engine, News, SELDOM};
use crate::base::names::RepoId;
use crate::github::Installed;
use crate::store::{Batch, Claim, Job, StoredRepository};

pub(super) struct Found {
    /// With whether it is new or has changed.
    present: Vec<(StoredRepository, bool)>,
    gone: Vec<RepoId>,
}

pub(super) fn run(engine: &Engine) -> Done {
    list(engine).unwrap_or_else(Done::failed)
}

fn list(engine: &Engine) -> anyhow::Result<Done> {
    let stored = engine.runtime.block_on(engine.store.repositories())?;
    let mut stored: HashMap<RepoId, StoredRepository> = stored
        .into_iter()
        .map(|repository| {
            (
                repository.id,
                StoredRepository {
                    problem: None,
                    ..repository
                },
            )
        })
        .collect();
    engine.app.slug()?;
    let (mut present, mut error, mut ungranted) = (Vec::new(), None, 0);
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
    let present = present.into_iter().map(|repository| {
        let changed = stored.remove(&repository.id).as_ref() != Some(&repository);
        (repository, changed)
    });
    let found = Found {
        present: present.collect(),
        gone: stored.into_keys().collect(),
    };
    Ok(Done {
        error,
        ..Done::new(engine.refresh(SELDOM), News::Discovered(found))
    })
}

pub fn stored_from(found: &Installed) -> StoredRepository {
    let dormant = found
        .archived
        .then(|| "the repository is archived".to_owned());
    StoredRepository {
        id: found.id,
        name: found.name.clone(),
        owner: found.owner_id,
        installation: found.installation,
        dormant,
        problem: None,
    }
}

impl Found {
    pub async fn store(&self, batch: &mut Batch, claim: &Claim) -> anyhow::Result<()> {
        for id in &self.gone {
            batch.remove_repository(*id).await?;
        }
        for (repository, _) in self.present.iter().filter(|(_, changed)| *changed) {
            batch.put_repository(repository).await?;
            batch
                .request(&Job::scan(repository.id).because(claim.reason))
                .await?;
            // What failed under its old name or installation may work now.
            for environment in batch.sightings(repository.id).await? {
                batch
                    .request(&Job::sync(repository.id, &environment.name).because(claim.reason))
                    .await?;
            }
        }
        batch.prune().await
    }
}
