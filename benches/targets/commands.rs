//! How the commands' times grow with a repository, and what `ids` costs beside a plain search.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use arnsync_sandbox::Sandbox;
use tempfile::TempDir;

use crate::{LATENCY, data, fact, in_turns, ratio_row, timed};

const ROUNDS: usize = 9;
const GLOB: &str = "charts/**/values-{environment}.yaml";

/// A person's clone, and the AWS that it points at.
struct Checkout {
    sandbox: Sandbox,
    folder: TempDir,
}

impl Checkout {
    fn new(files: impl FnOnce(&Sandbox) -> Vec<(String, String)>) -> Self {
        let sandbox = Sandbox::start();
        let folder = TempDir::new().unwrap();
        data::write(folder.path(), files(&sandbox));
        fs::create_dir(folder.path().join(".git")).unwrap();
        Self { sandbox, folder }
    }

    /// Times a command, which must end with `code` and print `expected` this many times.
    fn time(&self, arguments: &[&str], code: i32, (expected, times): (&str, usize)) -> Duration {
        let mut command = data::arnsync(&self.sandbox, self.folder.path());
        time_of(command.args(arguments), code, (expected, times))
    }
}

fn time_of(command: &mut Command, code: i32, (expected, times): (&str, usize)) -> Duration {
    let mut output = None;
    let took = timed(|| output = command.output().ok());
    let output = output.unwrap();
    let printed = String::from_utf8_lossy(&output.stdout)
        .matches(expected)
        .count();
    assert!(
        output.status.code() == Some(code) && printed == times,
        "{output:?}"
    );
    took
}

/// Environments in an account each, with a marked ARN in each of their files.
fn environments(
    sandbox: &Sandbox,
    count: usize,
    paths: impl Fn(&str) -> Vec<String>,
) -> Vec<(String, String)> {
    let names =
        Vec::from_iter((0..count).map(|number| (format!("e{number}"), data::account_id(number))));
    let mut files = Vec::new();
    for (name, account) in &names {
        let (region, _) = data::account(sandbox, account);
        for (number, path) in paths(name).into_iter().enumerate() {
            let arn = region.target_group(&format!("s{number}")).id();
            files.push((
                path,
                format!("arn: {arn} # arnsync: targetGroup s{number}\n"),
            ));
        }
    }
    files.push(data::config(
        names.iter().map(|(name, account)| (&**name, &**account)),
    ));
    files
}

fn in_folders(sandbox: &Sandbox, count: usize) -> Vec<(String, String)> {
    environments(sandbox, count, |name| vec![data::output(name, "web")])
}

pub fn scaling() {
    let growth = |work: &str, time: &dyn Fn(usize) -> Duration| {
        let [small, large] = in_turns(ROUNDS, |size, _| time(size));
        ratio_row(work, large, small, 12.0);
    };

    let sizes = [30, 300];
    let checkouts = sizes.map(|count| {
        Checkout::new(|sandbox| {
            let charts = |name: &str| {
                Vec::from_iter((0..10).map(|chart| format!("charts/c{chart}/values-{name}.yaml")))
            };
            let mut files = environments(sandbox, count, charts);
            files.last_mut().unwrap().1 += &format!("path: {GLOB}\n");
            files
        })
    });
    growth(
        &format!("`plan` with `{GLOB}`, 30 to 300 environments"),
        &|size| checkouts[size].time(&["plan"], 0, ("  10 current\n", sizes[size])),
    );

    let sizes = [800, 8_000];
    let checkouts =
        sizes.map(|count| Checkout::new(|sandbox| dead_ids_on_one_line(sandbox, count)));
    growth(
        "`check` on one line of JSON, 800 to 8,000 dead ids",
        &|size| checkouts[size].time(&["check"], 1, ("[id-dead]\n", sizes[size])),
    );

    let sizes = [100, 1_000];
    let checkouts = sizes.map(|count| Checkout::new(|sandbox| in_folders(sandbox, count)));
    growth("`plan`, 100 to 1,000 environments in folders", &|size| {
        checkouts[size].time(&["plan"], 0, ("  1 current\n", sizes[size]))
    });
    growth("`check`, the same", &|size| {
        checkouts[size].time(&["check"], 0, ("no findings", 1))
    });
}

