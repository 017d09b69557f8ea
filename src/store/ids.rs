//! Searches the ids of every environment, and says where it could not look.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use super::database::Store;
use super::id_places::{self, IdCounts, IdPlace};
use super::id_text::SearchText;
use super::sql::{containing, optional, optional_json, parsed, sql};
use crate::base::names::{CommitId, EnvironmentName, RepoId, RepoName};
use crate::base::text;
use crate::watch::IdState;

/// How many environments one statement picks out to be read.
const ENVIRONMENTS_PER_STATEMENT: usize = 50;

const NO_ENVIRONMENTS: &str = "the repository has no .arnsync.yaml, or no environment in it";

/// Chooses ids. The default chooses all.
#[derive(Debug, Default)]
pub struct IdFilter {
    pub repository: Option<RepoId>,
    pub environment: Option<EnvironmentName>,
    pub state: Option<IdState>,
    pub text: SearchText,
}

/// One place where an id stands, in any repository.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FoundId {
    pub repository: RepoName,
    pub repository_id: RepoId,
    pub environment: EnvironmentName,
    /// The base commit at which the file was read.
    pub commit: Option<CommitId>,
    /// The environment's account.
    #[serde(default)]
    pub account: String,
    /// The environment's region.
    #[serde(default)]
    pub region: String,
    #[serde(flatten)]
    pub place: IdPlace,
}

/// Where a page of ids begins.
#[derive(Clone, Debug, Default)]
pub struct IdCursor {
    repository: i64,
    environment: String,
    /// Among that environment's ids.
    position: usize,
}

impl fmt::Display for IdCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}.{}.{}",
            self.repository, self.position, self.environment
        )
    }
}

impl FromStr for IdCursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let mut parts = text.splitn(3, '.');
        let mut next = || parts.next().ok_or(());
        Ok(Self {
            repository: next()?.parse().map_err(drop)?,
            position: next()?.parse().map_err(drop)?,
            environment: next()?
                .parse::<EnvironmentName>()
                .map_err(drop)?
                .to_string(),
        })
    }
}

pub struct IdPage {
    pub items: Vec<FoundId>,
    /// `None` on the last page.
    pub next: Option<IdCursor>,
}

/// An environment, or a whole repository, in which a search may miss an id.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NotSearched {
    pub repository: RepoName,
    pub repository_id: RepoId,
    /// Null for a repository whose environments are not known.
    pub environment: Option<EnvironmentName>,
    pub reason: String,
}

impl NotSearched {
    /// Whether it is a repository that does not use arnsync, rather than one that could not be read.
    pub fn is_unconfigured(&self) -> bool {
        self.reason == NO_ENVIRONMENTS
    }
}

impl Store {
    /// Lists up to `limit` ids from the cursor on: by repository and environment, and worst first in each.
    pub async fn ids(
        &self,
        filter: &IdFilter,
        mut from: IdCursor,
        limit: usize,
    ) -> anyhow::Result<IdPage> {
        let mut items = Vec::new();
        loop {
            let candidates = self.candidates(filter, &from).await?;
            for row in &candidates {
                let repository_id = RepoId(row.try_get("repository")?);
                let environment: EnvironmentName = parsed(row, "environment")?;
                let mut here = IdCursor {
                    repository: repository_id.0,
                    environment: environment.to_string(),
                    position: 0,
                };
                if here.repository == from.repository && here.environment == from.environment {
                    here.position = from.position;
                }
                let report = self.report(repository_id, &environment).await?;
                for place in id_places::places(&report).into_iter().skip(here.position) {
                    let in_state = filter.state.is_none_or(|state| state == place.row.state);
                    if in_state && filter.text.matches(&place, &environment) {
                        if items.len() == limit {
                            return Ok(IdPage {
                                items,
                                next: Some(here),
                            });
                        }
                        items.push(FoundId {
                            repository: parsed(row, "name")?,
                            repository_id,
                            environment: environment.clone(),
                            commit: parsed(row, "indexed_commit").ok(),
                            account: row.try_get("account")?,
                            region: row.try_get("region")?,
                            place,
                        });
                    }
                    here.position += 1;
                }
                from = here;
            }
            if candidates.len() < ENVIRONMENTS_PER_STATEMENT {
                return Ok(IdPage { items, next: None });
            }
        }
    }

