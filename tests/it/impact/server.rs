//! Asking a server, and what a job makes of the answer.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;

use arnsync_sandbox::API_TOKEN;

use super::*;

/// A folder with the plan and nothing else, as the infrastructure repository's job has it.
fn in_pipeline(mut command: Command, stage: &Stage, plan: &Value) -> Command {
    let file = stage.data.path().join("plan.json");
    std::fs::write(&file, plan.to_string()).unwrap();
    command.arg("impact").arg(file);
    command
}

fn ask(world: &World, plan: &Value, more: &[&str]) -> Outcome {
    let mut command = in_pipeline(arnsync(), world, plan);
    command.envs([
        ("ARNSYNC_SERVER", world.server.url.as_str()),
        ("ARNSYNC_API_TOKEN", API_TOKEN),
    ]);
    Outcome::of(command.args(more))
}

/// Adds a repository that pastes the ARN of `web`.
fn add_repository(stage: &Stage, name: &str) {
    let files = [config(""), (VALUES, format!("a: {}\n", stage.web.id()))];
    stage.sandbox.github.create_repo(name, files);
}

#[test]
fn the_server_answers_for_every_repository_from_what_its_runs_stored() {
    let stage = Stage::new("");
    add_repository(&stage, "acme/legacy");
    let world = stage.serve();
    world.merge(1);
    world.sandbox.reset_calls();
    let plan = plan([Entry::target_group(&world.web).replaced()]);
    ask(&world, &plan, &[]).exits(1).says(&[
        "breaks   environments/staging/values.yaml:1 (acme/legacy, staging)",
        "heals    environments/staging/web.yaml:2 (acme/gitops, staging)",
    ]);
    ask(&world, &plan, &["--repository", REPOSITORY]).exits(2);
    ask(&world, &plan, &["--repository", "acme/typo"])
        .exits(1)
        .says(&["not served"]);
    ask(&world, &plan, &["-e", "stagign"])
        .exits(1)
        .says(&["no such environment"]);
    assert_eq!(
        world.sandbox.calls().count(arnsync_sandbox::Service::Aws),
        0
    );

    let call = |token: &str, body: &Value| world.server.call(token, "/api/v1/impact", body).status;
    assert_eq!(call("wrong", &json!({"changes": []})), 401);
    assert_eq!(call(API_TOKEN, &plan), 400);
}

#[test]
fn the_server_knows_what_a_lookup_gives_and_what_it_remembers_of_a_pasted_id() {
    let stage = Stage::new("pasted: repair\n");
    let group = stage.staging.security_group("pods");
    stage.web.tag("app", "web");
    let values = format!(
        "a: {}\n{}",
        group.id(),
        marked("b", &stage.web.id(), "targetGroup tag:app=web")
    );
    stage.repo.commit("main", "Add values", [(VALUES, values)]);
    let next = stage.staging.target_group("next");
    let world = stage.serve();
    world.merge(1);

    let pods = Entry::new(
        "aws_security_group.pods",
        json!({"id": group.id(), "name": "pods"}),
    );
    let twin = Entry::target_group(&next)
        .created()
        .then("tags_all", json!({"app": "web"}));
    let neighbour = Entry::new(
        "aws_iam_policy.a",
        json!({"arn": format!("arn:aws:iam::{STAGING}:policy/a")}),
    );
    let outcome = ask(
        &world,
        &plan([pods.replaced(), twin, neighbour]),
        &["--format=json"],
    );
    assert_eq!(
        rows(&outcome),
        ["heals values.yaml:1", "breaks values.yaml:2"]
    );
}

#[test]
fn a_job_sees_only_the_repositories_that_list_it() {
    let port = free_port();
    let url = format!("http://127.0.0.1:{port}");
    let grants = "[{repositories: [acme/gitops], roles: ['*'], dispatchers: [acme/infra]}, \
                  {repositories: ['acme/secret*'], roles: ['*']}]";
    let stage = Stage::new("")
        .set("ARNSYNC_LISTEN", format!("127.0.0.1:{port}"))
        .set("ARNSYNC_PUBLIC_URL", &url)
        .set("ARNSYNC_GRANTS", grants);
    let github = &stage.sandbox.github;
    add_repository(&stage, "acme/secret");
    github.create_repo("acme/secret-broken", [(".arnsync.yaml", "[")]);
    let [infra, other] =
        ["acme/infra", "acme/other"].map(|name| github.create_repo(name, [("a", "a")]));
    let world = stage.serve();
    world.merge(1);
    let plan = plan([Entry::target_group(&world.web).replaced()]);
    let from = |repo: &arnsync_sandbox::Repo, more: &[&str]| {
        let mut job = in_pipeline(arnsync(), &world, &plan);
        Outcome::of(
            job.envs(repo.oidc_env())
                .args(["--server", &url])
                .args(more),
        )
    };

    let listed = from(&infra, &[]).exits(2).says(&["acme/gitops"]);
    let unlisted = from(&other, &[])
        .exits(1)
        .says(&["list acme/other under `dispatchers`"]);
    assert!(!listed.text().contains("secret") && !unlisted.text().contains("acme/gitops"));
    from(&infra, &["--repository", "acme/secret"])
        .exits(1)
        .says(&["403"]);
    ask(&world, &plan, &[])
        .exits(1)
        .says(&["(acme/secret, staging)", "Not searched: acme/secret-broken"]);
}

