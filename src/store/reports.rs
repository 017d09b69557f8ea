//! Each environment's last report, and the index of its ids that is kept beside it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sqlx::Row;
use sqlx::any::AnyRow;

use super::database::{Batch, Store};
use super::id_places::{self, IdCounts};
use super::id_text::SearchText;
use super::replacements::Replacement;
use super::sql::{containing, json, parsed, sql, storable};
use crate::base::arn::Region;
use crate::base::names::{CommitId, EnvironmentName, PullNumber, RepoId, RepoName};
use crate::base::text;
use crate::impact::Usage;
use crate::plan::Report;

/// A report in the form that the tables hold. It is made before the transaction begins, since that
/// takes a while for a large one.
pub struct StoredReport {
    json: String,
    /// The regions that the run read, each between spaces.
    regions: String,
    digest: String,
    terms: String,
    /// As JSON. `None` if the run did not read the ids.
    id_counts: Option<String>,
    replacements: Vec<Replacement>,
}

/// The JSON of a report's row. A reader of the report alone passes over `usage`.
#[derive(Serialize)]
struct ReportRow<'a> {
    #[serde(flatten)]
    report: &'a Report,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<&'a Usage>,
}

/// The same row, for a reader of the usage alone. An earlier release stored none.
#[derive(Default, Deserialize)]
struct UsageRow {
    usage: Option<Usage>,
}

impl StoredReport {
    pub fn new(
        report: &Report,
        usage: Option<&Usage>,
        regions: &BTreeSet<Region>,
    ) -> anyhow::Result<Self> {
        let json = serde_json::to_string(&ReportRow { report, usage })?;
        let regions: String = regions.iter().map(|region| format!(" {region} ")).collect();
        let counts = report
            .coverage
            .as_ref()
            .map(|coverage| IdCounts::of(&report.ids, coverage));
        let places = id_places::places(report);
        Ok(Self {
            replacements: Replacement::among(&places),
            digest: text::sha256_hex(&json) + &regions,
            json,
            regions,
            terms: storable(&id_places::terms(places)),
            id_counts: counts.as_ref().map(serde_json::to_string).transpose()?,
        })
    }
}

/// An environment whose report holds the text that was searched for.
pub struct SearchHit {
    pub repository: RepoName,
    pub repository_id: RepoId,
    pub environment: EnvironmentName,
    pub report: Report,
}

impl Batch {
    /// Keeps the report of the run whose outcome was just put, which read `commit`. The large rows
    /// are written only if it differs from the last.
    pub async fn put_report(
        &mut self,
        repository: RepoId,
        name: &EnvironmentName,
        report: &StoredReport,
        commit: Option<&CommitId>,
    ) -> anyhow::Result<()> {
        let indexed = sql!(
            "UPDATE environments SET indexed_at = checked_at, indexed_commit = $3, id_counts = $4
             WHERE repository = $1 AND name = $2",
            repository.0,
            name.as_str(),
            commit.map_or("", CommitId::as_str),
            report.id_counts.as_deref().unwrap_or_default(),
        );
        indexed.execute(&mut *self.transaction).await?;
        let changed = sql!(
            "UPDATE environments SET regions = $3, report_digest = $4
             WHERE repository = $1 AND name = $2 AND report_digest <> $4",
            repository.0,
            name.as_str(),
            &report.regions,
            &report.digest
        );
        if changed.execute(&mut *self.transaction).await? == 0 {
            return Ok(());
        }
        for (statement, value) in [
            (
                "INSERT INTO reports VALUES ($1, $2, $3) ON CONFLICT (repository, environment)
                 DO UPDATE SET report = excluded.report",
                &report.json,
            ),
            (
                "INSERT INTO id_terms VALUES ($1, $2, $3) ON CONFLICT (repository, environment)
                 DO UPDATE SET terms = excluded.terms",
                &report.terms,
            ),
        ] {
            let query = sql!(statement, repository.0, name.as_str(), value);
            query.execute(&mut *self.transaction).await?;
        }
        self.add_replacements(repository, name, &report.replacements)
            .await
    }
}

impl Store {
    /// Gives the report of an environment's last run that had a plan.
    pub async fn report(
        &self,
        repository: RepoId,
        name: &EnvironmentName,
    ) -> anyhow::Result<Report> {
        let row = self.report_row(repository, name).await?;
        let Some(row) = row else {
            return Ok(Report::default());
        };
        let mut report: Report = json(&row, "report")?;
        // A later run, which had no plan, may have found that pull request closed.
        let open_pull = PullNumber(row.try_get("open_pull")?);
        for id in &mut report.ids {
            id.repaired_by.take_if(|pull| *pull != open_pull);
        }
        Ok(report)
    }

    /// Gives what keeps each id of an environment, if a run has stored that.
    pub async fn usage(
        &self,
        repository: RepoId,
        name: &EnvironmentName,
    ) -> anyhow::Result<Option<Usage>> {
        let row = self.report_row(repository, name).await?;
        let row: Option<UsageRow> = row.map(|row| json(&row, "report")).transpose()?;
        Ok(row.and_then(|row| row.usage))
    }

    /// Lists the names of a repository's environments.
    pub async fn environment_names(
        &self,
        repository: RepoId,
    ) -> anyhow::Result<Vec<EnvironmentName>> {
        let query = sql!(
            "SELECT name FROM environments WHERE repository = $1 ORDER BY name",
            repository.0
        );
        let rows = query.fetch_all(&self.reader).await?;
        rows.iter().map(|row| parsed(row, "name")).collect()
    }

    async fn report_row(
        &self,
        repository: RepoId,
        name: &EnvironmentName,
    ) -> anyhow::Result<Option<AnyRow>> {
        if !self.visible.includes(repository) {
            return Ok(None);
        }
        let query = sql!(
            "SELECT p.report, e.open_pull FROM reports p
             JOIN environments e ON e.repository = p.repository AND e.name = p.environment
             WHERE p.repository = $1 AND p.environment = $2",
            repository.0,
            name.as_str()
        );
        query.fetch_optional(&self.reader).await
    }

    /// Finds the reports that may have a matching lookup. It also sees those without an index of ids.
    pub async fn search(&self, text: &SearchText, limit: u32) -> anyhow::Result<Vec<SearchHit>> {
        let quoted = serde_json::to_string(&text.needle())?;
        let query = sql!(
            "SELECT r.name, p.repository, p.environment, p.report
             FROM reports p JOIN repositories r ON r.id = p.repository
             WHERE LOWER(p.report) LIKE $1 ESCAPE '!'
                 AND ($3 = '' OR $3 LIKE '% ' || CAST(p.repository AS TEXT) || ' %')
             ORDER BY p.repository, p.environment LIMIT $2",
            containing(&quoted[1..quoted.len() - 1]),
            i64::from(limit),
            self.visible.argument(),
        );
        let read = |row: &AnyRow| {
            Ok(SearchHit {
                repository: parsed(row, "name")?,
                repository_id: RepoId(row.try_get("repository")?),
                environment: parsed(row, "environment")?,
                report: json(row, "report")?,
            })
        };
        query
            .fetch_all(&self.reader)
            .await?
            .iter()
            .map(read)
            .collect()
    }
}
