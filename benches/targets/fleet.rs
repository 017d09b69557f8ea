//! 100 repositories with 10 environments each, over 50 accounts, with five services in each environment.

use std::time::{Duration, Instant};

use arnsync_sandbox::{
    API_TOKEN, Call, DeliveryMode, EVENTS_TOKEN, Repo, Sandbox, Server, Service, wait_for,
};
use serde_json::json;
use tempfile::TempDir;

use crate::{LATENCY, children, data, fact, median, memory, row, timed};

const DISCOVERY: &str = "GET /installation/repositories";
const SENDERS: usize = 16;
const WEBHOOKS: usize = 10_000;

pub struct Fleet {
    pub sandbox: Sandbox,
    pub accounts: Vec<String>,
    pub repos: Vec<Repo>,
    pub environments: usize,
}

impl Fleet {
    fn new() -> Self {
        let sandbox = Sandbox::start();
        let accounts: Vec<String> = (0..50).map(data::account_id).collect();
        let regions: Vec<_> = accounts
            .iter()
            .map(|id| data::account(&sandbox, id))
            .collect();
        let names: Vec<String> = (0..10).map(|number| format!("e{number}")).collect();
        let repos = (0..100).map(|repository| {
            let environments = || {
                names
                    .iter()
                    .enumerate()
                    .map(|(number, name)| (name.as_str(), (repository * 10 + number) % 50))
            };
            let regions = &regions;
            let files = environments().flat_map(|(name, account)| {
                (0..5).flat_map(move |number| {
                    data::service(&regions[account], name, &format!("r{repository}-{number}"))
                })
            });
            sandbox.github.create_repo(
                &format!("acme/r{repository}"),
                files.chain([data::config(
                    environments().map(|(name, account)| (name, accounts[account].as_str())),
                )]),
            )
        });
        Self {
            repos: repos.collect(),
            environments: 1000,
            accounts,
            sandbox,
        }
    }

    pub fn start(&self, folder: &TempDir, variables: &[(&str, &str)]) -> Server {
        Server::start(
            &self.sandbox,
            data::arnsync(&self.sandbox, folder.path()).envs(variables.iter().copied()),
        )
    }

    /// Turns on the latency, AWS's token buckets and GitHub's limit on writes.
    pub fn enforce_limits(&self) {
        let sandbox = &self.sandbox;
        sandbox.aws.configure(|settings| settings.throttle = true);
        sandbox
            .github
            .configure(|settings| settings.writes_per_minute = Some(80));
        sandbox.set_latency(LATENCY);
    }

    /// Recreates an unused target group in each account, so that no environment can keep its last plan.
    pub fn change_answers(&self) {
        for account in &self.accounts {
            let region = self.sandbox.aws.region(account, data::REGION);
            region.target_group("unused").recreate();
        }
    }

    /// An event from each account makes every environment read AWS and plan again.
    fn refresh(&self, server: &Server) {
        let syncs = || {
            server
                .try_metric("runs_total{kind=\"sync\"")
                .unwrap_or_default()
        };
        let before = syncs();
        self.change_answers();
        self.sandbox.reset_calls();
        for account in &self.accounts {
            let event = json!({
                "account": account,
                "region": data::REGION,
                "source": "aws.elasticloadbalancing",
                "detail": {"eventName": "AddTags"},
            });
            assert_eq!(
                server.call(EVENTS_TOKEN, "/webhooks/aws", &event).status,
                202
            );
        }
        settle(server);
        assert!(syncs() > before && self.sandbox.calls().count("DescribeTargetGroups") >= 50);
        self.assert_healthy(server);
    }

    /// A failed run waits for its retry outside the queue's count, so an empty queue does not prove success.
    pub fn assert_healthy(&self, server: &Server) {
        let count = |status: &str| server.metric(&format!("environments{{status=\"{status}\""));
        assert_eq!(
            count("inSync") + count("proposed"),
            self.environments as f64
        );
        assert_eq!(
            server.metric("runs_total{kind=\"sync\""),
            server.metric("runs_total{kind=\"sync\",outcome=\"ok\"")
        );
    }
}

/// The most that the server and its renderers hold together until `work` is done, in MB.
pub fn peak_during(server: &Server, work: impl FnOnce() + Send) -> f64 {
    std::thread::scope(|scope| {
        let work = scope.spawn(work);
        let mut peak = 0f64;
        while !work.is_finished() {
            // Until a child has started its program, it shares the server's memory and reports it as its own.
            let command_line = |pid: u32| std::fs::read(format!("/proc/{pid}/cmdline")).ok();
            let has_started = |child: &u32| command_line(*child) != command_line(server.pid());
            let renderers = children(server.pid()).into_iter().filter(has_started);
            let rendering: f64 = renderers.map(|child| memory(child, "RssAnon")).sum();
            peak = peak.max(memory(server.pid(), "VmHWM") + rendering);
            std::thread::sleep(Duration::from_millis(100));
        }
        peak
    })
}

