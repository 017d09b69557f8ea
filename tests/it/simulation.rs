//! Random work by people and Terraform, with faults at every outside call. The seed fixes what is done;
//! how it interleaves with the server's runs is left to the machine.
//!
//! `ARNSYNC_SIMULATION=SEED:STEPS` runs another or a longer one.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use arnsync_sandbox::{
    Call, DeliveryMode, Fault, MergeMethod, Phase, PullRequest, Resource, Service, wait_for,
};
use fastrand::Rng;
use serde_json::json;

use crate::harness::*;

const ENVIRONMENTS: [&str; 2] = ["staging", "production"];
const SERVICES: usize = 3;
const FAULTS: [Fault; 7] = [
    Fault::Status(500),
    Fault::Status(502),
    Fault::Drop,
    Fault::LostReply,
    Fault::LostReply,
    Fault::ExpiredToken,
    Fault::AccessDenied,
];

struct Simulation {
    world: World,
    random: Rng,
    /// By environment, then by service.
    groups: [Vec<Resource>; 2],
    /// For each branch, the person's commit that must still be on it.
    mine: [Option<String>; 2],
}

#[test]
fn every_environment_converges_and_nothing_is_lost() {
    let chosen = std::env::var("ARNSYNC_SIMULATION").unwrap_or("1:250".into());
    let (seed, steps): (u64, usize) = chosen
        .split_once(':')
        .map(|(seed, steps)| (seed.parse().unwrap(), steps.parse().unwrap()))
        .unwrap();
    let settings = format!(
        "{AND_PRODUCTION}pullRequest: {{signCommits: {}}}\n",
        seed % 2 == 0
    );
    let stage = Stage::new(&settings)
        .set("ARNSYNC_REFRESH_EVERY", "1s")
        .set("ARNSYNC_LOG", "info");
    // A long run packs months of work into less than one of GitHub's hours.
    let github = &stage.sandbox.github;
    github.configure(|settings| settings.rate_limit = 1_000_000);
    stage.repo.delete_files("main", &[WEB_TEMPLATE]);
    let groups = [&stage.staging, &stage.production].map(|region| {
        (0..SERVICES)
            .map(|number| region.target_group(&format!("s{number}")))
            .collect()
    });
    let mut simulation = Simulation {
        world: World {
            server: stage.start(),
            stage,
        },
        random: Rng::with_seed(seed),
        groups,
        mine: [None, None],
    };

    let mut calls = 0;
    let mut faults = 0;
    for done in (0..steps).step_by(250) {
        simulation.start_faults();
        (done..steps.min(done + 250)).for_each(|_| simulation.step());
        simulation.converge();
        let made = simulation.world.sandbox.reset_calls();
        calls += made.len();
        faults += made.count(|call: &Call| call.fault.is_some());
        simulation.audit(&made);
    }
    let pulls = simulation.world.repo.pulls().len();
    println!(
        "seed {seed}: {steps} steps, {calls} outside calls, {faults} faults, {pulls} pull requests"
    );
    assert!(faults > 0 && pulls > 2, "the simulation did too little");
}

fn branch(environment: usize) -> String {
    format!("arnsync/{}", ENVIRONMENTS[environment])
}

fn output(environment: usize, service: usize) -> String {
    format!("environments/{}/s{service}.yaml", ENVIRONMENTS[environment])
}

impl Simulation {
    fn start_faults(&mut self) {
        let random = Arc::new(Mutex::new(self.random.fork()));
        self.world.sandbox.hook(move |_, phase| {
            let mut random = random.lock().unwrap();
            (phase == Phase::Before && random.u8(..25) == 0)
                .then(|| FAULTS[random.usize(..FAULTS.len())])
        });
    }

    fn open(&self, environment: usize) -> Option<PullRequest> {
        let mut open: Vec<_> = self
            .world
            .repo
            .open_pulls()
            .into_iter()
            .filter(|pull| pull.head == branch(environment))
            .collect();
        assert!(open.len() <= 1, "{open:#?}");
        open.pop()
    }

