//! On SQLite, or on the PostgreSQL that ARNSYNC_TEST_POSTGRES names.

use std::collections::BTreeSet;
use std::time::Duration;

use secrecy::SecretString;
use tempfile::TempDir;

use super::open::{Backend, MIGRATIONS};
use super::sql::sql;
use super::*;
use crate::base::check_target::CheckTarget;
use crate::base::names::{EnvironmentName, InstallationId, RepoId};
use crate::plan::Report;
use crate::proposal::outcome::{ActionTaken, Outcome, Status};

const LONG: Duration = Duration::from_secs(3600);
const REPOSITORY: RepoId = RepoId(7);
/// The rows to insert after each migration.
const SAMPLES: [&str; MIGRATIONS.len()] = [
    include_str!("../../tests/formats/rows-20261225000000.sql"),
    include_str!("../../tests/formats/rows-20261226000000.sql"),
    include_str!("../../tests/formats/rows-20261227000000.sql"),
    include_str!("../../tests/formats/rows-20261229000000.sql"),
    include_str!("../../tests/formats/rows-20261230000000.sql"),
];

struct Database {
    folder: TempDir,
    url: Option<SecretString>,
}

impl Database {
    async fn new() -> Self {
        let mut database = Self {
            folder: TempDir::new().unwrap(),
            url: None,
        };
        if let Ok(url) = std::env::var("ARNSYNC_TEST_POSTGRES") {
            println!("on PostgreSQL");
            let name = format!("t{}", fastrand::u64(..));
            let server = Store::connect(database.folder.path(), Some(&url.as_str().into()))
                .await
                .unwrap();
            sqlx::raw_sql(sqlx::AssertSqlSafe(format!("CREATE DATABASE {name}")))
                .execute(&server.writer)
                .await
                .unwrap();
            database.url = Some(format!("{}/{name}", url.rsplit_once('/').unwrap().0).into());
        }
        database
    }

    async fn open(&self) -> anyhow::Result<Store> {
        Store::open(self.folder.path(), self.url.as_ref()).await
    }
}

fn dev() -> EnvironmentName {
    "dev".parse().unwrap()
}

/// Holds one repository with one environment.
async fn store() -> (Store, Database) {
    let database = Database::new().await;
    let store = database.open().await.unwrap();
    let mut batch = store.begin().await.unwrap();
    let repository = StoredRepository {
        id: REPOSITORY,
        name: "Acme/GitOps".parse().unwrap(),
        owner: 1,
        installation: InstallationId(2),
        dormant: None,
        problem: None,
    };
    batch.put_repository(&repository).await.unwrap();
    let environment = ConfiguredEnvironment {
        name: dev(),
        account: "111111111111".parse().unwrap(),
        region: "eu-west-1".parse().unwrap(),
        branch: "b".parse().unwrap(),
    };
    batch
        .put_environment(REPOSITORY, &environment)
        .await
        .unwrap();
    batch.commit().await.unwrap();
    (store, database)
}

async fn finish(store: &Store, claim: &Claim, next: NextRun) -> bool {
    let mut batch = store.begin().await.unwrap();
    let lease = batch
        .finish(
            claim,
            &Completion {
                next,
                seen: "seen".into(),
                memory: "kept".into(),
            },
        )
        .await
        .unwrap();
    batch.commit().await.unwrap();
    lease == Lease::Held
}

async fn claim(store: &Store) -> Option<Claim> {
    store.claim(LONG, &[]).await.unwrap()
}

