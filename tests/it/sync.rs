//! `arnsync sync`, as a CI job runs it.

use crate::harness::*;

fn sync(stage: &Stage, arguments: &[&str]) -> Outcome {
    Outcome::of(
        stage
            .job()
            .env("GITHUB_REPOSITORY", REPOSITORY)
            .arg("sync")
            .args(arguments),
    )
}

#[test]
fn it_opens_keeps_updates_and_closes_with_no_server() {
    let stage = Stage::new("");
    sync(&stage, &[]).exits(0).says(&[
        &format!("+arn: {}", stage.web.id()),
        "Opened a pull request: http",
    ]);
    stage.sandbox.reset_calls();
    sync(&stage, &[])
        .exits(0)
        .says(&["The pull request is current"]);
    assert!(stage.sandbox.calls().writes().is_empty());

    stage.web.recreate();
    stage
        .repo
        .commit("main", "Add api", [(API_TEMPLATE, template("absent"))]);
    let result = sync(&stage, &["--format", "json"]).exits(3).json()["environments"][0].take();
    assert_eq!(
        (
            &result["name"],
            &result["action"],
            &result["pullRequest"]["number"]
        ),
        (&"staging".into(), &"updated".into(), &1.into())
    );

    stage.repo.commit(
        "main",
        "Rename",
        [(".arnsync.yaml", CONFIG.replace("staging", "other"))],
    );
    sync(&stage, &[])
        .exits(0)
        .says(&["Closed the pull request"]);
    assert_eq!(stage.repo.branches(), ["main"]);
}

#[test]
fn it_and_a_server_know_each_others_work() {
    let stage = Stage::new("");
    sync(&stage, &[]).exits(0);
    stage.repo.close(1);
    let world = stage.serve();
    assert_eq!(world.state()["status"], "declined");
    sync(&world, &["--force"])
        .exits(0)
        .says(&["Opened a pull request"]);
    assert_eq!(world.refresh()["action"], "kept");
}

#[test]
fn the_repository_comes_from_origin_if_that_is_on_the_same_host() {
    let stage = Stage::new("");
    let checkout = git2::Repository::init(stage.data.path()).unwrap();
    let run = || Outcome::of(stage.job().arg("sync"));
    run().exits(1).says(&["name it with --repository"]);
    checkout
        .remote("origin", "git@git.example.com:acme/gitops.git")
        .unwrap();
    run().exits(1).says(&["is on git.example.com"]);
    checkout
        .remote_set_url("origin", &stage.repo.clone_url())
        .unwrap();
    run().exits(0).says(&["Opened"]);
}

#[test]
fn what_it_lacks_is_named() {
    let stage = Stage::new("");
    let run = |token: &str| {
        Outcome::of(stage.job().env("GITHUB_TOKEN", token).args([
            "sync",
            "--repository",
            REPOSITORY,
        ]))
    };
    run("").exits(1).says(&["set GITHUB_TOKEN"]);
    assert!(
        !run("hunter2")
            .exits(1)
            .says(&["cannot reach the repository"])
            .text()
            .contains("hunter2")
    );
    sync(&stage, &["-e", "stagign"])
        .exits(1)
        .says(&["did you mean `staging`?"]);
    stage.repo.delete_files("main", &[".arnsync.yaml"]);
    sync(&stage, &[])
        .exits(1)
        .says(&["has no .arnsync.yaml", "arnsync init"]);
}