    fn step(&mut self) {
        let environment = self.random.usize(..2);
        let service = self.random.usize(..SERVICES);
        let repo = self.world.repo.clone();
        let group = &self.groups[environment][service];
        let open = self.open(environment);
        let source = output(environment, service) + ".gotmpl";
        let stamp = self.random.u32(..);
        match (self.random.u8(..100), open) {
            (0..20, _) => drop(repo.commit(
                "main",
                "Edit",
                [(
                    source,
                    format!("{}stamp: {stamp}\n", template(&format!("s{service}"))),
                )],
            )),
            (20..23, _) if repo.file("main", &source).is_some() => {
                drop(repo.delete_files("main", &[&source]))
            }
            (23..30, _) => {
                drop(repo.commit("main", "Unrelated", [("README.md", stamp.to_string())]))
            }
            (30..48, _) => drop(group.recreate()),
            (48..51, _) => group.delete(),
            (51..54, Some(_)) => {
                self.mine[environment] = Some(repo.commit(
                    &branch(environment),
                    "Mine",
                    [(format!("notes/{stamp}.txt"), "mine")],
                ))
            }
            (54..58, Some(pull)) => repo.close(pull.number),
            (58..72, Some(pull)) if repo.try_merge(pull.number, MergeMethod::Merge).is_some() => {
                let kept = self.mine[environment]
                    .take()
                    .map(|mine| repo.log("main").iter().any(|commit| commit.sha == mine));
                assert_ne!(kept, Some(false), "a person's commit was lost");
            }
            (72..76, Some(pull)) => drop(repo.update_branch(pull.number)),
            (76..82, None) => self.hand_back(environment),
            (82..90, _) => self.world.sandbox.github.webhooks.set_mode(
                [
                    DeliveryMode::Deliver,
                    DeliveryMode::Deliver,
                    DeliveryMode::Duplicate,
                    DeliveryMode::Drop,
                ][self.random.usize(..4)],
            ),
            (90, _) => self.world.restart(),
            (91..96, _) => drop(self.world.server.call(
                arnsync_sandbox::API_TOKEN,
                "/api/v1/dispatch",
                &json!({"repository": REPOSITORY}),
            )),
            _ => {}
        }
        // Some steps land in the middle of a run, and others let the server catch up first.
        let pause = Duration::from_millis(if self.random.bool() {
            self.random.u64(..60)
        } else {
            600
        });
        let start = Instant::now();
        wait_for("the pause", || {
            let idle = self.world.sandbox.github.webhooks.is_idle()
                && self.world.server.metric("queue_jobs") == 0.0;
            (idle || start.elapsed() >= pause).then_some(())
        });
    }

    /// The person gives up their branch, which until then must hold their commit.
    fn hand_back(&mut self, environment: usize) {
        if let Some(mine) = self.mine[environment].take() {
            assert!(
                self.world
                    .repo
                    .log(&branch(environment))
                    .iter()
                    .any(|commit| commit.sha == mine),
                "a person's commit was lost"
            );
            self.world.repo.delete_branch(&branch(environment));
        }
    }

    /// With no more faults, and by the timer alone, each environment must come to rest in the right state.
    fn converge(&mut self) {
        self.world.sandbox.clear_hooks();
        self.groups
            .iter()
            .flatten()
            .filter(|group| !group.exists())
            .for_each(|group| drop(group.recreate()));
        for environment in 0..2 {
            self.hand_back(environment);
            wait_for("convergence", || self.is_settled(environment).then_some(()));
        }
    }

    fn is_settled(&self, environment: usize) -> bool {
        let repo = &self.world.repo;
        let right = |revision: &str| {
            (0..SERVICES).all(|service| {
                let path = output(environment, service);
                let wanted = repo.file("main", &format!("{path}.gotmpl")).map(|source| {
                    source.replace(
                        &format!("{{{{ targetGroup \"s{service}\" }}}}"),
                        &self.groups[environment][service].id(),
                    )
                });
                let changed = revision == "main"
                    || self
                        .open(environment)
                        .is_some_and(|pull| repo.changed_files(pull.number).contains(&path));
                let text = repo.file(if changed { revision } else { "main" }, &path);
                text.map(|text| text.split_once('\n').unwrap().1.to_owned()) == wanted
            })
        };
        let last = repo
            .pulls()
            .into_iter()
            .rfind(|pull| pull.head == branch(environment));
        let state = self.world.server.api(&format!(
            "/environments?environment={}",
            ENVIRONMENTS[environment]
        ));
        match last {
            Some(pull) if pull.open => right(&pull.head),
            Some(pull) if !pull.merged && state["items"][0]["action"] == "stayedQuiet" => {
                pull.closed_by.as_deref() == Some(arnsync_sandbox::PERSON)
            }
            _ => right("main") && repo.head(&branch(environment)).is_none(),
        }
    }

    /// Every id in every commit that the server ever put on a branch came from AWS.
    fn audit(&self, calls: &arnsync_sandbox::Calls) {
        let issued = self.world.sandbox.aws.issued_ids();
        let pushed = calls
            .matching("git push")
            .iter()
            .filter_map(|call| Some(call.request.split(' ').nth(1)?.to_owned()))
            .collect::<Vec<_>>();
        let signed = calls
            .matching(Service::GitHub)
            .iter()
            .filter_map(|call| {
                Some(
                    call.request_json()["variables"]["input"]["refUpdates"][0]["afterOid"]
                        .as_str()?
                        .to_owned(),
                )
            })
            .collect::<Vec<_>>();
        let commits: BTreeSet<String> = pushed
            .into_iter()
            .chain(signed)
            .filter(|commit| self.world.repo.head(commit).is_some())
            .collect();
        assert!(
            !commits.is_empty(),
            "the audit found no commit of the server's"
        );
        let mut audited = 0;
        for commit in &commits {
            for environment in 0..2 {
                for text in (0..SERVICES).filter_map(|service| {
                    self.world.repo.file(commit, &output(environment, service))
                }) {
                    let id = text.lines().nth(1).unwrap().trim_start_matches("arn: ");
                    assert!(
                        issued.contains(id) && id.contains([STAGING, PRODUCTION][environment]),
                        "{commit} holds {id}"
                    );
                    audited += 1;
                }
            }
        }
        assert!(audited > 0, "the audit found no id in {commits:?}");
    }
}
