//! What Prometheus is told. The route is open, so only a caller with a token gets the series whose labels
//! name a repository or an environment.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::encoding::text::{encode_eof, encode_registry};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use strum::VariantArray;

use crate::store::{EnvironmentRow, StoredRepository};
use crate::watch::IdState;

type Labels<const N: usize> = [(&'static str, &'static str); N];
type Timings = Family<Labels<1>, Histogram, fn() -> Histogram>;

/// Every metric of one replica. The public gauges are set from the database at each scrape.
pub struct Metrics {
    registry: Registry,
    runs: Family<Labels<2>, Counter>,
    run_seconds: Timings,
    wait_seconds: Timings,
    webhooks: Family<Labels<2>, Counter>,
    alerts: Family<Labels<1>, Counter>,
    pub queued_alerts: Gauge,
    pub queue_jobs: Family<Labels<1>, Gauge>,
    pub queue_age: Gauge<f64, AtomicU64>,
    pub environments: Family<Labels<1>, Gauge>,
    pub dead_ids: Gauge,
    pub ids: Family<Labels<1>, Gauge>,
    pub id_coverage: Family<Labels<1>, Gauge>,
    pub unsearched_files: Gauge,
    pub unexamined_environments: Gauge,
    pub troubled_repositories: Gauge,
    /// A family, so that it is absent until GitHub has told it.
    pub rate_limit: Family<Labels<1>, Gauge>,
}

impl Metrics {
    pub fn new() -> Self {
        let timings =
            || Timings::new_with_constructor(|| Histogram::new(exponential_buckets(0.01, 3.0, 10)));
        let mut metrics = Self {
            registry: Registry::with_prefix("arnsync"),
            runs: Family::default(),
            run_seconds: timings(),
            wait_seconds: timings(),
            webhooks: Family::default(),
            alerts: Family::default(),
            queued_alerts: Gauge::default(),
            queue_jobs: Family::default(),
            queue_age: Gauge::default(),
            environments: Family::default(),
            dead_ids: Gauge::default(),
            ids: Family::default(),
            id_coverage: Family::default(),
            unsearched_files: Gauge::default(),
            unexamined_environments: Gauge::default(),
            troubled_repositories: Gauge::default(),
            rate_limit: Family::default(),
        };
        let registry = &mut metrics.registry;
        registry.register(
            "runs",
            "Runs that ended on this replica",
            metrics.runs.clone(),
        );
        registry.register(
            "run_duration_seconds",
            "How long runs took",
            metrics.run_seconds.clone(),
        );
        registry.register(
            "run_wait_seconds",
            "How long runs were due before they started",
            metrics.wait_seconds.clone(),
        );
        registry.register(
            "webhooks",
            "Webhooks that reached this replica",
            metrics.webhooks.clone(),
        );
        registry.register(
            "alerts",
            "Deliveries of alerts that this replica has tried",
            metrics.alerts.clone(),
        );
        registry.register(
            "queued_alerts",
            "Alerts that are not delivered yet",
            metrics.queued_alerts.clone(),
        );
        registry.register(
            "queue_jobs",
            "Jobs that are due or running",
            metrics.queue_jobs.clone(),
        );
        registry.register(
            "queue_age_seconds",
            "How long the oldest due job has waited",
            metrics.queue_age.clone(),
        );
        registry.register(
            "environments",
            "Environments in each status",
            metrics.environments.clone(),
        );
        registry.register(
            "dead_ids",
            "Committed ids that AWS no longer has",
            metrics.dead_ids.clone(),
        );
        registry.register(
            "ids",
            "Places where an id stands, by what AWS says about it",
            metrics.ids.clone(),
        );
        registry.register(
            "id_coverage",
            "Places where an id stands, by whether it is kept, watched or unchecked",
            metrics.id_coverage.clone(),
        );
        registry.register(
            "unsearched_files",
            "Files that could not be searched for ids",
            metrics.unsearched_files.clone(),
        );
        registry.register(
            "unexamined_environments",
            "Environments whose ids no run has read",
            metrics.unexamined_environments.clone(),
        );
        registry.register(
            "repositories_failing",
            "Repositories that cannot be scanned",
            metrics.troubled_repositories.clone(),
        );
        registry.register(
            "github_rate_limit_remaining",
            "The fewest API calls that any installation has left this hour",
            metrics.rate_limit.clone(),
        );
        metrics
    }

