//! 200 repositories with an environment in each of 50 accounts. Each environment has a template with two
//! lookups, and 20 watched ids of five kinds.

use std::time::{Duration, Instant};

use arnsync_sandbox::{Call, Kind, Region, Sandbox, Server, Service, wait_for};
use tempfile::TempDir;

use crate::fleet::{Fleet, peak_during, settle};
use crate::{data, fact, processor_time, row, timed};

const REPOSITORIES: usize = 200;
const ACCOUNTS: usize = 50;

/// 16 resources of the environment's own, and the four of its account's network.
fn watched_ids(region: &Region, network: &[String], repository: usize) -> String {
    let own = [
        (Kind::TargetGroup, 6),
        (Kind::SecurityGroup, 6),
        (Kind::IamRole, 4),
    ];
    let own = own.into_iter().flat_map(|(kind, count)| {
        (0..count).map(move |number| {
            region
                .create(kind, &format!("r{repository}-w{number}"))
                .id()
        })
    });
    own.chain(network.iter().cloned())
        .map(|id| format!("- {id}\n"))
        .collect()
}

fn fleet() -> Fleet {
    let sandbox = Sandbox::start();
    let accounts = Vec::from_iter((0..ACCOUNTS).map(data::account_id));
    let names = Vec::from_iter((0..ACCOUNTS).map(|number| format!("e{number}")));
    let regions = Vec::from_iter(accounts.iter().map(|id| data::account(&sandbox, id)));
    let networks = Vec::from_iter(regions.iter().map(|(region, vpc)| {
        let subnets = ["a", "b", "c"].map(|zone| region.subnet(zone).id());
        Vec::from_iter(subnets.into_iter().chain([vpc.clone()]))
    }));
    let repos = (0..REPOSITORIES).map(|repository| {
        let environments = names.iter().zip(&accounts);
        let mut files = vec![data::config(
            environments.map(|(name, id)| (&**name, &**id)),
        )];
        for ((name, account), network) in names.iter().zip(&regions).zip(&networks) {
            files.extend(data::service(account, name, &format!("r{repository}-0")));
            let ids = watched_ids(&account.0, network, repository);
            files.push((format!("environments/{name}/ids.yaml"), ids));
        }
        sandbox
            .github
            .create_repo(&format!("acme/r{repository}"), files)
    });
    Fleet {
        repos: repos.collect(),
        environments: REPOSITORIES * ACCOUNTS,
        accounts,
        sandbox,
    }
}

pub fn run() {
    let fleet = fleet();
    let folder = TempDir::new().unwrap();
    let start = Instant::now();
    let cloning = fleet.start(&folder, &[]);
    let peak = peak_during(&cloning, || settle(&cloning));
    let cost = processor_time(cloning.pid());
    fact(
        "The first start with 10,000 environments, which clones and plans all, with no latency",
        format!(
            "{:.0?}; {peak:.0} MB; {cost:.0?} of processor",
            start.elapsed()
        ),
    );
    fleet.assert_healthy(&cloning);
    assert_eq!(
        cloning.metric("ids{state=\"live\""),
        22.0 * fleet.environments as f64
    );
    drop(cloning);

    fleet.enforce_limits();
    refresh(
        &fleet,
        &folder,
        "A refresh of 10,000 environments, with 50 ms on every call",
        2,
    );
    fleet.change_answers();
    refresh(
        &fleet,
        &folder,
        "The same after a change in every account, so that all are planned again",
        3,
    );
}

/// Times a restart, which refreshes everything as the timer does and also needs every token and session anew.
fn refresh(fleet: &Fleet, folder: &TempDir, work: &str, replicas: usize) {
    fleet.sandbox.reset_calls();
    let start = Instant::now();
    let server = fleet.start(folder, &[("ARNSYNC_GITHUB_WRITE_INTERVAL", "1s")]);
    let mut push = (Duration::ZERO, 0.0);
    let peak = peak_during(&server, || {
        push = push_meanwhile(fleet, &server, replicas);
        settle(&server);
    });
    let took = start.elapsed();
    let cost = processor_time(server.pid());
    fleet.assert_healthy(&server);
    assert!(server.metric("runs_total{kind=\"sync\"") >= fleet.environments as f64);

    let calls = fleet.sandbox.calls();
    let refused = calls.count(|call: &Call| call.status.is_some_and(|status| status >= 400));
    row(
        work,
        format!("{took:.0?}; {peak:.0} MB; {cost:.0?} of processor; {refused} calls refused"),
        "60 s; 512 MB; none refused",
        took.as_secs() < 60 && peak < 512.0 && refused == 0,
    );
    let (served, waiting) = push;
    row(
        "A push during it",
        format!("its pull request in {served:.1?}, with {waiting} jobs still in line"),
        "served first",
        waiting > 5000.0,
    );
    let aws = calls.matching(Service::Aws);
    let counts = aws.by_action().into_iter();
    let counts = counts.map(|(action, count)| format!("{count} {action}"));
    fact("Its AWS calls", Vec::from_iter(counts).join(", "));
    let pushed_to = fleet.repos[REPOSITORIES - 1].name();
    let listings = calls.matching("git list");
    let listings = listings.count(move |call: &Call| call.repository.as_ref() != Some(&pushed_to));
    row(
        "Its ref listings, for the 199 repositories without a push",
        listings.to_string(),
        "one for each",
        listings == REPOSITORIES - 1,
    );
}

/// Pushes to the repository that is last in line. Gives the time to its pull request, and how many jobs then wait.
fn push_meanwhile(fleet: &Fleet, server: &Server, replicas: usize) -> (Duration, f64) {
    while server.try_metric("runs_total{kind=\"sync\"") < Some(1000.0) {
        std::thread::sleep(Duration::from_millis(250));
    }
    let last = &fleet.repos[REPOSITORIES - 1];
    let environment = format!("e{replicas}");
    let open = last.open_pulls().len();
    let service = format!("r{}-0", REPOSITORIES - 1);
    last.commit(
        "main",
        "Scale",
        [data::template(&environment, &service, replicas)],
    );
    let is_opened = || (last.open_pulls().len() > open).then_some(());
    let served = timed(|| wait_for("the pull request", is_opened));
    (served, server.metric("queue_jobs"))
}
