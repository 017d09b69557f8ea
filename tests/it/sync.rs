//! `arnsync sync`, as a CI job runs it.

use arnsync_sandbox::Rules;

use crate::harness::*;

#[test]
fn it_opens_keeps_updates_and_closes_with_no_server() {
    let stage = Stage::new("");
    stage.sync(&[]).exits(0).says(&[
        &format!("+arn: {}", stage.web.id()),
        "Opened a pull request: http",
    ]);
    stage.sandbox.reset_calls();
    stage
        .sync(&[])
        .exits(0)
        .says(&["The pull request is current"]);
    assert!(stage.sandbox.calls().writes().is_empty());

    stage.web.recreate();
    stage
        .repo
        .commit("main", "Add api", [(API_TEMPLATE, template("absent"))]);
    let result = stage.sync(&["--format", "json"]).exits(3).json()["environments"][0].take();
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
    stage.sync(&[]).exits(0).says(&["Closed the pull request"]);
    assert_eq!(stage.repo.branches(), ["main"]);
}

#[test]
fn it_and_a_server_know_each_others_work() {
    let stage = Stage::new("");
    stage.sync(&[]).exits(0);
    stage.repo.close(1);
    let world = stage.serve();
    assert_eq!(world.state()["status"], "declined");
    world
        .sync(&["--force"])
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
    stage
        .sync(&["-e", "stagign"])
        .exits(1)
        .says(&["did you mean `staging`?"]);
    stage.repo.delete_files("main", &[".arnsync.yaml"]);
    stage
        .sync(&[])
        .exits(1)
        .says(&["has no .arnsync.yaml", "arnsync init"]);
}

#[test]
fn json_is_printed_even_when_tidying_fails() {
    let stage = Stage::new("");
    stage.sync(&[]).exits(0);
    let renamed = [(".arnsync.yaml", CONFIG.replace("staging", "other"))];
    stage.repo.commit("main", "Rename", renamed);
    let undeletable = Rules {
        block_deletion: true,
        ..Rules::default()
    };
    stage.repo.protect(BRANCH, undeletable);

    let result = stage.sync(&["--format", "json"]).exits(1).json();
    assert_eq!(result["environments"][0]["name"], "other");
    assert_eq!(result["leftovers"][0]["branch"], BRANCH);
    assert_has(
        result["leftovers"][0]["error"].as_str().unwrap(),
        &["cannot delete the branch"],
    );
}

#[test]
fn a_team_that_the_token_cannot_see_is_a_note() {
    let stage = Stage::new("pullRequest: {reviewers: [reviewer, acme/platform]}\n");
    stage
        .sync(&[])
        .exits(0)
        .says(&["Opened", "platform", "`members: read`"]);
    assert_eq!(stage.pull().reviewers, ["reviewer"]);
    stage.sandbox.reset_calls();
    stage.sync(&[]).exits(0);
    assert!(stage.sandbox.calls().writes().is_empty());
}

#[test]
fn under_github_actions_no_text_becomes_a_workflow_command() {
    let stage =
        Stage::new("hold: [{files: '**/web.yaml', reason: \"wait\\n::error::from a hold\"}]\n");
    stage
        .staging
        .parameter("/note", "a\n::add-mask::from a parameter");
    let files = [
        (
            "environments/staging/note.txt",
            "::warning::from the context\nold ##[error]from a line\n",
        ),
        (
            "environments/staging/note.txt.gotmpl",
            "::warning::from the context\n{{ parameter \"/note\" }}\n",
        ),
    ];
    stage.repo.commit("main", "Add a note", files);

    for format in ["text", "json"] {
        let mut job = stage.job();
        job.env("GITHUB_ACTIONS", "true");
        job.args(["sync", "--repository", REPOSITORY, "--format", format]);
        let text = Outcome::of(&mut job).exits(0).text();
        assert_has(
            &text,
            &[
                "from a hold",
                "from a parameter",
                "from the context",
                "from a line",
            ],
        );
        let is_command = |line: &&str| line.trim_start().starts_with("::") || line.contains("##[");
        assert_eq!(text.lines().find(is_command), None);
    }
}
