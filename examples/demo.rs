//! The whole story on loopback, with no accounts: `cargo run --example demo`.
//! With `-- --keep` it adds a small fleet and stays up, so that the dashboard can be explored.

use std::process::{Command, ExitCode};

use anstream::println;
use anstyle::{AnsiColor, Style};
use arnsync_sandbox::{API_TOKEN, PullRequest, Repo, Sandbox, Server, wait_for};
use serde_json::json;

const REGION: &str = "eu-central-1";
const ACCOUNTS: [(&str, &str); 2] = [("staging", "111111111111"), ("production", "222222222222")];
const CONFIG: &str = include_str!("../config/arnsync.minimal.yaml");
const PASTED: &str = "environments/staging/worker.json";
const BINDING: &str = r#"apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata:
  name: web-{{ targetGroup "web" "field=hash" }}
spec:
  targetGroupARN: {{ targetGroup "web" }}
  targetType: ip
  serviceRef: { name: web, port: 80 }
"#;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.first().map(String::as_str) {
        None => demo(false),
        Some("--keep") => demo(true),
        Some("-h" | "--help") => println!("Usage: cargo run --example demo [-- --keep]"),
        // The demo starts this same executable as the server, so that there is nothing else to build.
        Some(_) => return arnsync::main(),
    }
    ExitCode::SUCCESS
}

fn demo(keep: bool) {
    let sandbox = Sandbox::start();
    let data = tempfile::tempdir().expect("a temporary folder");
    let [web, _] = ACCOUNTS.map(|(_, account)| {
        sandbox
            .aws
            .role(&format!("arn:aws:iam::{account}:role/arnsync"));
        sandbox.aws.region(account, REGION).target_group("web")
    });
    let repo = sandbox
        .github
        .create_repo("acme/gitops", [(".arnsync.yaml", CONFIG)]);

    step("Start the real server, with stand-ins for GitHub and AWS on this machine");
    let mut command = Command::new(std::env::current_exe().expect("this executable"));
    let server = Server::start(
        &sandbox,
        command.env_clear().envs(sandbox.server_env(data.path())),
    );
    server.settle();
    println!(
        "arnsync listens on {}, and looks after {}.",
        server.url,
        repo.name()
    );

    step("Push a template that names a target group");
    println!("environments/staging/web.yaml.gotmpl:\n\n{BINDING}");
    repo.commit(
        "main",
        "Bind web",
        [("environments/staging/web.yaml.gotmpl", BINDING)],
    );
    let first = next_pull(&server, &repo);
    show(&repo, &first);

    step("Merge it");
    repo.merge(first.number);
    server.settle();
    println!(
        "staging: {}",
        server.api("/environments?environment=staging")["items"][0]["summary"]
            .as_str()
            .unwrap_or_default()
    );

    step("Terraform recreates the target group, and its pipeline dispatches a run");
    println!("gone: {}\n new: {}", web.id(), web.recreate());
    server.dispatch(&json!({"repository": repo.name()}));
    let repair = next_pull(&server, &repo);
    assert!(
        repo.diff(repair.number).contains(&web.id()),
        "the repair should hold the new ARN"
    );
    show(&repo, &repair);

    step("Merge that. Then someone pastes an ARN into JSON, with no marker and no template");
    repo.merge(repair.number);
    let worker = sandbox
        .aws
        .region(ACCOUNTS[0].1, REGION)
        .target_group("worker");
    let service = format!("{:#}\n", json!({"targetGroupArn": worker.id()}));
    println!("{PASTED}:\n\n{service}");
    repo.commit("main", "Add the worker", [(PASTED, service)]);
    server.settle();

    step("That target group is recreated too. arnsync was watching the pasted id");
    println!("gone: {}\n new: {}", worker.id(), worker.recreate());
    server.dispatch(&json!({"repository": repo.name()}));
    server.settle();
    let staging = &server.api("/environments?environment=staging")["items"][0];
    println!(
        "staging: {}",
        staging["summary"].as_str().unwrap_or_default()
    );

    step("With `pasted: repair` in .arnsync.yaml, it proposes the successor");
    repo.commit(
        "main",
        "Repair pasted ids",
        [(".arnsync.yaml", format!("{CONFIG}pasted: repair\n"))],
    );
    server.settle();
    let healed = next_pull(&server, &repo);
    assert!(
        repo.diff(healed.number).contains(&worker.id()),
        "the repair should hold the new ARN"
    );
    show(&repo, &healed);

    step("Another run has nothing new to say");
    sandbox.reset_calls();
    server.dispatch(&json!({"repository": repo.name()}));
    println!("Writes to GitHub: {}", sandbox.calls().writes().len());

    if !keep {
        return println!("\nTo explore the dashboard: cargo run --example demo -- --keep");
    }
    add_fleet(&sandbox, &server);
    step("Explore");
    println!("Open {} and sign in with: {API_TOKEN}", server.url);
    let remote = repo.clone_url().replace(
        "://",
        &format!("://x-access-token:{}@", sandbox.github.token()),
    );
    println!(
        "\nTo push changes of your own:\n  git clone {remote}\n\nTo run commands in that clone:"
    );
    let ours = [
        ("ARNSYNC_SERVER", server.url.clone()),
        ("ARNSYNC_API_TOKEN", API_TOKEN.to_owned()),
    ];
    for (name, value) in sandbox.aws.env().into_iter().chain(ours) {
        println!("  export {name}={value}");
    }
    println!("\nCtrl-C ends the demo.");
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("a runtime");
    runtime.block_on(tokio::signal::ctrl_c()).expect("a signal");
}

