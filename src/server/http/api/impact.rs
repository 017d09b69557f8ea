//! `POST /api/v1/impact`: what does this Terraform plan do to the ids in git?

use std::collections::HashSet;
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::dispatch::may_dispatch;
use super::dispatch::not_served;
use crate::base::failure::NeedsPerson;
use crate::base::names::{EnvironmentName, RepoId, RepoName};
use crate::impact::{self, Change, Forecast, Gap, Impact, ImpactReport};
use crate::server::engine::Engine;
use crate::server::http::auth::Caller;
use crate::server::http::body::{parse_json, read_body};
use crate::server::http::error::HttpError;
use crate::server::http::state::{Shared, blocking};
use crate::store::{IdFilter, Store, StoredRepository};

const MAX_BODY_BYTES: usize = 16 << 20;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ImpactRequest {
    /// The resources that the plan changes, as `arnsync impact --server` sends them. Never send a plan itself.
    pub changes: Vec<Change>,
    /// Default: every repository that the caller may see.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<RepoName>,
    /// Default: all of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub environments: Vec<EnvironmentName>,
}

impl ImpactRequest {
    /// Refuses what a server would, since a server hangs up on a large body without a word.
    pub fn check_size(&self) -> anyhow::Result<()> {
        if serde_json::to_vec(self)?.len() <= MAX_BODY_BYTES {
            return Ok(());
        }
        let message = format!(
            "{} resources change, and that is more than the {} MiB that a server takes",
            self.changes.len(),
            MAX_BODY_BYTES >> 20
        );
        Err(NeedsPerson::new(
            message,
            "name fewer plans at once, or search a checkout with -C",
        )
        .into())
    }
}

pub async fn predict(
    State(server): Shared,
    caller: Caller,
    body: Body,
) -> Result<Json<ImpactReport>, HttpError> {
    let request: ImpactRequest = parse_json(&read_body(body, MAX_BODY_BYTES).await?)?;
    let engine = &server.engine;
    let repositories = visible(engine, &caller, request.repository.as_ref()).await?;
    let mut environments = Vec::new();
    for repository in &repositories {
        for name in engine.store.environment_names(repository.id).await? {
            if request.environments.is_empty() || request.environments.contains(&name) {
                environments.push((repository.clone(), name));
            }
        }
    }
    // An empty answer for a mistyped name would read as "not affected".
    let is_known = |name: &&EnvironmentName| environments.iter().any(|(_, own)| own == *name);
    if let Some(name) = request.environments.iter().find(|name| !is_known(name)) {
        return Err(HttpError::missing(&format!("environment as `{name}`")));
    }

    let mut gaps = stale_or_unread(&engine.store, &repositories, &request.environments).await?;
    if environments.is_empty() {
        gaps.push(Gap::failure(None, nothing_to_see(&caller)));
    }
    let engine = engine.clone();
    let report = blocking(move || search(&engine, &request.changes, environments, gaps));
    Ok(Json(report.await?))
}

/// The repositories that the caller may see: all for the operator, and for a job those that it may dispatch.
async fn visible(
    engine: &Engine,
    caller: &Caller,
    only: Option<&RepoName>,
) -> Result<Vec<StoredRepository>, HttpError> {
    let mut repositories = engine.store.repositories().await?;
    repositories.retain(|repository| {
        let is_allowed = match caller {
            Caller::Token(_) => true,
            Caller::Job(job) => may_dispatch(engine, job, repository),
        };
        is_allowed
            && engine
                .settings
                .grants
                .cover(&repository.name, repository.owner)
            && only.is_none_or(|name| name.as_str().eq_ignore_ascii_case(repository.name.as_str()))
    });
    match only.filter(|_| repositories.is_empty()) {
        None => Ok(repositories),
        Some(name) => Err(not_served(name, caller)),
    }
}

fn nothing_to_see(caller: &Caller) -> String {
    match caller {
        Caller::Token(_) => "the server has no environments".to_owned(),
        Caller::Job(job) => format!(
            "this job may see no environment; list {} under `dispatchers` in the GitOps repository's grant",
            job.repository
        ),
    }
}

/// The environments and repositories among these whose ids are unknown, old or incomplete.
async fn stale_or_unread(
    store: &Store,
    repositories: &[StoredRepository],
    chosen: &[EnvironmentName],
) -> anyhow::Result<Vec<Gap>> {
    let visible: HashSet<RepoId> = repositories
        .iter()
        .map(|repository| repository.id)
        .collect();
    let mut gaps = store.not_searched(&IdFilter::default()).await?;
    gaps.retain(|gap| {
        let is_chosen = |name: &EnvironmentName| chosen.is_empty() || chosen.contains(name);
        visible.contains(&gap.repository_id) && gap.environment.as_ref().is_none_or(is_chosen)
    });
    let gaps = gaps.into_iter().map(|gap| Gap {
        is_failure: !gap.is_unconfigured(),
        repository: Some(gap.repository),
        environment: gap.environment,
        reason: gap.reason,
    });
    Ok(gaps.collect())
}

/// Predicts from what each environment's last run stored. It blocks, and holds one environment at a time.
fn search(
    engine: &Arc<Engine>,
    changes: &[Change],
    environments: Vec<(StoredRepository, EnvironmentName)>,
    gaps: Vec<Gap>,
) -> anyhow::Result<ImpactReport> {
    let runtime = tokio::runtime::Handle::current();
    let forecast = Forecast::new(changes);
    let mut report = ImpactReport {
        not_searched: gaps,
        ..ImpactReport::default()
    };
    for (repository, name) in environments {
        let Some(usage) = runtime.block_on(engine.store.usage(repository.id, &name))? else {
            let is_its_gap = |gap: &Gap| {
                gap.repository.as_ref() == Some(&repository.name)
                    && gap.environment.as_ref() == Some(&name)
            };
            if !report.not_searched.iter().any(is_its_gap) {
                report.not_searched.push(Gap {
                    repository: Some(repository.name),
                    ..Gap::failure(
                        Some(&name),
                        "it has not run since the server was upgraded; dispatch it",
                    )
                });
            }
            continue;
        };
        report.environments += 1;
        let gaps = usage.unknown_lookups.iter().map(|reason| Gap {
            repository: Some(repository.name.clone()),
            ..Gap::unknown_lookups(&name, reason)
        });
        report.not_searched.extend(gaps);
        let impacts = impact::predict(&forecast, &usage, Some(&name));
        report
            .impacts
            .extend(impacts.into_iter().map(|impact| Impact {
                repository: Some(repository.name.clone()),
                ..impact
            }));
    }
    report.finish();
    Ok(report)
}