fn dead_ids_on_one_line(sandbox: &Sandbox, count: usize) -> Vec<(String, String)> {
    let (region, _) = data::account(sandbox, data::ACCOUNT);
    let dead = (0..count).map(|number| {
        let group = region.target_group(&format!("s{number}"));
        let arn = group.id();
        group.delete();
        (format!("s{number}"), arn)
    });
    let json = dead.collect::<serde_json::Value>().to_string();
    vec![
        ("environments/staging/ids.json".to_owned(), json),
        data::config([("staging", data::ACCOUNT)]),
    ]
}

pub fn side_by_side() {
    let sizes = [1, 25];
    let checkouts = sizes.map(|count| {
        Checkout::new(|sandbox| {
            let files = in_folders(sandbox, count);
            sandbox.github.create_repo("acme/gitops", files.clone());
            sandbox.set_latency(LATENCY);
            files
        })
    });
    for name in ["plan", "check", "sync"] {
        let [one, all] = in_turns(ROUNDS, |size, _| {
            let Checkout { sandbox, folder } = &checkouts[size];
            let mut command = data::arnsync(sandbox, folder.path());
            command
                .env("GITHUB_REPOSITORY", "acme/gitops")
                .env("GITHUB_TOKEN", sandbox.github.token());
            let expected = match name {
                "check" => ("no findings", 1),
                _ => ("1 current", sizes[size]),
            };
            time_of(command.arg(name), 0, expected)
        });
        let work = format!("`{name}` over 25 environments against one, with 50 ms on every call");
        ratio_row(&work, all, one, 3.0);
    }
}

/// 10,000 manifests of about 4 kB in 20 environments. Every tenth holds three ids.
fn manifests(sandbox: &Sandbox) -> Vec<(String, String)> {
    let (region, vpc) = data::account(sandbox, data::ACCOUNT);
    let variables: String = (0..50)
        .map(|number| format!("            - name: FEATURE_FLAG_{number}\n              value: \"api-{number}.internal\"\n"))
        .collect();
    let manifest = |number: usize| {
        let name = format!("service-{number}");
        let mut text = format!(
            "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: {name}\nspec:\n  template:\n    \
             spec:\n      containers:\n        - image: registry.example.com/{name}:1.4.2\n          env:\n{variables}"
        );
        if number.is_multiple_of(10) {
            let ids = [
                region.target_group(&name).id(),
                region.security_group(&name).id(),
                vpc.clone(),
            ];
            text += &format!("          args: [{}]\n", ids.join(", "));
        }
        (data::output(&format!("e{}", number / 500), &name), text)
    };
    (0..10_000).map(manifest).collect()
}

pub fn search() {
    let Ok(version) = Command::new("rg").arg("--version").output() else {
        return fact(
            "`ids --offline`",
            "not run, since ripgrep is not on PATH".to_owned(),
        );
    };
    let version = String::from_utf8_lossy(&version.stdout);
    let ripgrep = version.lines().next().unwrap_or_default();
    let shapes = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/targets/shapes.txt");
    let checkout = Checkout::new(manifests);
    let compare = |work: &str| {
        let [theirs, ours] = in_turns(ROUNDS, |turn, _| {
            if turn == 1 {
                return checkout.time(&["ids", "--offline"], 0, ("3000 ids in 1000 files", 1));
            }
            let mut command = Command::new("rg");
            command.current_dir(&checkout.folder).args([
                "--no-config",
                "--only-matching",
                "--file",
            ]);
            time_of(command.arg(&shapes).arg("."), 0, ("\n", 3000))
        });
        ratio_row(&format!("{work}, against {ripgrep}"), ours, theirs, 3.0);
    };
    compare("`ids --offline` on 10,000 files, detecting their environments");
    let names = Vec::from_iter((0..20).map(|number| format!("e{number}")));
    let config = data::config(names.iter().map(|name| (name.as_str(), data::ACCOUNT)));
    data::write(checkout.folder.path(), [config]);
    compare("The same with an `.arnsync.yaml`");
}
