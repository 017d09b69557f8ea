//! What must hold once the faults stop.

use std::collections::BTreeSet;

use arnsync_sandbox::{Calls, PERSON, PullRequest, wait_for};
use regex::Regex;
use serde_json::json;

use super::model::{Environment, SERVICES, Simulation, lookup};
use crate::harness::*;

impl Simulation {
    /// By the timer alone, each environment must come to rest with all but what was declined. After a
    /// forced run it must have everything.
    pub fn converge(&mut self) {
        self.world.sandbox.clear_hooks();
        for index in 0..2 {
            let groups = self.environments[index].groups.iter();
            groups
                .filter(|group| !group.exists())
                .for_each(|group| drop(group.recreate()));
            self.end_pause(&self.environments[index]);
            self.hand_back(index);

            let environment = &self.environments[index];
            wait_for("convergence", || {
                let declined = self.declined_pulls(environment, environment.declines_from);
                self.is_settled(environment, &declined).then_some(())
            });
            self.assert_declines_were_respected(environment);

            let force =
                json!({"repository": REPOSITORY, "environment": environment.name, "force": true});
            // On a busy machine a call may pass its short deadline, and a forced run that fails is not kept.
            wait_for("a forced run without an error", || {
                let dispatch = self.world.server.dispatch(&force);
                dispatch["environments"][0]["result"]["error"]
                    .is_null()
                    .then_some(())
            });
            wait_for("convergence after a forced run", || {
                self.is_settled(environment, &[]).then_some(())
            });
            let open = self.open_pull(environment).map(|pull| pull.number);
            let environment = &mut self.environments[index];
            environment.unforced_from = open.unwrap_or(self.world.repo.pulls().len() as u64 + 1);
            environment.declines_from = open.unwrap_or(environment.declines_from);
            // The count of calls starts again.
            environment.omitted_at = 0;
        }
    }

    /// A paused pull request must not be on its way to a merge.
    fn end_pause(&self, environment: &Environment) {
        let open = self.open_pull(environment);
        if let Some(paused) = open.filter(|pull| pull.has_label("arnsync:pause")) {
            wait_for("the pause to take effect", || {
                let pull = self.world.repo.pull(paused.number);
                (!pull.queued && pull.auto_merge.is_none()).then_some(())
            });
            self.world.repo.unlabel(paused.number, "arnsync:pause");
        }
    }

    /// The environment's pull requests, from this number on, that a person closed.
    fn declined_pulls(&self, environment: &Environment, from: u64) -> Vec<PullRequest> {
        let mut pulls = self.world.repo.pulls();
        pulls.retain(|pull| {
            pull.head == environment.branch()
                && pull.number >= from
                && !pull.merged
                && pull.closed_by.as_deref() == Some(PERSON)
        });
        pulls
    }

    /// Whether each output, with the open pull request, is right, or wrong only as `declined` excuses.
    fn is_settled(&self, environment: &Environment, declined: &[PullRequest]) -> bool {
        let repo = &self.world.repo;
        let open = self.open_pull(environment);
        if open.is_none() && declined.is_empty() && repo.head(&environment.branch()).is_some() {
            return false;
        }
        let arn = arn_pattern();
        (0..SERVICES).all(|service| {
            let path = environment.output(service);
            let id = environment.groups[service].id();
            let template = repo.file("main", &environment.template(service));
            let wanted = template.map(|text| text.replace(&lookup(service), "ARN"));
            let changing = open
                .as_ref()
                .filter(|pull| repo.changed_files(pull.number).contains(&path));
            let text = repo.file(changing.map_or("main", |pull| &pull.head_sha), &path);
            let text = text.map(|text| text.split_once('\n').unwrap().1.to_owned());

            let has_right_ids = text
                .iter()
                .flat_map(|text| arn.find_iter(text))
                .all(|found| found.as_str() == id);
            let has_right_lines =
                text.map(|text| arn.replace_all(&text, "ARN").into_owned()) == wanted;
            let names = |pull: &PullRequest, word: &str| {
                pull.body.contains(word) || repo.diff(pull.number).contains(word)
            };
            let was_declined = |word: &str| declined.iter().any(|pull| names(pull, word));
            (has_right_ids || wanted.is_none() || was_declined(&id))
                && (has_right_lines || was_declined(&path))
        })
    }

    /// No pull request brings an id that a person declined before it, unless it says so.
    fn assert_declines_were_respected(&self, environment: &Environment) {
        let new_ids = |pull: &PullRequest| -> BTreeSet<String> {
            let cells = pull
                .body
                .lines()
                .filter_map(|row| row.strip_prefix("| `targetGroup")?.split('|').nth(2));
            cells.map(|cell| cell.trim().to_owned()).collect()
        };
        let pulls = self.world.repo.pulls();
        for declined in self.declined_pulls(environment, environment.unforced_from) {
            // The server may have closed it at the same moment.
            if declined.body.contains("arnsync closed this") {
                continue;
            }
            for later in pulls.iter().filter(|pull| pull.number > declined.number) {
                assert!(
                    new_ids(later).is_disjoint(&new_ids(&declined))
                        || later.body.contains("Declined before"),
                    "a declined id came back:\n{}\n\n{}",
                    declined.body,
                    later.body
                );
            }
        }
    }

    /// Every commit that the server put on a branch has only ids that AWS gave, and all of the subnets.
    pub fn audit(&self, calls: &Calls) {
        let repo = &self.world.repo;
        let pushes = calls.matching("git push");
        let pushed = pushes
            .iter()
            .filter_map(|call| Some(call.request.split(' ').nth(1)?.to_owned()));
        let updates = calls.matching("updateRefs");
        let signed = updates.iter().filter_map(|call| {
            let request = call.request_json();
            Some(
                request["variables"]["input"]["refUpdates"][0]["afterOid"]
                    .as_str()?
                    .to_owned(),
            )
        });
        let commits: BTreeSet<String> = pushed
            .chain(signed)
            .filter(|commit| repo.head(commit).is_some())
            .collect();
        assert!(
            !commits.is_empty(),
            "the audit found no commit of the server's"
        );

        let issued = self.world.sandbox.aws.issued_ids();
        let arn = arn_pattern();
        let mut audited = 0;
        for commit in &commits {
            for environment in &self.environments {
                let outputs = (0..SERVICES)
                    .filter_map(|service| repo.file(commit, &environment.output(service)));
                for id in arn
                    .find_iter(&outputs.collect::<String>())
                    .map(|found| found.as_str())
                {
                    assert!(
                        issued.contains(id) && id.contains(environment.account),
                        "{commit} holds {id}"
                    );
                    audited += 1;
                }
                let list = repo.file(commit, &environment.subnet_list()).unwrap();
                assert_has(
                    &list,
                    &[&environment.subnets[0].id(), &environment.subnets[1].id()],
                );
            }
        }
        assert!(audited > 0, "the audit found no id in {commits:?}");
    }
}

fn arn_pattern() -> Regex {
    Regex::new(r"arn:aws:\S+").unwrap()
}
