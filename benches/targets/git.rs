//! What a run costs in a repository with many pull requests, or beside a large one.

use arnsync_sandbox::{Repo, Sandbox, Server, wait_for};
use serde_json::json;
use tempfile::TempDir;

use crate::{data, in_turns, ratio_row, row, timed};

pub fn many_pull_refs() {
    let sandbox = Sandbox::start();
    let folder = TempDir::new().unwrap();
    let repo = sandbox
        .github
        .create_repo("acme/gitops", data::services(&sandbox, 5));
    let head = repo.head("main").unwrap();
    let mut refs =
        Vec::from_iter((1..=50_000).map(|number| format!("{head} refs/pull/{number}/head\n")));
    refs.sort();
    std::fs::write(repo.folder().join("packed-refs"), refs.concat()).unwrap();
    let mut command = data::arnsync(&sandbox, folder.path());
    let server = Server::start(&sandbox, command.env("ARNSYNC_REFRESH_EVERY", "5s"));
    server.settle();
    let first = sandbox.reset_calls().matching("git list").bytes();
    wait_for("a refresh", || sandbox.calls().first().map(drop));
    server.settle();
    let bytes = sandbox
        .calls()
        .matching(arnsync_sandbox::Service::Git)
        .bytes();
    row(
        "Git's bytes for a refresh with 50,000 pull request refs",
        format!(
            "{:.1} kB; {:.1} MB after a start",
            bytes as f64 / 1e3,
            first as f64 / 1e6
        ),
        "20 kB",
        bytes < 20_000,
    );
}

/// A pull request that changes every output in one folder.
struct OpenPull {
    server: Server,
    repo: Repo,
    _sandbox: Sandbox,
    _data: TempDir,
}

impl OpenPull {
    fn new(files: usize) -> Self {
        let sandbox = Sandbox::start();
        let folder = TempDir::new().unwrap();
        let (region, _) = data::account(&sandbox, data::ACCOUNT);
        let web = region.target_group("web");
        let text = format!("arn: {} # arnsync: targetGroup web\n", web.id());
        web.recreate();
        let marked =
            (0..files).map(|number| (format!("environments/staging/s{number}.yaml"), text.clone()));
        let config = data::config([("staging", data::ACCOUNT)]);
        let repo = sandbox
            .github
            .create_repo("acme/gitops", marked.chain([config]));
        let server = Server::start(&sandbox, &mut data::arnsync(&sandbox, folder.path()));
        server.settle();
        assert_eq!(repo.changed_files(1).len(), files);
        Self {
            server,
            repo,
            _sandbox: sandbox,
            _data: folder,
        }
    }
}

pub fn beside_an_open_pull() {
    let scenes = [300, 3_000].map(OpenPull::new);
    let [small, large] = in_turns(9, |size, round| {
        let OpenPull { server, repo, .. } = &scenes[size];
        repo.commit("main", "Move the base", [("README.md", round.to_string())]);
        server.settle();
        timed(|| {
            let dispatch = server.dispatch(&json!({"repository": repo.name()}));
            assert_eq!(dispatch["environments"][0]["result"]["action"], "kept");
        })
    });
    let work = "A run beside an open pull request after the base moved, 300 to 3,000 files";
    ratio_row(work, large, small, 12.0);
}