#[tokio::test]
async fn a_burst_merges_and_a_request_during_a_run_causes_one_more() {
    let (store, _database) = store().await;
    let request = Job::scan(REPOSITORY).because(Reason::Push);
    for force in [false, true, false] {
        store
            .request(&Request {
                force,
                ..request.clone()
            })
            .await
            .unwrap();
    }
    let first = claim(&store).await.unwrap();
    let ticket = store.request(&request).await.unwrap();
    assert!(first.force && claim(&store).await.is_none());

    finish(&store, &first, NextRun::Never).await;
    assert!(!store.has_served(&request.job, ticket).await.unwrap());
    let second = claim(&store).await.unwrap();
    assert_eq!(
        (second.force, second.reason, second.memory.as_str()),
        (false, Reason::Push, "kept")
    );
    finish(&store, &second, NextRun::Refresh(LONG)).await;
    assert!(store.has_served(&request.job, ticket).await.unwrap() && claim(&store).await.is_none());

    store.wake_all().await.unwrap();
    assert_eq!(store.backlog().await.unwrap().due, 2);
}

#[tokio::test]
async fn a_lease_that_ran_out_passes_the_job_on_and_shuts_its_holder_out() {
    let (store, _database) = store().await;
    store
        .request(&Request {
            force: true,
            ..Job::DISCOVER.because(Reason::Dispatch)
        })
        .await
        .unwrap();
    let dead = store.claim(Duration::ZERO, &[]).await.unwrap().unwrap();
    let heir = claim(&store).await.unwrap();
    assert!(heir.interrupted && heir.force && !dead.interrupted);
    assert_eq!(store.renew(&dead, LONG).await.unwrap(), Lease::Lost);
    assert!(!finish(&store, &dead, NextRun::Never).await);
    assert_eq!(store.renew(&heir, LONG).await.unwrap(), Lease::Held);
    assert!(finish(&store, &heir, NextRun::Retry(Duration::ZERO)).await);
    assert_eq!(claim(&store).await.unwrap().attempts, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn of_racing_claimers_one_wins_each_job() {
    let (store, _database) = store().await;
    let mut requests = BTreeSet::new();
    for number in 1..=40 {
        requests.extend(
            [Reason::Refresh, Reason::Push]
                .into_iter()
                .take(1 + usize::from(number == 3))
                .map(|reason| Job::scan(RepoId(number)).because(reason)),
        );
    }
    let mut batch = store.begin().await.unwrap();
    batch.request_all(&requests).await.unwrap();
    batch.commit().await.unwrap();
    let claims = futures::future::join_all((0..50).map(|_| claim(&store))).await;
    let jobs: Vec<Job> = claims
        .into_iter()
        .flatten()
        .map(|claim| claim.job)
        .collect();
    assert_eq!((jobs.len(), BTreeSet::from_iter(&jobs).len()), (40, 40));
}

#[tokio::test]
async fn a_push_goes_before_a_refresh_and_a_busy_repository_is_passed_over() {
    let (store, _database) = store().await;
    for (id, reason) in [
        (1, Reason::Refresh),
        (11, Reason::Refresh),
        (2, Reason::Push),
    ] {
        store
            .request(&Job::scan(RepoId(id)).because(reason))
            .await
            .unwrap();
    }
    let next = async || {
        store
            .claim(LONG, &[RepoId(1)])
            .await
            .unwrap()
            .map(|claim| claim.job.repository.0)
    };
    assert_eq!(
        [next().await, next().await, next().await],
        [Some(2), Some(11), None]
    );
}

#[tokio::test]
async fn jobs_that_end_at_different_times_are_refreshed_together() {
    let (store, _database) = store().await;
    store.wake_all().await.unwrap();
    let scan = Job::scan(REPOSITORY).because(Reason::Push);
    store.request(&scan).await.unwrap();
    while let Some(claim) = claim(&store).await {
        tokio::time::sleep(Duration::from_millis(5)).await;
        finish(&store, &claim, NextRun::Refresh(LONG)).await;
    }
    let query = "SELECT due_at - (SELECT started_at FROM refresh_clock) FROM jobs";
    let pauses = sqlx::query_scalar::<_, i64>(query).fetch_all(&store.reader);
    assert_eq!(pauses.await.unwrap(), [super::sql::millis(LONG); 2]);
}

#[tokio::test]
async fn a_job_waits_since_it_was_seen_unless_it_was_requested_again_or_cut_off() {
    let (store, _database) = store().await;
    let request = |id| Job::scan(RepoId(id)).because(Reason::Push);
    let mut waiting = WaitingJobs::default();
    let mut next = async |limit| {
        let mut claim = claim(&store).await.unwrap();
        waiting.backdate(&store, &mut claim, limit).await.unwrap();
        claim.waiting_since
    };
    for id in 1..=5 {
        store.request(&request(id)).await.unwrap();
    }
    next(LONG).await;
    let first_read = std::time::Instant::now();
    assert!(next(LONG).await < first_read);

    store.request(&request(3)).await.unwrap();
    assert!(next(LONG).await > first_read);

    store.claim(Duration::ZERO, &[]).await.unwrap();
    assert!(next(LONG).await > first_read);

    assert!(next(Duration::ZERO).await > first_read);
}

#[tokio::test]
async fn stored_jobs_of_every_kind_open_and_unknown_ones_block_nothing() {
    let (store, _database) = store().await;
    let commit = "c".repeat(40);
    let rows = [
        ("teleport", "dev"),
        ("check", "a subject of another release"),
        ("discover", ""),
        ("scan", ""),
        ("sync", "dev"),
        ("check", "#12"),
        ("check", &commit),
        ("check", "queue/pr-1 main"),
        ("tidy", "arnsync/old"),
    ];
    for (due_at, (kind, subject)) in (1_i64..).zip(rows) {
        let insert = sql!(
            "INSERT INTO jobs (repository, kind, subject, reason, due_at)
             VALUES (7, $1, $2, 'telepathy', $3)",
            kind,
            subject,
            due_at
        );
        insert.execute(&store.writer).await.unwrap();
    }
    let mut tasks = Vec::new();
    while let Some(claim) = claim(&store).await {
        assert!(finish(&store, &claim, NextRun::Never).await);
        tasks.push(claim.job.task);
    }
    let expected = [
        Task::Discover,
        Task::Scan,
        Task::Sync(dev()),
        Task::Check(CheckTarget::Pull(crate::base::names::PullNumber(12))),
        Task::Check(CheckTarget::Commit(commit.parse().unwrap())),
        Task::Check(CheckTarget::Group {
            branch: "queue/pr-1".parse().unwrap(),
            base: "main".parse().unwrap(),
        }),
        Task::Tidy("arnsync/old".parse().unwrap()),
    ];
    assert_eq!(tasks, expected);
    assert_eq!(store.backlog().await.unwrap().due, 0);

    let left = sql!("SELECT kind FROM jobs")
        .fetch_all(&store.reader)
        .await
        .unwrap();
    assert_eq!(
        left.len(),
        1,
        "the unknown kind is kept for a newer replica"
    );
    let mut batch = store.begin().await.unwrap();
    assert!(batch.last_runs(REPOSITORY).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_dispatch_is_answered_only_by_a_run_that_began_after_it() {
    let (store, _database) = store().await;
    store
        .request(&Job::sync(REPOSITORY, &dev()).because(Reason::Push))
        .await
        .unwrap();
    let earlier = claim(&store).await.unwrap();
    let dispatch = NewDispatch::new(None);
    let mut batch = store.begin().await.unwrap();
    batch.dispatch(REPOSITORY, &dispatch, "me").await.unwrap();
    batch
        .open_dispatch(REPOSITORY, &dispatch, Ok(&[dev()]))
        .await
        .unwrap();
    batch.commit().await.unwrap();
    finish(&store, &earlier, NextRun::Never).await;
    let later = [claim(&store).await.unwrap(), claim(&store).await.unwrap()]
        .into_iter()
        .find(|claim| claim.job.kind() == JobKind::Sync)
        .unwrap();

    for (run, state) in [
        (earlier, DispatchState::Running),
        (later, DispatchState::Done),
    ] {
        let mut batch = store.begin().await.unwrap();
        batch
            .answer_dispatches(&run, &Outcome::default())
            .await
            .unwrap();
        batch.commit().await.unwrap();
        assert_eq!(
            store.dispatch(&dispatch.id).await.unwrap().unwrap().state,
            state
        );
    }
}

#[tokio::test]
async fn any_text_is_kept_and_found_as_text() {
    let (store, _database) = store().await;
    let report =
        serde_json::json!({"files": [{"path": "A_b%'\"; DROP TABLE jobs", "state": "current"}]});
    let report = serde_json::from_value(report).unwrap();
    let report = StoredReport::new(&report, None, &["us-east-1".parse().unwrap()].into()).unwrap();
    let outcome = Outcome {
        status: Status::Dead,
        dead_ids: 2,
        error: Some("nul \0".into()),
        ..Outcome::default()
    };
    let mut batch = store.begin().await.unwrap();
    batch.set_problem(REPOSITORY, Some("nul \0")).await.unwrap();
    batch
        .put_outcome(REPOSITORY, &dev(), &outcome)
        .await
        .unwrap();
    batch
        .put_report(REPOSITORY, &dev(), &report, None)
        .await
        .unwrap();
    for (region, readers) in [("eu-west-1", 1), ("us-east-1", 1), ("us-east-2", 0)] {
        assert_eq!(
            batch
                .syncs_reading(
                    &"111111111111".parse().unwrap(),
                    Some(&region.parse().unwrap())
                )
                .await
                .unwrap()
                .len(),
            readers
        );
    }
    batch.commit().await.unwrap();

    for (text, hits) in [("a_B%'\"; drop", 1), ("a%drop", 0), ("a__", 0), ("\0", 0)] {
        assert_eq!(
            store
                .search(&SearchText::new(text), 10)
                .await
                .unwrap()
                .len(),
            hits,
            "{text}"
        );
    }
    let filter = EnvironmentFilter {
        text: "gitops".into(),
        status: Some(Status::Dead),
        ..EnvironmentFilter::default()
    };
    assert_eq!(
        store.environments(&filter, 0, 10).await.unwrap()[0]
            .outcome
            .error,
        outcome.error
    );
    assert_eq!(store.status_counts("").await.unwrap().dead_ids, 2);
}

#[tokio::test]
async fn pages_of_ids_cover_many_environments_exactly_once() {
    let (store, _database) = store().await;
    let row = |id: &str, line: usize| serde_json::json!({"id": id, "kind": "vpc", "name": "Ünï_%\0", "file": "a", "line": line, "state": "live"});
    let rows = [row("vpc-1", 1), row("vpc-2", 2), row("vpc-1", 3)];
    let report = serde_json::json!({"files": [], "ids": rows, "coverage": {}});
    let report = StoredReport::new(
        &serde_json::from_value(report).unwrap(),
        None,
        &BTreeSet::new(),
    )
    .unwrap();
    let mut batch = store.begin().await.unwrap();
    let mut environment = batch
        .configured_environments(REPOSITORY)
        .await
        .unwrap()
        .remove(0);
    for number in 0..120 {
        environment.name = format!("e-{number}").parse().unwrap();
        batch
            .put_environment(REPOSITORY, &environment)
            .await
            .unwrap();
        batch
            .put_report(REPOSITORY, &environment.name, &report, None)
            .await
            .unwrap();
    }
    batch.commit().await.unwrap();

    for (text, limit, expected) in [("vpc-1", 7, 240), ("üNÏ_%", 1000, 360), ("vpc_1", 7, 0)] {
        let filter = IdFilter {
            text: SearchText::new(text),
            ..IdFilter::default()
        };
        let mut found = Vec::new();
        let mut next = Some(IdCursor::default());
        while let Some(cursor) = next {
            let page = store.ids(&filter, cursor, limit).await.unwrap();
            found.extend(
                page.items
                    .into_iter()
                    .map(|id| (id.environment, id.place.row.line)),
            );
            next = page.next.map(|cursor| cursor.to_string().parse().unwrap());
        }
        assert_eq!(found.len(), expected, "{text}");
        assert_eq!(BTreeSet::from_iter(found).len(), expected, "{text}");
    }
}

#[tokio::test]
async fn history_is_pruned_by_count_and_by_age() {
    let (store, _database) = store().await;
    let mut batch = store.begin().await.unwrap();
    for _ in 0..105 {
        batch
            .add_run(
                REPOSITORY,
                &dev(),
                Reason::Push,
                &Outcome::default(),
                &Report::default(),
            )
            .await
            .unwrap();
    }
    sql!("UPDATE runs SET ended_at = 1 WHERE id > 103")
        .execute(&mut *batch.transaction)
        .await
        .unwrap();
    batch.prune().await.unwrap();
    batch.commit().await.unwrap();
    let ids: Vec<i64> = store
        .runs(&RunFilter::default(), 200)
        .await
        .unwrap()
        .iter()
        .map(|run| run.id)
        .collect();
    assert_eq!(ids, Vec::from_iter((6..=103).rev()));
}

#[tokio::test]
async fn every_migration_meets_rows_and_they_are_still_read_whole() {
    let database = Database::new().await;
    let old = Store::connect(database.folder.path(), database.url.as_ref())
        .await
        .unwrap();
    for (count, rows) in (1..).zip(SAMPLES) {
        old.migrate(Backend::of(database.url.as_ref()), &MIGRATIONS[..count])
            .await
            .unwrap();
        sqlx::raw_sql(rows).execute(&old.writer).await.unwrap();
    }
    let store = database.open().await.unwrap();
    let environment = store
        .environment(REPOSITORY, &dev())
        .await
        .unwrap()
        .unwrap();
    assert_eq!(
        (
            environment.outcome.action,
            environment.outcome.pull_request.unwrap().number.0
        ),
        (ActionTaken::Opened, 3)
    );
    assert_eq!(
        store.report(REPOSITORY, &dev()).await.unwrap().files[0].lookups[0].values,
        ["vpc-0123abcd"]
    );
    let (run, report) = store
        .run(store.runs(&RunFilter::default(), 1).await.unwrap()[0].id)
        .await
        .unwrap()
        .unwrap();
    assert_eq!(
        (
            run.outcome.status,
            run.outcome.stages[0].milliseconds,
            report.dead()
        ),
        (Status::Dead, 12, 1)
    );
    assert_eq!(
        store
            .dispatch(&"a".repeat(32).parse().unwrap())
            .await
            .unwrap()
            .unwrap()
            .state,
        DispatchState::Running
    );
    assert!(claim(&store).await.unwrap().force);

    let filter = IdFilter {
        text: SearchText::new("EDGE"),
        ..IdFilter::default()
    };
    let found = store
        .ids(&filter, IdCursor::default(), 10)
        .await
        .unwrap()
        .items;
    assert_eq!(found.len(), 1);
    assert_eq!(found[0].place.row.line, 4);
    assert_eq!(store.status_counts("").await.unwrap().ids.watched, 1);
    // The first release read no ids, which is not the same as having none.
    let gaps = store.not_searched(&filter).await.unwrap();
    assert_eq!(gaps.len(), 1);
    assert_eq!(gaps[0].environment, Some(dev()));
    assert_eq!(store.ungranted().await.unwrap()[0].id, RepoId(8));
    assert!(store.last_discovery().await.unwrap().listed_at.is_some());

    sql!("UPDATE _sqlx_migrations SET version = version + 1")
        .execute(&store.writer)
        .await
        .unwrap();
    drop(store);
    assert!(
        database
            .open()
            .await
            .err()
            .unwrap()
            .to_string()
            .contains("a newer arnsync")
    );
}
