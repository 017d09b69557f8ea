//! What people, Terraform and the network do at random.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use arnsync_sandbox::{
    API_TOKEN, Call, DeliveryMode, Fault, MergeMethod, Phase, PullRequest, Service, wait_for,
};
use serde_json::json;

use super::model::{SECTIONS, SERVICES, Simulation, lookup};
use crate::harness::*;

const QUICK_FAULTS: [Fault; 7] = [
    Fault::Status(500),
    Fault::Status(502),
    Fault::Drop,
    Fault::LostReply,
    Fault::LostReply,
    Fault::ExpiredToken,
    Fault::AccessDenied,
];
const DELIVERY_MODES: [DeliveryMode; 4] = [
    DeliveryMode::Deliver,
    DeliveryMode::Deliver,
    DeliveryMode::Duplicate,
    DeliveryMode::Drop,
];

impl Simulation {
    /// Fails one call in 25. A few others get no answer, or one that trickles, until their deadline.
    pub fn start_faults(&mut self) {
        let random = Arc::new(Mutex::new(self.random.fork()));
        self.world.sandbox.hook(move |call, phase| {
            let mut random = random.lock().unwrap();
            match random.u16(..5000) {
                _ if phase == Phase::After => None,
                0..200 => random.choice(QUICK_FAULTS),
                200 => Some(Fault::Hang),
                // AWS's deadline is long, and cannot be set.
                201..207 if call.service != Service::Aws => {
                    random.choice([Fault::Hang, Fault::Trickle])
                }
                _ => None,
            }
        });
    }

    pub fn step(&mut self) {
        let index = self.random.usize(..2);
        let service = self.random.usize(..SERVICES);
        let stamp = self.random.u32(..);
        let repo = self.world.repo.clone();
        let environment = &self.environments[index];
        let group = environment.groups[service].clone();
        let template = environment.template(service);
        match (self.random.u8(..120), self.open_pull(environment)) {
            (0..16, _) => {
                let [stable, canary] = SECTIONS;
                let text = format!(
                    "arn: {}\n{stable}  a: 1\n  b: 2\n{canary}  c: 3\n  d: 4\nstamp: {stamp}\n",
                    lookup(service)
                );
                repo.commit("main", "Edit", [(template, text)]);
            }
            (16..19, _) if repo.file("main", &template).is_some() => {
                repo.delete_files("main", &[&template]);
            }
            (19..24, _) => {
                drop(repo.commit("main", "Unrelated", [("README.md", stamp.to_string())]))
            }
            (24..34, _) => self.move_line_in_base(index, service),
            (34..50, _) => drop(group.recreate()),
            (50..53, _) => group.delete(),
            (53..55, _) => group.omit_from("DescribeTargetGroups", 1),
            (55..59, _) => self.omit_subnet(index),
            (59..61, Some(_)) => self.commit_notes(index),
            (61..66, Some(pull)) => self.move_line_on_branch(index, &pull),
            (66..70, Some(pull)) => {
                repo.close(pull.number);
                self.count("declines");
            }
            (70..86, Some(pull)) => self.merge(index, &pull),
            (86..90, Some(pull)) => drop(repo.update_branch(pull.number)),
            (90..96, None) => self.hand_back(index),
            (90..94, Some(pull)) if pull.queued => {
                if self.random.bool() {
                    repo.dequeue(pull.number)
                } else {
                    repo.fail_in_queue(pull.number)
                }
                self.count("removals from the queue");
            }
            (96..100, Some(pull)) if pull.has_label("arnsync:pause") => {
                repo.unlabel(pull.number, "arnsync:pause")
            }
            (96..98, Some(pull)) => repo.label(pull.number, "arnsync:pause"),
            (100..108, _) => {
                let mode = self.random.choice(DELIVERY_MODES).unwrap();
                self.world.sandbox.github.webhooks.set_mode(mode);
            }
            (108, _) => self.world.restart(),
            (109..114, _) => {
                let request = json!({"repository": REPOSITORY});
                self.world
                    .server
                    .call(API_TOKEN, "/api/v1/dispatch", &request);
            }
            _ => {}
        }
        self.pause();
    }