/// Asks seldom, so that the asking does not slow the work.
pub fn settle(server: &Server) {
    while server.metric("queue_jobs") > 0.0 {
        std::thread::sleep(Duration::from_millis(250));
    }
}

pub fn idle() {
    let fleet = Fleet::new();
    let empty = TempDir::new().unwrap();
    let unused = fleet.start(
        &empty,
        &[(
            "ARNSYNC_GRANTS",
            "[{repositories: [acme/r0], roles: ['*']}]",
        )],
    );
    settle(&unused);
    let idle = memory(unused.pid(), "VmRSS");
    row(
        "Memory when idle, after serving one repository",
        format!(
            "{idle:.1} MB, of which {:.0} MB are pages of the program's files",
            memory(unused.pid(), "RssFile")
        ),
        "32 MB",
        idle < 32.0,
    );
}

pub fn run() {
    let fleet = Fleet::new();
    let folder = TempDir::new().unwrap();
    let cloning = fleet.start(&folder, &[]);
    let cold = peak_during(&cloning, || settle(&cloning));
    fleet.assert_healthy(&cloning);
    drop(cloning);

    // A start refreshes everything as the timer does, and must also get every token and session anew.
    let sandbox = &fleet.sandbox;
    fleet.enforce_limits();
    fleet.change_answers();
    sandbox.reset_calls();
    let start = Instant::now();
    let server = fleet.start(&folder, &[("ARNSYNC_GITHUB_WRITE_INTERVAL", "1s")]);
    let mut held = Vec::new();
    let warm = peak_during(&server, || {
        first_refresh(&fleet, &server, start);
        sandbox.set_latency(Duration::ZERO);
        sandbox.aws.configure(|settings| settings.throttle = false);
        for _ in 0..20 {
            fleet.refresh(&server);
            held.push(memory(server.pid(), "VmRSS"));
        }
    });
    row(
        "Memory for the fleet at its peak",
        format!("{cold:.0} MB in the first start, {warm:.0} MB later"),
        "256 MB",
        cold.max(warm) < 256.0,
    );
    let [second, tenth, last] = [held[1], held[9], held[19]];
    row(
        "Its memory after 2, 10 and 20 refreshes",
        format!("{second:.0}, {tenth:.0} and {last:.0} MB"),
        "flat",
        last < tenth * 1.05,
    );
    dashboard(&server);
    acknowledgements(&fleet, &server);
}

fn first_refresh(fleet: &Fleet, server: &Server, start: Instant) {
    let sandbox = &fleet.sandbox;
    let last = &fleet.repos[99];
    wait_for("the refresh to be under way", || {
        (server.try_metric("runs_total{kind=\"sync\"")? >= 100.0).then_some(())
    });
    last.commit("main", "Scale", [data::template("e9", "r99-0", 2)]);
    let served = timed(|| drop(wait_for("the pull request", || last.open_pulls().pop())));
    let waiting = server.metric("queue_jobs");
    settle(server);
    let took = start.elapsed();
    let calls = sandbox.calls();
    fleet.assert_healthy(server);
    let syncs = server.metric("runs_total{kind=\"sync\"");
    let refused = calls.count(|call: &Call| {
        call.action != "git challenge" && call.status.is_some_and(|status| status >= 400)
    });
    row(
        "A refresh that plans 1,000 environments, with 50 ms on every call",
        format!(
            "{took:.0?}; {} AWS calls; {refused} calls refused",
            calls.count(Service::Aws)
        ),
        "60 s; none refused",
        took.as_secs() < 60 && syncs >= 1000.0 && refused == 0,
    );
    row(
        "A push during that refresh",
        format!("its pull request in {served:.1?}, with {waiting} jobs still in line"),
        "served first",
        waiting > 500.0,
    );
    // The question about a merge queue names only a pull request, and no other repository has one.
    let others = calls.matching(|call: &Call| {
        let is_for_the_push =
            call.repository.as_deref() == Some("acme/r99") || call.is("isInMergeQueue");
        !is_for_the_push && !call.is(DISCOVERY)
    });
    let writes = others.writes().len();
    let counted = others.rate_limited().len();
    row(
        "GitHub's API, for the 990 without drift",
        format!("{writes} writes, {counted} rate-limited calls"),
        "none",
        writes + counted == 0,
    );
    fact(
        "Rate-limited calls to list the repositories at the start",
        calls.count(DISCOVERY).to_string(),
    );
}

