//! A repository on the sandbox's GitHub, and the real server that looks after it.

use std::process::Command;

use arnsync_sandbox::{CheckRun, PullRequest, Region, Repo, Resource, Sandbox, Server};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{CONFIG, Outcome, PRODUCTION, REGION, STAGING, arnsync, role};

pub const REPOSITORY: &str = "acme/gitops";
pub const BRANCH: &str = "arnsync/staging";
pub const WEB: &str = "environments/staging/web.yaml";
pub const WEB_TEMPLATE: &str = "environments/staging/web.yaml.gotmpl";
pub const API: &str = "environments/staging/api.yaml";
pub const API_TEMPLATE: &str = "environments/staging/api.yaml.gotmpl";

/// A template that looks up one target group, with room for unrelated edits.
pub fn template(name: &str) -> String {
    format!("arn: {{{{ targetGroup \"{name}\" }}}}\na: 1\nb: 2\nc: 3\nreplicas: 1\n")
}

pub fn config(more: &str) -> (&'static str, String) {
    (".arnsync.yaml", format!("{CONFIG}{more}"))
}

/// Everything but the server.
pub struct Stage {
    pub sandbox: Sandbox,
    pub staging: Region,
    pub production: Region,
    /// The target group `web` in staging.
    pub web: Resource,
    pub repo: Repo,
    pub data: TempDir,
    /// Laid over the server's usual variables.
    pub variables: Vec<(&'static str, String)>,
}

impl Stage {
    /// The repository holds the configuration, with `more` appended, and a template for `web`.
    pub fn new(more: &str) -> Self {
        let sandbox = Sandbox::start();
        let [staging, production] = [STAGING, PRODUCTION].map(|account| {
            sandbox.aws.role(&role(account));
            sandbox.aws.region(account, REGION)
        });
        let repo = sandbox
            .github
            .create_repo(REPOSITORY, [config(more), (WEB_TEMPLATE, template("web"))]);
        let variables = vec![
            ("ARNSYNC_RETRY_AFTER", "50ms".to_owned()),
            ("ARNSYNC_REFRESH_EVERY", "1h".to_owned()),
            ("ARNSYNC_LOG", "debug".to_owned()),
        ];
        Self {
            web: staging.target_group("web"),
            sandbox,
            staging,
            production,
            repo,
            data: TempDir::new().unwrap(),
            variables,
        }
    }

    pub fn set(mut self, variable: &'static str, value: impl ToString) -> Self {
        self.variables.push((variable, value.to_string()));
        self
    }

    /// As before set-up.
    pub fn without_app(self) -> Self {
        let variables = [
            "ARNSYNC_GITHUB_APP_ID",
            "ARNSYNC_GITHUB_PRIVATE_KEY",
            "ARNSYNC_WEBHOOK_SECRET",
            "ARNSYNC_API_TOKEN",
            "ARNSYNC_GRANTS",
        ];
        variables
            .into_iter()
            .fold(self, |stage, name| stage.set(name, ""))
    }

    /// The binary, with the server's variables.
    pub fn command(&self) -> Command {
        let mut command = arnsync();
        command
            .current_dir(self.data.path())
            .envs(self.sandbox.server_env(self.data.path()))
            .envs(self.variables.clone());
        command
    }

    /// The binary, as a GitHub Actions job has it.
    pub fn job(&self) -> Command {
        let mut command = arnsync();
        let github = &self.sandbox.github;
        command
            .current_dir(self.data.path())
            .env_remove("ARNSYNC_GITHUB_WEB_URL")
            .envs(self.sandbox.aws.env());
        command.envs([
            ("GITHUB_SERVER_URL", github.web_url()),
            ("GITHUB_API_URL", github.api_url()),
            ("GITHUB_TOKEN", github.token()),
            ("ARNSYNC_GITHUB_WRITE_INTERVAL", "0".into()),
        ]);
        command
    }

    /// Runs `arnsync sync` on the repository, as a job does.
    pub fn sync(&self, arguments: &[&str]) -> Outcome {
        let mut job = self.job();
        Outcome::of(
            job.env("GITHUB_REPOSITORY", REPOSITORY)
                .arg("sync")
                .args(arguments),
        )
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(self.command().args(arguments))
    }

    pub fn start(&self) -> Server {
        Server::start(&self.sandbox, &mut self.command())
    }

    /// Starts the server, and waits for its first runs.
    pub fn serve(self) -> World {
        let server = self.start();
        server.settle();
        World {
            server,
            stage: self,
        }
    }

    /// The one open pull request.
    #[track_caller]
    pub fn pull(&self) -> PullRequest {
        let mut open = self.repo.open_pulls();
        assert_eq!(open.len(), 1, "{open:#?}");
        open.remove(0)
    }

    /// Whether the branch's `web.yaml` holds the ARN that `web` has now.
    pub fn is_current(&self, branch: &str) -> bool {
        self.repo
            .file(branch, WEB)
            .is_some_and(|text| text.contains(&self.web.id()))
    }

    /// The newest check run of that name.
    #[track_caller]
    pub fn check(&self, revision: &str, name: &str) -> CheckRun {
        let runs = self.repo.check_runs(revision);
        runs.iter()
            .rfind(|run| run.name == name)
            .cloned()
            .unwrap_or_else(|| panic!("no check {name} in {runs:#?}"))
    }
}

pub struct World {
    pub server: Server,
    pub stage: Stage,
}

impl std::ops::Deref for World {
    type Target = Stage;

    fn deref(&self) -> &Stage {
        &self.stage
    }
}

impl World {
    /// Pull request 1 is open, and adds `web.yaml`.
    pub fn proposed(more: &str) -> Self {
        Stage::new(more).serve()
    }

    /// Pull request 1 is merged, and nothing is left to do.
    pub fn in_sync(more: &str) -> Self {
        let world = Self::proposed(more);
        world.merge(1);
        world
    }

    pub fn settle(&self) {
        self.server.settle();
    }

    pub fn push<const N: usize>(&self, files: [(&str, String); N]) {
        self.repo.commit("main", "Change files", files);
        self.settle();
    }

    pub fn merge(&self, number: u64) {
        self.repo.merge(number);
        self.settle();
    }

    /// Dispatches staging, and gives its result.
    pub fn refresh(&self) -> Value {
        self.dispatch(false)
    }

    pub fn dispatch(&self, force: bool) -> Value {
        let dispatch = self.server.dispatch(
            &json!({"repository": self.repo.name(), "environment": "staging", "force": force}),
        );
        self.settle();
        dispatch["environments"][0]["result"].clone()
    }

    /// Staging, as the API has it.
    pub fn state(&self) -> Value {
        self.server
            .api(&format!("/environments/{}/staging", self.repo.id()))
    }

    /// Another run makes no write.
    #[track_caller]
    pub fn assert_quiet(&self) {
        self.settle();
        self.sandbox.reset_calls();
        self.refresh();
        assert_eq!(self.sandbox.calls().writes().actions(), [""; 0]);
    }

    /// Kills the server, and starts another.
    pub fn restart(&mut self) {
        self.server.kill();
        self.server = self.stage.start();
    }
}