    /// Counts a run that has ended, with how long it had been due and how long it took.
    pub fn record_run(
        &self,
        kind: &'static str,
        outcome: &'static str,
        waited: Duration,
        took: Duration,
    ) {
        self.runs
            .get_or_create(&[("kind", kind), ("outcome", outcome)])
            .inc();
        self.wait_seconds
            .get_or_create(&[("kind", kind)])
            .observe(waited.as_secs_f64());
        self.run_seconds
            .get_or_create(&[("kind", kind)])
            .observe(took.as_secs_f64());
    }

    pub fn record_webhook(&self, source: &'static str, result: &'static str) {
        self.webhooks
            .get_or_create(&[("source", source), ("result", result)])
            .inc();
    }

    pub fn record_alert(&self, result: &'static str) {
        self.alerts.get_or_create(&[("result", result)]).inc();
    }

    /// Writes all metrics in the OpenMetrics text format, with the named series if there are any.
    pub fn encode(&self, named: Option<&Registry>) -> Result<String, std::fmt::Error> {
        let mut text = String::new();
        for registry in std::iter::once(&self.registry).chain(named) {
            encode_registry(&mut text, registry)?;
        }
        encode_eof(&mut text)?;
        Ok(text)
    }
}

/// The series for each repository and environment. They are made anew for each scrape, so that one
/// that is gone leaves none behind.
pub fn named_series(
    repositories: &[StoredRepository],
    environments: &[EnvironmentRow],
) -> Registry {
    let mut registry = Registry::with_prefix("arnsync");
    let mut family = |name: &str, help: &str| {
        let family = Family::<Vec<(&'static str, String)>, Gauge>::default();
        registry.register(name, help, family.clone());
        family
    };
    let unreadable = family(
        "repository_failing",
        "Whether a repository cannot be scanned",
    );
    let status = family(
        "environment_status",
        "1 for the status that an environment has",
    );
    let failed = family(
        "environment_failed",
        "Whether a run or a file failed, whatever the status",
    );
    let dead_ids = family(
        "environment_dead_ids",
        "Committed ids that AWS no longer has",
    );
    let ids = family(
        "environment_ids",
        "Places where an id stands, by what AWS says about it",
    );
    let checked = family(
        "environment_checked_timestamp_seconds",
        "When the last run ended",
    );

    for repository in repositories {
        let labels = vec![("repository", repository.name.to_string())];
        unreadable
            .get_or_create(&labels)
            .set(repository.problem.is_some().into());
    }
    let number = |count: usize| i64::try_from(count).unwrap_or(i64::MAX);
    for row in environments {
        let labels = vec![
            ("repository", row.repository.to_string()),
            ("environment", row.environment.to_string()),
        ];
        let with =
            |name: &'static str, value: &str| [&labels[..], &[(name, value.to_owned())]].concat();
        status
            .get_or_create(&with("status", row.outcome.status.word()))
            .set(1);
        failed
            .get_or_create(&labels)
            .set(row.outcome.is_failure().into());
        dead_ids
            .get_or_create(&labels)
            .set(number(row.outcome.dead_ids));
        if let Some(time) = row.checked_at {
            checked.get_or_create(&labels).set(time.as_second());
        }
        if let Some(counts) = &row.id_counts {
            for state in IdState::VARIANTS {
                let count = number(counts.in_state(*state));
                ids.get_or_create(&with("state", state.word())).set(count);
            }
        }
    }
    registry
}