fn dashboard(server: &Server) {
    let signed_in = server.send(
        "POST",
        "/sign-in",
        &[("content-type", "application/x-www-form-urlencoded")],
        format!("token={API_TOKEN}"),
    );
    let cookie = signed_in.header("set-cookie").split(';').next().unwrap();
    let time = |path: &str| {
        median(
            (0..15)
                .map(|_| {
                    timed(|| {
                        assert!(
                            server
                                .send("GET", path, &[("cookie", cookie)], "")
                                .text
                                .contains("r99")
                        )
                    })
                })
                .collect(),
        )
    };
    fact(
        "The dashboard with 1,000 environments",
        format!(
            "overview {:.0?}, search {:.0?}",
            time("/"),
            time("/search?q=r99-4")
        ),
    );
}

/// Real pushes' webhooks, from every repository in turn, while the workers refresh the fleet.
fn acknowledgements(fleet: &Fleet, server: &Server) {
    let webhooks = &fleet.sandbox.github.webhooks;
    webhooks.set_mode(DeliveryMode::Hold);
    for (number, repo) in fleet.repos.iter().enumerate() {
        repo.commit(
            "main",
            "Touch",
            (0..10).map(|environment| {
                (
                    format!("environments/e{environment}/notes.txt"),
                    number.to_string(),
                )
            }),
        );
    }
    let pushes: Vec<_> = webhooks
        .take_held()
        .into_iter()
        .filter(|delivery| delivery.event == "push")
        .map(|push| {
            (
                webhooks.signature(push.body.as_bytes()),
                push.body.to_string(),
            )
        })
        .collect();
    fleet.sandbox.set_latency(LATENCY);
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let url = format!("{}/webhooks/github", server.url);
    let sender = async |first: usize| {
        let mut times = Vec::new();
        for (signature, body) in pushes
            .iter()
            .cycle()
            .skip(first)
            .step_by(SENDERS)
            .take(WEBHOOKS / SENDERS)
        {
            let start = Instant::now();
            let response = http
                .post(&url)
                .header("x-github-event", "push")
                .header("x-hub-signature-256", signature)
                .body(body.clone())
                .send()
                .await
                .unwrap();
            assert_eq!(response.status(), 202);
            response.bytes().await.unwrap();
            times.push(start.elapsed());
        }
        times
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let start = Instant::now();
    let mut times = runtime
        .block_on(futures::future::join_all((0..SENDERS).map(sender)))
        .concat();
    let rate = times.len() as f64 / start.elapsed().as_secs_f64();
    assert!(
        server.metric("queue_jobs{state=\"running\"") > 0.0,
        "the workers should still be busy"
    );
    times.sort();
    let slow = times[times.len() * 99 / 100];
    let slowest = times[times.len() - 1];
    settle(server);
    let lost = fleet.repos.iter().filter(|repo| {
        let state = server.api(&format!("/environments/{}/e0", repo.id()));
        state["commit"] != repo.head("main").unwrap()
    });
    let lost = lost.count();
    row(
        "Webhooks stored and acknowledged, while the workers are busy",
        format!("{rate:.0} a second; p99 {slow:.0?}, slowest {slowest:.0?}; {lost} lost"),
        "none lost; none takes 1 s",
        lost == 0 && slowest.as_secs() < 1,
    );
}

/// Needs an empty database in ARNSYNC_BENCH_POSTGRES.
pub fn replicas() {
    let Ok(url) = std::env::var("ARNSYNC_BENCH_POSTGRES") else {
        return fact(
            "Replicas",
            "not run, since ARNSYNC_BENCH_POSTGRES is not set".to_owned(),
        );
    };
    let fleet = Fleet::new();
    let folders = [(); 3].map(|()| TempDir::new().unwrap());
    // With few workers each, waiting is the limit and not this machine's processors.
    for (count, workers) in [(1, "4"), (1, "12"), (3, "4")] {
        fleet.sandbox.set_latency(Duration::ZERO);
        let servers: Vec<Server> = folders[..count]
            .iter()
            .map(|folder| {
                fleet.start(
                    folder,
                    &[("DATABASE_URL", &url), ("ARNSYNC_WORKERS", workers)],
                )
            })
            .collect();
        settle(&servers[0]);
        fleet.sandbox.set_latency(LATENCY);
        fact(
            &format!("AWS events for the whole fleet, on PostgreSQL: {count} × {workers} workers"),
            format!("{:.0?}", timed(|| fleet.refresh(&servers[0]))),
        );
    }
}