/// Repositories with an environment in each state that the dashboard knows.
fn add_fleet(sandbox: &Sandbox, server: &Server) {
    let regions = ACCOUNTS.map(|(_, account)| sandbox.aws.region(account, REGION));
    for region in &regions {
        region.vpc("main");
        region.certificate("shop.example.com");
    }
    let source = |environment: &str, service: &str| {
        format!("environments/{environment}/{service}/values.yaml.gotmpl")
    };
    let values = |service: &str| {
        format!(
            "targetGroupARN: {{{{ targetGroup \"{service}\" }}}}\nvpcID: {{{{ vpc \"main\" \
             }}}}\ncertificateARN: {{{{ certificate \"shop.example.com\" }}}}\n"
        )
    };
    let teams = [
        ("payments", ["checkout", "ledger"]),
        ("search", ["indexer", "query"]),
        ("identity", ["login", "profile"]),
        ("media", ["upload", "thumbnails"]),
    ];
    let repos = teams.map(|(team, services)| {
        let mut files = vec![(".arnsync.yaml".to_owned(), CONFIG.to_owned())];
        for ((environment, _), region) in ACCOUNTS.iter().zip(&regions) {
            for service in services {
                region.target_group(service);
                files.push((source(environment, service), values(service)));
            }
        }
        sandbox.github.create_repo(&format!("acme/{team}"), files)
    });
    server.settle();
    for repo in &repos {
        repo.open_pulls()
            .iter()
            .for_each(|pull| drop(repo.merge(pull.number)));
    }
    server.settle();

    let [payments, search, identity, _] = &repos;
    regions[1].target_group("checkout").recreate();
    regions[0].target_group("refunds");
    payments.commit(
        "main",
        "Add refunds",
        [(source("staging", "refunds"), values("refunds"))],
    );
    search.commit(
        "main",
        "Add a typo",
        [(source("staging", "suggest"), values("qeury"))],
    );
    identity.commit(
        "main",
        "Break a template",
        [(
            source("staging", "login"),
            values("login").replace("vpc ", "vcp "),
        )],
    );
    let hold =
        "hold: [{files: environments/production/profile, reason: moving to the new cluster}]\n";
    identity.commit(
        "main",
        "Hold profile",
        [
            (".arnsync.yaml".to_owned(), format!("{CONFIG}{hold}")),
            (source("production", "profile"), values("login")),
        ],
    );
    server.dispatch(&json!({"repository": payments.name()}));
    server.settle();
}

fn next_pull(server: &Server, repo: &Repo) -> PullRequest {
    let number = wait_for("a pull request", || repo.open_pulls().pop()).number;
    server.settle();
    repo.pull(number)
}

fn step(text: &str) {
    let style = AnsiColor::Cyan.on_default().bold();
    println!("\n{style}== {text}{style:#}\n");
}

fn show(repo: &Repo, pull: &PullRequest) {
    let bold = Style::new().bold();
    let dim = Style::new().dimmed();
    println!(
        "\n{bold}Pull request #{}: {}{bold:#}",
        pull.number, pull.title
    );
    for line in pull.body.lines().skip(1).take_while(|line| *line != "---") {
        println!("{dim}│{dim:#} {line}");
    }
    for line in repo
        .diff(pull.number)
        .lines()
        .skip_while(|line| !line.starts_with("+++"))
    {
        let style = match line.bytes().next() {
            Some(b'+') => AnsiColor::Green.on_default(),
            Some(b'-') => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        println!("{style}{line}{style:#}");
    }
}
