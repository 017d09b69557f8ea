//! Finds the App's installations and their repositories, so that no webhook is needed to begin.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::result::RunResult;
use super::schedule;
use crate::base::names::RepoId;
use crate::github::Installation;
use crate::server::engine::{Engine, stored_from};
use crate::store::{Batch, Claim, Job, StoredRepository, Ungranted};

/// How GitHub's list of repositories differs from the stored one.
#[derive(Default)]
pub struct Discovery {
    new_or_changed: Vec<StoredRepository>,
    gone: Vec<RepoId>,
    newly_ungranted: Vec<Ungranted>,
    no_longer_ungranted: Vec<RepoId>,
    install_url: Option<String>,
    /// Why the list is missing or incomplete.
    problem: Option<String>,
}

/// Lists the repositories. An error is stored too, so that the dashboard can say why it has none.
pub fn run(engine: &Engine) -> RunResult<Discovery> {
    let mut result = discover(engine).unwrap_or_else(RunResult::failed);
    let problem = result.error.as_ref().map(|error| format!("{error:#}"));
    result.changes.get_or_insert_default().problem = problem;
    result
}

fn discover(engine: &Engine) -> anyhow::Result<RunResult<Discovery>> {
    let stored = engine.runtime.block_on(engine.store.repositories())?;
    let stored_ungranted = engine.runtime.block_on(engine.store.ungranted())?;
    // This also learns the App's own name, so that webhooks can tell its pushes from people's.
    let install_url = engine.app.install_url()?;
    let installations = engine.app.installations()?;

    let mut known = stored.clone();
    let served: HashSet<RepoId> = stored.iter().map(|repository| repository.id).collect();
    let unserved = stored_ungranted
        .iter()
        .filter(|repository| !served.contains(&repository.id));
    known.extend(unserved.map(as_stored));
    let (visible, error) = list(engine, &installations, &known);
    let grants = &engine.settings.grants;
    let (mut granted, others): (Vec<_>, Vec<_>) = visible
        .into_iter()
        .partition(|repository| grants.cover(&repository.name, repository.owner));
    let next = if installations.is_empty() {
        schedule::awaiting_installation(&engine.settings)
    } else {
        tracing::info!(
            with_a_grant = granted.len(),
            without = others.len(),
            "listed the App's repositories"
        );
        match granted.len() {
            0 => schedule::refresh(&engine.settings),
            _ => schedule::slow_refresh(&engine.settings),
        }
    };
    for lost in others.iter().filter(|other| served.contains(&other.id)) {
        tracing::warn!(
            repository = lost.name.as_str(),
            "no grant covers this repository any more, so it is not served; its history is kept"
        );
    }

    let ids: Vec<RepoId> = granted.iter().map(|repository| repository.id).collect();
    engine.configs.retain(&ids);
    engine.check_names.retain(&ids);
    engine.caches.retain(&ids)?;
    let mut stored: HashMap<RepoId, StoredRepository> = stored
        .into_iter()
        .map(|repository| (repository.id, repository))
        .collect();
    granted.retain(|repository| {
        let before = stored.remove(&repository.id);
        !before.is_some_and(|before| before.same_on_github(repository))
    });
    let before = BTreeSet::from_iter(stored_ungranted);
    let now: BTreeSet<Ungranted> = others.into_iter().map(as_ungranted).collect();
    let discovery = Discovery {
        new_or_changed: granted,
        gone: stored.into_keys().collect(),
        newly_ungranted: now.difference(&before).cloned().collect(),
        no_longer_ungranted: before.difference(&now).map(|old| old.id).collect(),
        install_url: Some(install_url),
        problem: None,
    };
    Ok(RunResult {
        error,
        ..RunResult::new(next, Some(discovery))
    })
}

/// Lists every installation's repositories, and gives the last error beside them. An installation
/// that cannot be listed keeps those that are `known`, and holds no other back.
fn list(
    engine: &Engine,
    installations: &[Installation],
    known: &[StoredRepository],
) -> (Vec<StoredRepository>, Option<anyhow::Error>) {
    let mut visible = Vec::new();
    let mut error = None;
    for installation in installations {
        let known = known
            .iter()
            .filter(|repository| repository.installation == installation.id)
            .cloned();
        if installation.suspended_at.is_some() {
            visible.extend(known.map(|repository| StoredRepository {
                dormant: Some("the App's installation is suspended".to_owned()),
                ..repository
            }));
            continue;
        }
        match engine.app.repositories(installation.id) {
            Ok(listed) => visible.extend(listed.iter().map(stored_from)),
            Err(cause) => {
                let owner = installation.owner();
                error = Some(cause.context(format!("cannot list the repositories of {owner}")));
                visible.extend(known);
            }
        }
    }
    (visible, error)
}

fn as_ungranted(repository: StoredRepository) -> Ungranted {
    Ungranted {
        id: repository.id,
        name: repository.name,
        owner: repository.owner,
        installation: repository.installation,
    }
}

fn as_stored(repository: &Ungranted) -> StoredRepository {
    StoredRepository {
        id: repository.id,
        name: repository.name.clone(),
        owner: repository.owner,
        installation: repository.installation,
        dormant: None,
        problem: None,
    }
}

impl Discovery {
    pub async fn store(&self, batch: &mut Batch, claim: &Claim) -> anyhow::Result<()> {
        for id in &self.gone {
            batch.remove_repository(*id).await?;
        }
        for id in &self.no_longer_ungranted {
            batch.remove_ungranted(*id).await?;
        }
        for repository in &self.newly_ungranted {
            batch.add_ungranted(repository).await?;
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
        batch
            .put_discovery(self.install_url.as_deref(), self.problem.as_deref())
            .await?;
        batch.prune().await
    }
}
