//! Git against a server that is not ours. Gitea's API is not GitHub's, so that stays the sandbox's, which
//! is given each commit that reaches Gitea.

use std::process::Command;
use std::sync::Arc;

use arnsync_sandbox::{Browser, Phase};
use base64::Engine;
use serde_json::{Value, json};

use super::programs::{Home, Running};
use crate::harness::*;

struct Gitea {
    url: String,
    password: String,
    _running: Running,
    _home: Home,
}

impl Gitea {
    /// Its one user is the one that arnsync signs in as.
    fn start(password: String) -> Self {
        let home = Home::new();
        let port = free_port();
        let settings = format!(
            "[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nDISABLE_SSH = true\nOFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\n\
             [security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n[cron]\nENABLED = false\n[cron.update_checker]\nENABLED = false\n[actions]\nENABLED = false\n"
        );
        Outcome::of(
            home.command("sh")
                .args(["-c", "printf %s \"$0\" > app.ini", &settings]),
        )
        .exits(0);
        let gitea = |arguments: &[&str]| {
            let mut command = home.command("gitea");
            command
                .arg("--work-path")
                .arg(home.path())
                .arg("--config")
                .arg(home.path().join("app.ini"))
                .args(arguments);
            command
        };
        Outcome::of(&mut gitea(&["migrate"])).exits(0);
        Outcome::of(&mut gitea(&[
            "admin",
            "user",
            "create",
            "--username=x-access-token",
            "--password",
            &password,
            "--email=bot@example.com",
            "--admin",
        ]))
        .exits(0);
        Self {
            url: format!("http://127.0.0.1:{port}"),
            password,
            _running: Running::start(&mut gitea(&["web"]), port),
            _home: home,
        }
    }

    fn post(&self, path: &str, body: Value) {
        let basic = format!(
            "Basic {}",
            base64::prelude::BASE64_STANDARD.encode(format!("x-access-token:{}", self.password))
        );
        let response = Browser::default().send(
            "POST",
            &format!("{}/api/v1{path}", self.url),
            &[
                ("authorization", &basic),
                ("content-type", "application/json"),
            ],
            body.to_string(),
        );
        assert_eq!(response.status, 201, "{}", response.text);
    }

    /// Runs git in the sandbox's repository, with this one as `gitea`.
    fn git(&self, repo: &arnsync_sandbox::Repo, arguments: &[&str]) -> String {
        let remote = format!(
            "remote.gitea.url={}/{REPOSITORY}.git",
            self.url
                .replace("://", &format!("://x-access-token:{}@", self.password))
        );
        let mut git = Command::new("git");
        git.current_dir(repo.folder())
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("NO_PROXY", "*")
            .args(["-c", &remote]);
        Outcome::of(git.args(arguments)).exits(0).stdout
    }

    fn copy_branch(&self, repo: &arnsync_sandbox::Repo) {
        self.git(
            repo,
            &["fetch", "gitea", &format!("+{BRANCH}:refs/gitea/branch")],
        );
        repo.force_push(BRANCH, "refs/gitea/branch");
    }
}

#[test]
#[ignore = "needs gitea"]
fn a_shallow_fetch_a_leased_push_and_a_protected_branch() {
    let stage = Stage::new("");
    let repo = stage.repo.clone();
    let token = stage.sandbox.github.token();
    let gitea = Arc::new(Gitea::start(token.clone()));
    gitea.post("/orgs", json!({"username": "acme"}));
    gitea.post(
        "/orgs/acme/repos",
        json!({"name": "gitops", "private": true, "default_branch": "main"}),
    );
    (0..3).for_each(|number| {
        drop(repo.commit("main", "History", [("notes.txt", number.to_string())]))
    });
    gitea.git(&repo, &["push", "gitea", "main"]);
    let sync = || {
        Outcome::of(
            stage
                .job()
                .envs([("GITHUB_SERVER_URL", &gitea.url), ("GITHUB_TOKEN", &token)])
                .args(["sync", "--repository", REPOSITORY]),
        )
    };
    let before_next = |call: &'static str, action: fn(&Gitea, &arnsync_sandbox::Repo)| {
        let gitea = gitea.clone();
        let repo = repo.clone();
        stage
            .sandbox
            .on_next(Phase::Before, call, move |_| action(&gitea, &repo));
    };

    before_next("POST /pulls", Gitea::copy_branch);
    sync().exits(0).says(&["Opened"]);
    repo.commit("main", "The base moves", [("notes.txt", "moved")]);
    gitea.git(&repo, &["push", "gitea", "main"]);
    stage.web.recreate();
    sync().exits(0).says(&["Updated"]);
    gitea.copy_branch(&repo);
    assert!(stage.is_current(BRANCH));

    // The rules are read last thing before the push.
    before_next("GET /rules/branches/{branch}", |gitea, repo| {
        repo.commit(BRANCH, "Race", [("mine.txt", "mine")]);
        gitea.git(repo, &["push", "gitea", BRANCH]);
    });
    stage.web.recreate();
    sync().exits(0).says(&["left alone"]);
    assert_has(
        &gitea.git(&repo, &["ls-remote", "gitea", BRANCH]),
        &[&repo.log(BRANCH)[0].sha],
    );

    repo.label(1, "arnsync:rebuild");
    gitea.post(
        "/repos/acme/gitops/branch_protections",
        json!({"rule_name": "arnsync/*", "enable_push": false}),
    );
    sync()
        .exits(1)
        .says(&["was rejected", "protected", "exempt the branch"]);
    assert_eq!(
        stage.sandbox.calls().count(arnsync_sandbox::Service::Git),
        0
    );
}
