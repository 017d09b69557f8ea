//! `render --inventory` against the workflow that it replaces.

use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use arnsync_sandbox::Sandbox;
use serde_json::Value;
use tempfile::TempDir;

use crate::{children, data, fact, median, memory, row, timed};

struct Checkout {
    sandbox: Sandbox,
    folder: TempDir,
    services: usize,
}

pub fn run() {
    let [small, large] = [1_000, 10_000].map(Checkout::new);
    let (name, baseline) = baseline(&small);
    let rounds: Vec<[Duration; 2]> = (2..17)
        .map(|round| [small.time(round), large.time(round)])
        .collect();
    let [one, ten] = [0, 1].map(|size| median(rounds.iter().map(|times| times[size]).collect()));
    let speedup = baseline.div_duration_f64(one);
    let growth = ten.div_duration_f64(one);
    let peak = large.peak_memory();
    fact(
        &format!("The baseline, 1,000 services: {name}"),
        format!("{baseline:.1?}"),
    );
    row(
        "`render --inventory`, 1,000 services with 2 lookups each, one changed",
        format!("{one:.0?}: {speedup:.0} times as fast"),
        "100 times",
        speedup >= 100.0,
    );
    row(
        "The same at 10,000 services",
        format!("{ten:.0?}: {growth:.1} times as long; {peak:.0} MB"),
        "12 times; 200 MB",
        growth <= 12.0 && peak < 200.0,
    );
}

impl Checkout {
    fn new(services: usize) -> Self {
        let checkout = Self {
            sandbox: Sandbox::start(),
            folder: TempDir::new().unwrap(),
            services,
        };
        data::services(&checkout.sandbox, services)
            .into_iter()
            .for_each(|file| checkout.write(file));
        let inventory = data::arnsync(&checkout.sandbox, checkout.folder.path())
            .arg("inventory")
            .output()
            .unwrap();
        assert!(inventory.status.success(), "{inventory:?}");
        checkout.write((
            "inventory.json".to_owned(),
            String::from_utf8(inventory.stdout).unwrap(),
        ));
        checkout
    }

    fn write(&self, file: (String, String)) {
        data::write(self.folder.path(), [file]);
    }

    /// Changes one template, and gives the command that renders it.
    fn change(&self, replicas: usize) -> Command {
        self.write(data::template("staging", "service-0", replicas));
        let mut command = data::arnsync(&self.sandbox, self.folder.path());
        command
            .args(["render", "--inventory", "inventory.json"])
            .stdout(Stdio::piped());
        command
    }

    fn assert_rendered(&self, output: &Output) {
        let summary = format!("  1 changed, {} current\n", self.services - 1);
        let said = String::from_utf8_lossy(&output.stdout);
        assert!(
            output.status.success() && said.contains(&summary),
            "{output:?}"
        );
    }

    fn time(&self, replicas: usize) -> Duration {
        let mut command = self.change(replicas);
        timed(|| self.assert_rendered(&command.output().unwrap()))
    }

    /// The sum of its own peak and those of the children that run at one time.
    fn peak_memory(&self) -> f64 {
        let mut process = self.change(100).spawn().unwrap();
        let mut own = 0f64;
        let mut others = 0f64;
        while process.try_wait().unwrap().is_none() {
            own = own.max(memory(process.id(), "VmHWM"));
            // Until it has replaced itself, a child shows its parent's memory.
            let rendering = children(process.id()).into_iter().filter(|child| {
                fs::read(format!("/proc/{child}/cmdline"))
                    .is_ok_and(|line| !line.ends_with(b"inventory.json\0"))
            });
            others = others.max(rendering.map(|child| memory(child, "VmHWM")).sum());
        }
        self.assert_rendered(&process.wait_with_output().unwrap());
        own + others
    }
}

/// The workflow's plugins are shell scripts that query maps from name to id.
fn baseline(checkout: &Checkout) -> (String, Duration) {
    let version = |program: &str| {
        Some(
            String::from_utf8(Command::new(program).arg("--version").output().ok()?.stdout)
                .ok()?
                .trim()
                .to_owned(),
        )
    };
    let jq = version("jq").expect("the baseline needs jq");
    assert!(
        !["jq-1.5", "jq-1.6"].iter().any(|old| jq.starts_with(old)),
        "{jq} starts so slowly that it would flatter arnsync; use 1.7 or later"
    );
    let account = checkout.sandbox.aws.region(data::ACCOUNT, data::REGION);
    let folder = TempDir::new().unwrap();
    let names: Vec<String> = (0..1000)
        .map(|number| format!("service-{number}"))
        .collect();
    let groups: Value = names
        .iter()
        .map(|name| (name.clone(), account.target_group(name).id()))
        .collect();
    let vpcs: Value = [("main", account.get(arnsync_sandbox::Kind::Vpc, "main").id())]
        .into_iter()
        .collect();
    for (plugin, map) in [("targetGroup", groups), ("vpc", vpcs)] {
        let script = folder.path().join(format!("{plugin}.sh"));
        fs::write(
            folder.path().join(format!("{plugin}.json")),
            map.to_string(),
        )
        .unwrap();
        fs::write(
            &script,
            format!("#!/usr/bin/env bash\njq -r --arg name \"$1\" '.[$name]' {plugin}.json\n"),
        )
        .unwrap();
        fs::set_permissions(script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }
    let run = |program: &str, arguments: &[&str]| {
        assert!(
            Command::new(program)
                .args(arguments)
                .current_dir(folder.path())
                .output()
                .unwrap()
                .status
                .success()
        )
    };
    let three = |work: &dyn Fn()| median((0..3).map(|_| timed(work)).collect());
    let Some(gomplate) = version("gomplate") else {
        let lookups = || {
            names.iter().for_each(|name| {
                [("targetGroup.sh", name.as_str()), ("vpc.sh", "main")]
                    .into_iter()
                    .for_each(|(script, name)| run("bash", &[script, name]))
            })
        };
        return (
            format!(
                "a stand-in that starts one bash and {jq} for each lookup, and renders nothing"
            ),
            three(&lookups),
        );
    };
    fs::write(
        folder.path().join(".gomplate.yaml"),
        "plugins:\n  targetGroup: ./targetGroup.sh\n  vpc: ./vpc.sh\n",
    )
    .unwrap();
    let input = Path::join(checkout.folder.path(), "environments")
        .display()
        .to_string();
    (
        format!("{gomplate} with {jq}"),
        three(&|| {
            run(
                "gomplate",
                &[
                    "--input-dir",
                    &input,
                    "--include",
                    "**/*.gotmpl",
                    "--output-dir",
                    "out",
                ],
            )
        }),
    )
}