#[test]
fn an_environment_that_has_never_been_read_is_named() {
    // The sandbox has no role in that account.
    let stage = Stage::new("  qa: { account: \"333333333333\" }\n");
    let files = [("environments/qa/web.yaml.gotmpl", template("web"))];
    stage.repo.commit("main", "Add qa", files);
    let world = stage.serve();
    let outcome = ask(&world, &plan([]), &[]).exits(1).says(&[
        "Not searched: acme/gitops, qa: no run has read its ids",
        "incomplete",
    ]);
    assert!(!outcome.stdout.contains("No place"), "{outcome:?}");
    ask(&world, &plan([]), &["-e", "staging"])
        .exits(0)
        .says(&["No place in 1 environment"]);
}

#[test]
fn a_job_gets_a_summary_and_one_comment_that_stays_current() {
    let world = World::in_sync("");
    let infra = world
        .sandbox
        .github
        .create_repo("acme/infra", [("main.tf", "")]);
    infra.commit("change", "Change the port", [("main.tf", "# port")]);
    let number = infra.open_pull("change", "main", "Change the port");
    world.settle();
    let summary = world.data.path().join("summary.md");
    let job = |plan: &Value, more: &[&str]| {
        let mut job = in_pipeline(world.job(), &world, plan);
        job.args([
            "--format=github",
            "--server",
            &world.server.url,
            "--comment",
            &number.to_string(),
        ])
        .envs([
            ("GITHUB_REPOSITORY", "acme/infra"),
            ("ARNSYNC_API_TOKEN", API_TOKEN),
        ])
        .env("GITHUB_STEP_SUMMARY", &summary);
        Outcome::of(job.args(more))
    };
    let comments = || {
        Vec::from_iter(
            infra
                .pull(number)
                .comments
                .into_iter()
                .map(|comment| comment.body),
        )
    };
    let deleting = plan([Entry::target_group(&world.web).deleted()]);

    job(&plan([]), &[]).exits(0);
    assert_eq!(comments().len(), 0);
    job(&deleting, &[])
        .exits(3)
        .says(&["::warning title=aws_lb_target_group.web is deleted::"]);
    assert_has(
        &std::fs::read_to_string(&summary).unwrap(),
        &["| **waits** |"],
    );
    assert_has(&comments()[0], &["| **waits** |", "acme/gitops"]);

    world.settle();
    world.sandbox.reset_calls();
    job(&deleting, &[]).exits(3);
    assert_eq!(world.sandbox.calls().writes().actions(), [""; 0]);
    job(&plan([]), &[]).exits(0);
    assert_eq!(comments().len(), 1);
    assert_has(&comments()[0], &["No place in 1 environment is affected"]);
    job(&deleting, &["--comment-key", "us-east-1 -->"]).exits(3);
    assert_eq!(comments().len(), 2);

    infra.delete();
    job(&deleting, &[])
        .exits(3)
        .says(&["cannot comment on the pull request"]);
}

#[test]
fn naming_a_checkout_overrides_the_server_in_the_environment() {
    let project = Project::new();
    let web = project.staging.target_group("web");
    project.write(VALUES, marked("a", &web.id(), "targetGroup web"));
    project.write(
        "plan.json",
        plan([Entry::target_group(&web).replaced()]).to_string(),
    );
    let run = |server: &str, more: &[&str]| {
        let mut command = project.command(&[&["impact", "plan.json"], more].concat());
        Outcome::of(command.env("ARNSYNC_SERVER", server))
    };
    run("http://127.0.0.1:9", &["-C", "."]).exits(2);
    run("", &[]).exits(2);
    run("", &["--repository", REPOSITORY])
        .exits(1)
        .says(&["needs a server"]);
    run("", &["-C", ".", "--server", "http://127.0.0.1:9"])
        .exits(1)
        .says(&["cannot be used with"]);
}