    /// The next environments, from the cursor's on, whose terms allow a match.
    async fn candidates(&self, filter: &IdFilter, from: &IdCursor) -> anyhow::Result<Vec<AnyRow>> {
        let needles = filter.text.needles();
        let any_needle: Vec<String> = (7..7 + needles.len())
            .map(|number| format!("t.terms LIKE ${number} ESCAPE '!'"))
            .collect();
        let text = format!(
            "SELECT t.repository, t.environment, r.name, e.indexed_commit, e.account, e.region
             FROM id_terms t
             JOIN repositories r ON r.id = t.repository
             JOIN environments e ON e.repository = t.repository AND e.name = t.environment
             WHERE (t.repository > $1 OR t.repository = $1 AND t.environment >= $2)
                 AND ($3 = 0 OR t.repository = $3) AND ($4 = '' OR t.environment = $4)
                 AND ($6 = '' OR $6 LIKE '% ' || CAST(t.repository AS TEXT) || ' %')
                 AND t.terms LIKE $5 ESCAPE '!' AND ({})
             ORDER BY t.repository, t.environment LIMIT {ENVIRONMENTS_PER_STATEMENT}",
            any_needle.join(" OR ")
        );
        let mut query = sql!(
            AssertSqlSafe(text),
            from.repository,
            &from.environment,
            filter.repository.map_or(0, |id| id.0),
            filter
                .environment
                .as_ref()
                .map_or("", EnvironmentName::as_str),
            containing(&filter.state.map(id_places::state_term).unwrap_or_default()),
            self.visible.argument(),
        );
        for needle in &needles {
            query = query.bind(containing(needle));
        }
        query.fetch_all(&self.reader).await
    }

    /// Lists the chosen environments whose ids are unknown, old or incomplete, and the repositories
    /// whose environments are unknown.
    pub async fn not_searched(&self, filter: &IdFilter) -> anyhow::Result<Vec<NotSearched>> {
        let query = sql!(
            "SELECT r.id, r.name, r.problem, r.dormant, COALESCE(e.name, '') AS environment,
                 COALESCE(e.checked_at, 0) AS checked_at, COALESCE(e.indexed_at, 0) AS indexed_at,
                 COALESCE(e.id_counts, '') AS id_counts, COALESCE(j.completed, 0) AS scans
             FROM repositories r
             LEFT JOIN environments e ON e.repository = r.id
             LEFT JOIN jobs j ON j.repository = r.id AND j.kind = 'scan' AND j.attempts = 0
             WHERE ($1 = 0 OR r.id = $1) AND ($2 = '' OR COALESCE(e.name, $2) = $2)
                 AND ($3 = '' OR $3 LIKE '% ' || CAST(r.id AS TEXT) || ' %')
             ORDER BY r.name, e.name",
            filter.repository.map_or(0, |id| id.0),
            filter
                .environment
                .as_ref()
                .map_or("", EnvironmentName::as_str),
            self.visible.argument(),
        );
        let mut gaps = Vec::new();
        for row in query.fetch_all(&self.reader).await? {
            let environment = parsed(&row, "environment").ok();
            let reason = match environment {
                Some(_) => environment_gap(&row)?,
                None => Some(repository_gap(&row)?),
            };
            if let Some(reason) = reason {
                gaps.push(NotSearched {
                    repository: parsed(&row, "name")?,
                    repository_id: RepoId(row.try_get("id")?),
                    environment,
                    reason,
                });
            }
        }
        Ok(gaps)
    }
}

/// Why a repository is not being read, if it is not.
fn repository_trouble(row: &AnyRow) -> anyhow::Result<Option<String>> {
    let problem = optional(row, "problem")?
        .map(|problem| format!("the repository cannot be scanned: {problem}"));
    Ok(optional(row, "dormant")?.or(problem))
}

/// Why a repository has no environments.
fn repository_gap(row: &AnyRow) -> anyhow::Result<String> {
    let untroubled = match row.try_get::<i64, _>("scans")? {
        0 => "the repository has not been scanned yet",
        _ => NO_ENVIRONMENTS,
    };
    Ok(repository_trouble(row)?.unwrap_or_else(|| untroubled.to_owned()))
}

/// Why an environment's stored ids may not be all that it has now, if there is a reason.
fn environment_gap(row: &AnyRow) -> anyhow::Result<Option<String>> {
    let checked_at: i64 = row.try_get("checked_at")?;
    let indexed_at: i64 = row.try_get("indexed_at")?;
    let trouble = repository_trouble(row)?;
    let Some(counts) = optional_json::<IdCounts>(row, "id_counts")? else {
        return Ok(Some(match trouble {
            Some(trouble) => format!("no run has read its ids, and {trouble}"),
            None => "no run has read its ids yet".to_owned(),
        }));
    };
    Ok(if let Some(trouble) = trouble {
        Some(format!(
            "its ids are those of an earlier run, because {trouble}"
        ))
    } else if indexed_at != checked_at {
        Some("its ids are those of an earlier run, because the last one did not finish".to_owned())
    } else if counts.unsearched_files > 0 {
        Some(format!(
            "{} could not be searched",
            text::count(counts.unsearched_files, "file")
        ))
    } else {
        None
    })
}
