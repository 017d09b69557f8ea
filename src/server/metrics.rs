//! What Prometheus is told. No label holds a repository's or environment's name, since the route is open.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type Labels<const N: usize> = [(&'static str, &'static str); N];
type Timings = Family<Labels<1>, Histogram, fn() -> Histogram>;

/// Every metric of one replica. The public gauges are set from the database at each scrape.
pub struct Metrics {
    registry: Registry,
    runs: Family<Labels<2>, Counter>,
    run_seconds: Timings,
    wait_seconds: Timings,
    webhooks: Family<Labels<2>, Counter>,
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

    /// Writes all metrics in the OpenMetrics text format.
    pub fn encode(&self) -> Result<String, std::fmt::Error> {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).map(|()| text)
    }
}