/// Runs the command against a listener that answers with no impacts. Gives its outcome and its whole request.
pub fn record_request(mut command: Command) -> (Outcome, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let recorder = std::thread::spawn(move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let mut request = String::new();
        while !request.ends_with("\r\n\r\n") {
            assert_ne!(stream.read_line(&mut request).unwrap(), 0);
        }
        let length = request
            .lines()
            .find_map(|line| line.strip_prefix("content-length: "));
        let length = length.unwrap().parse().unwrap();
        stream
            .by_ref()
            .take(length)
            .read_to_string(&mut request)
            .unwrap();
        let body = json!({"impacts": [], "notSearched": [], "environments": 1}).to_string();
        write!(
            stream.get_mut(),
            "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        request
    });
    command
        .args(["--server", &url])
        .env("ARNSYNC_API_TOKEN", API_TOKEN);
    let outcome = Outcome::of(&mut command).says(&["The plan deletes or replaces"]);
    (outcome, recorder.join().unwrap())
}

#[test]
fn a_secret_in_a_plan_reaches_no_output_and_no_request() {
    let project = Project::new();
    let [web, api, idle] = ["web", "api", "idle"].map(|name| project.staging.target_group(name));
    let values = [
        marked("a", &web.id(), "targetGroup web"),
        marked("b", &api.id(), "targetGroup api"),
        marked("c", "''", "parameter /db/password"),
        marked("d", "''", "sqsQueue tag:app=shop"),
    ];
    project.write(VALUES, values.concat());
    let tags = json!({"app": "shop", "token": "hunter2-tag"});
    let mut all_tags = tags.clone();
    all_tags["default"] = "x-hunter2-variable".into();
    all_tags["earlier"] = "hunter2-unmarked-default".into();
    let tagged = |entry: Entry| {
        entry
            .having("tags", tags.clone())
            .having("tags_all", all_tags.clone())
    };
    let marks = json!({"tags": {"token": true}, "tags_all": {}});
    let queue = json!({"name": "hunter2-name", "arn": format!("arn:aws:sqs:{REGION}:{STAGING}:hunter2-name")});
    let parameter =
        json!({"name": "/db/password", "value": "hunter2-old", "description": "hunter2-unmarked"});
    let mut plan = plan([
        tagged(Entry::target_group(&web))
            .replaced()
            .with("after_sensitive", marks)
            .with("replace_paths", json!([["health_check", "hunter2-key"]])),
        tagged(Entry::target_group(&api))
            .replaced()
            .then("name", json!("hunter2-next"))
            .with("after_sensitive", json!({"name": true, "tags": true})),
        Entry::target_group(&idle).having("tags_all", json!({"a": "hunter2-unchanged"})),
        Entry::new("aws_sqs_queue.a", queue)
            .having("tags_all", json!({"app": "shop"}))
            .deleted()
            .with("before_sensitive", json!({"name": true})),
        Entry::new("aws_ssm_parameter.a", parameter)
            .updated()
            .then("value", json!("hunter2-new")),
        Entry::new(
            "aws_db_instance.a",
            json!({"identifier": "db", "password": "hunter2-password"}),
        )
        .replaced(),
        Entry::new("aws_iam_access_key.a", json!({"secret": "hunter2-access"})).deleted(),
    ]);
    plan["variables"] = json!({"token": {"value": "hunter2-variable"}});
    plan["output_changes"] = json!({"a": {"after": "hunter2-output"}});
    plan["configuration"] = json!({
        "provider_config": {"aws": {"expressions": {"secret_key": {"constant_value": "hunter2-provider"}}}},
        "root_module": {"variables": {"token": {"sensitive": true}}},
    });

    let mut seen = String::new();
    for format in ["text", "json", "markdown", "github"] {
        let outcome = impact(&project, &plan, &["--format", format]).exits(3);
        seen += &outcome
            .says(&["values.yaml", "aws_sqs_queue.a", "aws_ssm_parameter.a"])
            .text();
    }
    let (outcome, request) = record_request(project.command(&["impact", "plan.json"]));
    // The number is the digest of the tag `app=shop`.
    assert_has(
        &request,
        &["POST /api/v1/impact", &web.id(), "37292492220106"],
    );
    assert!(!request.contains(&idle.id()), "{request}");
    seen += &outcome
        .exits(1)
        .says(&["aws_sqs_queue.a, which spell out a sensitive name"])
        .text();
    seen += &request;
    assert!(!seen.contains("hunter2"), "{seen}");
}
