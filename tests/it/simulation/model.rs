//! The simulated repository and accounts, and what the simulation remembers about them.

use std::collections::BTreeMap;

use arnsync_sandbox::{PullRequest, Resource, Rules};
use fastrand::Rng;

use crate::harness::*;

pub const SERVICES: usize = 3;
/// Every service's template has these lines, and may have one more lookup under either key.
pub const SECTIONS: [&str; 2] = ["stable:\n", "canary:\n"];

pub struct Simulation {
    pub world: World,
    pub random: Rng,
    pub environments: [Environment; 2],
    /// How often each of the rarer steps took place.
    pub tally: BTreeMap<&'static str, usize>,
}

pub struct Environment {
    pub name: &'static str,
    pub account: &'static str,
    /// One for each service.
    pub groups: Vec<Resource>,
    /// They never change, so the file that lists them must not either.
    pub subnets: [Resource; 2],
    /// How many lists of subnets had been read when one was last made incomplete.
    pub omitted_at: usize,
    /// The person's commit that must still be on the branch.
    pub mine: Option<String>,
    /// Pull requests from this number on were closed after the last forced run.
    pub unforced_from: u64,
    /// Declines from before this pull request were lifted by a forced run.
    pub declines_from: u64,
}

impl Environment {
    pub fn branch(&self) -> String {
        format!("arnsync/{}", self.name)
    }

    pub fn output(&self, service: usize) -> String {
        format!("environments/{}/s{service}.yaml", self.name)
    }

    pub fn template(&self, service: usize) -> String {
        self.output(service) + ".gotmpl"
    }

    pub fn subnet_list(&self) -> String {
        format!("environments/{}/subnets.yaml", self.name)
    }
}

pub fn lookup(service: usize) -> String {
    format!("{{{{ targetGroup \"s{service}\" }}}}")
}

impl Simulation {
    /// Starts a server on a repository with a merge queue and auto-merge. An even seed signs its commits.
    pub fn start(seed: u64) -> Self {
        let settings = format!(
            "{AND_PRODUCTION}{NO_BINDINGS}pullRequest: {{signCommits: {}, autoMerge: {{causes: [recreated, edited, new]}}}}\n",
            seed.is_multiple_of(2)
        );
        let stage = Stage::new(&settings)
            .set("ARNSYNC_REFRESH_EVERY", "1s")
            .set("ARNSYNC_GITHUB_TIMEOUT", "2s")
            .set("ARNSYNC_LOG", "info");
        // A long run packs months of work into less than one of GitHub's hours.
        let github = &stage.sandbox.github;
        github.configure(|settings| settings.rate_limit = 1_000_000);
        stage.repo.delete_files("main", &[WEB_TEMPLATE]);
        stage.repo.protect(
            "main",
            Rules {
                merge_queue: true,
                ..Rules::default()
            },
        );

        let places = [
            ("staging", STAGING, &stage.staging),
            ("production", PRODUCTION, &stage.production),
        ];
        let environments = places.map(|(name, account, region)| Environment {
            name,
            account,
            groups: (0..SERVICES)
                .map(|number| region.target_group(&format!("s{number}")))
                .collect(),
            subnets: ["a", "b"].map(|name| region.subnet(name).tag("tier", "private")),
            omitted_at: 0,
            mine: None,
            unforced_from: 0,
            declines_from: 0,
        });
        for environment in &environments {
            let mut ids = environment.subnets.each_ref().map(Resource::id);
            ids.sort();
            let list = format!(
                "subnets: {} # arnsync: subnets tag:tier=private\n",
                ids.join(",")
            );
            stage
                .repo
                .commit("main", "Add subnets", [(environment.subnet_list(), list)]);
        }
        Self {
            world: World {
                server: stage.start(),
                stage,
            },
            random: Rng::with_seed(seed),
            environments,
            tally: BTreeMap::new(),
        }
    }

    /// The environment's open pull request, of which there may never be two.
    pub fn open_pull(&self, environment: &Environment) -> Option<PullRequest> {
        let mut open = self.world.repo.open_pulls();
        open.retain(|pull| pull.head == environment.branch());
        assert!(open.len() <= 1, "{open:#?}");
        open.pop()
    }

    /// The person gives up their branch, which until then must hold their commit.
    pub fn hand_back(&mut self, index: usize) {
        let environment = &mut self.environments[index];
        if let Some(mine) = environment.mine.take() {
            let log = self.world.repo.log(&environment.branch());
            assert!(
                log.iter().any(|commit| commit.sha == mine),
                "a person's commit was lost"
            );
            self.world.repo.delete_branch(&environment.branch());
        }
    }
}
