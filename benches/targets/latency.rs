//! One repository of 1,000 services, from a webhook to its updated pull request.

use std::time::{Duration, Instant};

use arnsync_sandbox::{Change, DeliveryMode, Phase, Repo, Sandbox, Server, Service};
use tempfile::TempDir;

use crate::floor::Floor;
use crate::{data, fact, median, row};

const ROUNDS: usize = 15;

struct Scene {
    sandbox: Sandbox,
    repo: Repo,
    server: Server,
    files: Vec<(String, String)>,
    _data: TempDir,
}

impl Scene {
    /// The cache is warm, and a pull request is open.
    fn new(more: Vec<Change>) -> Self {
        let sandbox = Sandbox::start();
        let folder = TempDir::new().unwrap();
        let files = data::services(&sandbox, 1000);
        let repo = sandbox.github.create_repo(
            "acme/gitops",
            files.iter().cloned().map(Change::from).chain(more),
        );
        repo.commit("main", "Scale", [data::template("staging", "service-0", 2)]);
        let server = Server::start(&sandbox, &mut data::arnsync(&sandbox, folder.path()));
        server.settle();
        sandbox.github.webhooks.set_mode(DeliveryMode::Hold);
        Self {
            sandbox,
            repo,
            server,
            files,
            _data: folder,
        }
    }

    /// From sending the webhook until GitHub has the new commit and the new body.
    fn time(&self, round: usize) -> Duration {
        let webhooks = &self.sandbox.github.webhooks;
        webhooks.take_held();
        self.repo.commit(
            "main",
            "Scale",
            [data::template("staging", "service-0", round)],
        );
        let (done, ended) = std::sync::mpsc::channel();
        self.sandbox
            .on_next(Phase::After, "PATCH /pulls/{pull_number}", move |_| {
                done.send(Instant::now()).unwrap()
            });
        self.sandbox.reset_calls();
        let start = Instant::now();
        webhooks.release();
        let took = ended.recv().unwrap() - start;
        // What our own push sets off is part of the work, though not of the time.
        self.server.settle();
        webhooks.release();
        self.server.settle();
        assert!(
            self.repo
                .diff(1)
                .contains(&format!("+replicaCount: {round}\n"))
        );
        took
    }
}

pub fn run() {
    let scene = Scene::new(Vec::new());
    let sandbox = &scene.sandbox;
    let server = &scene.server;
    let webhooks = &scene.sandbox.github.webhooks;
    let floor = Floor::new(
        sandbox,
        sandbox
            .github
            .create_repo("floor/gitops", scene.files.clone()),
    );
    floor.time(2);
    let (floor_times, our_times): (Vec<_>, Vec<_>) = (3..3 + ROUNDS)
        .map(|round| (floor.time(round), scene.time(round)))
        .unzip();
    let least = median(floor_times);
    let ours = median(our_times);
    let ratio = ours.div_duration_f64(least);
    row(
        "Webhook to updated pull request, 1,000 services",
        format!("{ours:.0?}: {ratio:.2} times the floor of {least:.0?}"),
        "2 times",
        ratio <= 2.0,
    );
    let stages = server.api("/runs?limit=1")["items"][0]["stages"].take();
    let stages = stages.as_array().unwrap().iter().map(|stage| {
        format!(
            "{} {}",
            stage["name"].as_str().unwrap(),
            stage["milliseconds"]
        )
    });
    fact(
        "The stages of its last sync, in ms, without the scan and the queue before it",
        stages.collect::<Vec<_>>().join(", "),
    );
    let calls = sandbox.calls().matching(Service::Aws);
    let groups = calls.count("DescribeTargetGroups");
    let vpcs = calls.count("DescribeVpcs");
    row(
        "AWS calls for that run",
        format!(
            "{}: {groups} pages of target groups, {vpcs} of VPCs",
            calls.len()
        ),
        "one for each page",
        (calls.len(), groups, vpcs) == (4, 3, 1),
    );

    webhooks.set_mode(DeliveryMode::Deliver);
    sandbox.reset_calls();
    scene.repo.commit("main", "Docs", [("README.md", "Hello")]);
    server.settle();
    let asked = sandbox.calls().count(Service::Aws);
    row(
        "A push that touches no inputs",
        format!("{asked} AWS calls"),
        "none",
        asked == 0,
    );

    burst(&scene);
}

/// Halfway through, another repository gets one push.
fn burst(scene: &Scene) {
    let server = &scene.server;
    let github = &scene.sandbox.github;
    let webhooks = &github.webhooks;
    let other = github.create_repo(
        "acme/other",
        scene.files[..2]
            .iter()
            .cloned()
            .chain([data::config([("staging", data::ACCOUNT)])]),
    );
    server.settle();
    let before = webhooks.deliveries().len();
    let runs = || server.metric("runs_total{kind=\"sync\"");
    for round in 100..1100 {
        let change = [data::template("staging", "service-0", round)];
        if round == 600 {
            other.commit("main", "Scale", change.clone());
        }
        scene.repo.commit("main", "Scale", change);
    }
    let served = other.open_pulls().len() == 1;
    webhooks.flush();
    let at_last = runs();
    server.settle();
    let acknowledged = webhooks.deliveries()[before..]
        .iter()
        .filter(|delivery| delivery.event == "push" && delivery.status == Some(202))
        .map(|delivery| delivery.payload())
        .filter(|push| push["repository"]["name"] == "gitops" && push["ref"] == "refs/heads/main")
        .count();
    assert!(scene.repo.diff(1).contains("+replicaCount: 1099\n"));
    let after = runs() - at_last;
    row(
        "A burst of 1,000 pushes",
        format!("{acknowledged} acknowledged; {after} runs after the last"),
        "all; 3 runs",
        acknowledged == 1000 && after <= 3.0,
    );
    row(
        "Another repository's push, halfway through that burst",
        format!(
            "served {} it ended",
            if served { "before" } else { "after" }
        ),
        "no starvation",
        served,
    );
}

pub fn with_unrelated_files() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise = (0..2000).map(|number| {
        Change::write(
            &format!("assets/{}/{number}.bin", number % 40),
            std::iter::repeat_with(|| random.u8(..))
                .take(100_000)
                .collect::<Vec<u8>>(),
        )
    });
    let scenes = [Scene::new(Vec::new()), Scene::new(noise.collect())];
    let (plain, heavy): (Vec<_>, Vec<_>) = (3..3 + ROUNDS)
        .map(|round| (scenes[0].time(round), scenes[1].time(round)))
        .unzip();
    let plain = median(plain);
    let heavy = median(heavy);
    let ratio = heavy.div_duration_f64(plain);
    row(
        "The same run beside 200 MB of unrelated files",
        format!("{heavy:.0?}: {ratio:.2} times {plain:.0?}"),
        "1.5 times",
        ratio <= 1.5,
    );
}