    /// Some steps land in the middle of a run, and others let the server catch up first.
    fn pause(&mut self) {
        let milliseconds = if self.random.bool() {
            self.random.u64(..60)
        } else {
            600
        };
        let start = Instant::now();
        wait_for("the pause", || {
            let is_idle = self.world.sandbox.github.webhooks.is_idle()
                && self.world.server.metric("queue_jobs") == 0.0;
            (is_idle || start.elapsed() >= Duration::from_millis(milliseconds)).then_some(())
        });
    }

    fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    /// Adds a second lookup to a template, or moves it to the other key.
    fn move_line_in_base(&mut self, index: usize, service: usize) {
        let path = self.environments[index].template(service);
        let Some(text) = self.world.repo.file("main", &path) else {
            return;
        };
        let line = format!("  also: {}\n", lookup(service));
        self.world
            .repo
            .commit("main", "Move a lookup", [(path, moved(&text, &line))]);
        self.count("lines moved in the base");
    }

    /// A person moves a line that the pull request adds, and changes nothing else.
    fn move_line_on_branch(&mut self, index: usize, pull: &PullRequest) {
        let repo = self.world.repo.clone();
        let environment = &self.environments[index];
        let added_line = (0..SERVICES).find_map(|service| {
            let path = environment.output(service);
            repo.file("main", &path)
                .filter(|text| !text.contains("also"))?;
            let text = repo.file(&pull.head_sha, &path)?;
            let line = text
                .split_inclusive('\n')
                .find(|line| line.contains("also"))?;
            Some((path, moved(&text, line)))
        });
        let Some(change) = added_line.filter(|_| environment.mine.is_none()) else {
            return;
        };
        let mine = repo.commit(&pull.head, "Move a line", [change]);
        if repo.log(&mine)[0].parents == [pull.head_sha.clone()] {
            self.environments[index].mine = Some(mine);
            self.count("lines moved on the branch");
        } else {
            // The server pushed in between, so that commit may have changed nothing.
            self.commit_notes(index);
        }
    }

    fn commit_notes(&mut self, index: usize) {
        let environment = &mut self.environments[index];
        let notes = [(format!("notes/{}.txt", self.random.u32(..)), "mine")];
        environment.mine = Some(self.world.repo.commit(&environment.branch(), "Mine", notes));
    }

    fn merge(&mut self, index: usize, pull: &PullRequest) {
        let repo = self.world.repo.clone();
        if repo.try_merge(pull.number, MergeMethod::Merge).is_none() {
            return;
        }
        if let Some(mine) = self.environments[index].mine.take() {
            let is_kept = repo.log("main").iter().any(|commit| commit.sha == mine);
            assert!(is_kept, "a person's commit was lost");
        }
        if pull.queued {
            self.count("merges from the queue");
        }
    }

    /// Leaves a subnet out of one list. Two such lists in a row would rightly be believed.
    fn omit_subnet(&mut self, index: usize) {
        let environment = &mut self.environments[index];
        let account = environment.account;
        let lists = self.world.sandbox.calls().count(move |call: &Call| {
            call.is("DescribeSubnets")
                && call.status == Some(200)
                && call.account.as_deref() == Some(account)
        });
        if lists >= environment.omitted_at + 4 {
            environment.omitted_at = lists;
            environment.subnets[self.random.usize(..2)].omit_from("DescribeSubnets", 1);
            self.count("incomplete lists of subnets");
        }
    }
}

/// Puts `line` under the first key, or under the second if it is under the first already.
fn moved(text: &str, line: &str) -> String {
    let is_under_first = text.contains(&format!("{}{line}", SECTIONS[0]));
    let section = SECTIONS[usize::from(is_under_first)];
    text.replace(line, "")
        .replace(section, &format!("{section}{line}"))
}
