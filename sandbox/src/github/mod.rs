//! GitHub, laid out like an Enterprise Server: pages and git at the root, the APIs under `/api`.

mod api;
mod auth;
mod endpoint;
mod keys;
mod merge_queue;
mod objects;
mod oidc;
mod pages;
mod people;
mod pull;
mod repo;
mod repository;
mod rules;
mod shapes;
mod smart_http;
mod users;
mod webhooks;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::runtime::Handle;

pub use self::api::checks::{Annotation, CheckRun};
pub(crate) use self::endpoint::actions;
pub use self::objects::{Change, Commit};
pub use self::pull::{AutoMerge, Comment, MergeMethod, PullRequest};
pub use self::repo::Repo;
pub use self::repository::RepoSettings;
use self::repository::Repository;
pub use self::rules::Rules;
pub use self::users::Permission;
pub use self::webhooks::{Delivery, DeliveryMode, Webhooks};
use crate::http;
use crate::support::{Shared, random_hex};
use crate::traffic::Traffic;

/// The login behind everything that a test does by hand.
pub const PERSON: &str = "maintainer";

const APP_ID: u64 = 1234;
const APP_SLUG: &str = "arnsync";
const CLIENT_ID: &str = "Iv23liSandbox";
const CLIENT_SECRET: &str = "sandbox-client-secret";

#[derive(Clone, Debug)]
pub struct GitHubSettings {
    /// What the App was granted, such as `contents: write`.
    pub permissions: BTreeMap<String, String>,
    /// Caps every page, whatever size the caller asks for.
    pub page_size: Option<usize>,
    pub token_life: Duration,
    /// How many times a new installation token is refused before it works.
    pub token_lag: u32,
    /// API calls an hour, for each installation.
    pub rate_limit: u64,
    /// Enforces a secondary limit on API writes, for each installation. GitHub's is 80.
    pub writes_per_minute: Option<usize>,
    /// Whether commits made through the API get GitHub's signature.
    pub signs_commits: bool,
}

impl Default for GitHubSettings {
    fn default() -> Self {
        let permissions = [
            ("checks", "write"),
            ("contents", "write"),
            ("members", "read"),
            ("merge_queues", "read"),
            ("metadata", "read"),
            ("pull_requests", "write"),
        ];
        Self {
            permissions: permissions
                .map(|(name, level)| (name.into(), level.into()))
                .into(),
            page_size: None,
            token_life: Duration::from_secs(3600),
            token_lag: 0,
            rate_limit: 5000,
            writes_per_minute: None,
            signs_commits: true,
        }
    }
}

struct Installation {
    id: u64,
    owner: String,
    suspended: bool,
}

struct State {
    web: String,
    folder: PathBuf,
    settings: GitHubSettings,
    serial: u64,
    /// By the owner's login, in lower case.
    installations: BTreeMap<String, Installation>,
    repositories: BTreeMap<u64, Repository>,
    /// Present and former names, in lower case.
    names: HashMap<String, u64>,
    tokens: HashMap<String, auth::Token>,
    usage: HashMap<Option<u64>, auth::Usage>,
    /// Manifests that wait for their conversion, by code, each with the account that is to own the App.
    manifests: HashMap<String, (String, Value)>,
    manifest: Option<Value>,
    app_owner: String,
    users: users::Users,
    webhooks: Webhooks,
}

impl State {
    fn next_id(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    fn named(&self, name: &str) -> Option<&Repository> {
        self.repositories.get(self.names.get(&name.to_lowercase())?)
    }

    fn installation(&self, id: u64) -> Option<&Installation> {
        self.installations
            .values()
            .find(|installation| installation.id == id)
    }

    fn installation_of(&self, repository: &Repository) -> Option<&Installation> {
        let installation = self.installations.get(&repository.owner().to_lowercase());
        installation.filter(|_| repository.selected)
    }

    fn selected(&self, installation: u64) -> impl Iterator<Item = &Repository> {
        self.repositories.values().filter(move |repository| {
            self.installation_of(repository)
                .is_some_and(|found| found.id == installation)
        })
    }

    /// Lets `action` change a repository, and then sends the events that it caused.
    fn change<T>(&mut self, id: u64, action: impl FnOnce(&mut Repository) -> T) -> T {
        let repository = self
            .repositories
            .get_mut(&id)
            .expect("the repository was deleted");
        let result = action(repository);
        repository.run_auto_merges();
        let events = std::mem::take(&mut repository.outbox);
        let repository = &self.repositories[&id];
        if let Some(installation) = self.installation_of(repository).filter(|it| !it.suspended) {
            for (event, mut payload) in events {
                payload["repository"] = repository.json();
                payload["installation"] = json!({"id": installation.id, "node_id": "I_sandbox"});
                self.webhooks.send(event, &payload);
            }
        }
        result
    }

    fn installation_event(&self, owner: &str, event: &str, mut payload: Value) {
        if let Some(installation) = self.installations.get(&owner.to_lowercase()) {
            payload["installation"] = self.installation_json(installation);
            payload["sender"] = shapes::user(&self.web, PERSON);
            self.webhooks.send(event, &payload);
        }
    }

    fn install(&mut self, owner: &str) -> u64 {
        if let Some(installation) = self.installations.get(&owner.to_lowercase()) {
            return installation.id;
        }
        let id = self.next_id();
        let installation = Installation {
            id,
            owner: owner.into(),
            suspended: false,
        };
        self.installations
            .insert(owner.to_lowercase(), installation);
        let repositories: Vec<_> = self.selected(id).map(Repository::brief_json).collect();
        let payload = json!({"action": "created", "repositories": repositories});
        self.installation_event(owner, "installation", payload);
        id
    }

    fn select(&mut self, id: u64, selected: bool) {
        self.change(id, |repository| repository.selected = selected);
        let repository = &self.repositories[&id];
        let list = |wanted: bool| Vec::from_iter(wanted.then(|| repository.brief_json()));
        let payload = json!({
            "action": if selected { "added" } else { "removed" },
            "repository_selection": "selected",
            "repositories_added": list(selected),
            "repositories_removed": list(!selected),
            "requester": null,
        });
        self.installation_event(repository.owner(), "installation_repositories", payload);
    }
}

#[derive(Clone)]
pub struct GitHub {
    pub webhooks: Webhooks,
    web: String,
    state: Shared<State>,
}

impl GitHub {
    /// The login of the App's installation tokens.
    pub const BOT: &str = "arnsync[bot]";
    /// The login of [`GitHub::token`].
    pub const ACTIONS_BOT: &str = "github-actions[bot]";

    pub(crate) fn start(runtime: &Handle, traffic: &Arc<Traffic>, folder: &Path) -> Self {
        let (listener, web) = http::bind();
        let webhooks = Webhooks::start(runtime);
        let state = Shared::new(State {
            web: web.clone(),
            folder: folder.into(),
            settings: GitHubSettings::default(),
            serial: 5000,
            installations: BTreeMap::new(),
            repositories: BTreeMap::new(),
            names: HashMap::new(),
            tokens: HashMap::new(),
            usage: HashMap::new(),
            manifests: HashMap::new(),
            manifest: None,
            app_owner: PERSON.into(),
            users: users::Users::default(),
            webhooks: webhooks.clone(),
        });
        let github = Self {
            webhooks,
            web,
            state,
        };
        http::serve(runtime, listener, traffic, github.clone());
        github
    }

    pub fn web_url(&self) -> String {
        self.web.clone()
    }

    pub fn api_url(&self) -> String {
        shapes::api(&self.web)
    }

    pub fn app_id(&self) -> u64 {
        APP_ID
    }

    /// The App's key, in PKCS#1 PEM as GitHub hands it out.
    pub fn private_key(&self) -> String {
        keys::APP.pem()
    }

    /// A well-formed key that is not the App's.
    pub fn wrong_private_key(&self) -> String {
        keys::ISSUER.pem()
    }

    pub fn webhook_secret(&self) -> String {
        self.webhooks.secret()
    }

    /// A token like a workflow's `GITHUB_TOKEN`, but good for every repository and for ever.
    pub fn token(&self) -> String {
        let token = format!("ghs_{}", random_hex(36));
        self.state
            .lock()
            .tokens
            .insert(token.clone(), auth::Token::plain());
        token
    }

    /// A personal access token of [`PERSON`], so that arnsync acts under a person's login.
    pub fn personal_token(&self) -> String {
        let secret = format!("ghp_{}", random_hex(36));
        let token = auth::Token {
            owner: Some(PERSON),
            ..auth::Token::plain()
        };
        self.state.lock().tokens.insert(secret.clone(), token);
        secret
    }

    /// Every token handed out so far, for checking that none has leaked.
    pub fn issued_tokens(&self) -> Vec<String> {
        let state = self.state.lock();
        let tokens = state.tokens.keys().chain(state.users.tokens.keys());
        tokens.cloned().collect()
    }

    /// Ends every installation token now, before the time that its holder was told.
    pub fn expire_tokens(&self) {
        let mut state = self.state.lock();
        for token in state
            .tokens
            .values_mut()
            .filter(|token| token.installation.is_some())
        {
            token.expires = jiff::Timestamp::UNIX_EPOCH;
        }
    }

    pub fn configure(&self, change: impl FnOnce(&mut GitHubSettings)) {
        change(&mut self.state.lock().settings);
    }

    /// The manifest from which the App was last created.
    pub fn manifest(&self) -> Option<Value> {
        self.state.lock().manifest.clone()
    }

    /// Creates a private repository with these files on `main`, and gives the App access to it.
    /// With no files it has no commit.
    #[track_caller]
    pub fn create_repo(&self, name: &str, files: impl IntoIterator<Item: Into<Change>>) -> Repo {
        let changes: Vec<Change> = files.into_iter().map(Into::into).collect();
        let mut state = self.state.lock();
        let taken = state
            .named(name)
            .is_some_and(|other| other.name.eq_ignore_ascii_case(name));
        assert!(
            name.contains('/') && !taken,
            "cannot create a repository named {name}"
        );
        let id = state.next_id();
        let folder = state.folder.join(format!("{id}.git"));
        let mut repository = Repository::create(id, name, &self.web, &folder);
        if !changes.is_empty() {
            repository.commit_on("main", "Start", &changes);
            repository.outbox.clear();
        }
        let owner = repository.owner().to_owned();
        state.repositories.insert(id, repository);
        state.names.insert(name.to_lowercase(), id);
        state.select(id, true);
        state.install(&owner);
        Repo {
            id,
            github: self.clone(),
        }
    }

    #[track_caller]
    pub fn repo(&self, name: &str) -> Repo {
        let id = self
            .state
            .lock()
            .named(name)
            .map(|repository| repository.id);
        Repo {
            id: id.unwrap_or_else(|| panic!("no repository {name}")),
            github: self.clone(),
        }
    }

    pub fn owner_id(&self, owner: &str) -> u64 {
        shapes::user_id(owner)
    }

    /// Installs the App unless it is installed, and gives the installation's id.
    pub fn install(&self, owner: &str) -> u64 {
        self.state.lock().install(owner)
    }

    /// Removes the App. Installing it again gives a new id.
    pub fn uninstall(&self, owner: &str) {
        let mut state = self.state.lock();
        state.installation_event(owner, "installation", json!({"action": "deleted"}));
        state.installations.remove(&owner.to_lowercase());
    }

    pub fn suspend(&self, owner: &str) {
        self.set_suspended(owner, true, "suspend");
    }

    pub fn unsuspend(&self, owner: &str) {
        self.set_suspended(owner, false, "unsuspend");
    }

    fn set_suspended(&self, owner: &str, suspended: bool, action: &str) {
        let mut state = self.state.lock();
        let installation = state.installations.get_mut(&owner.to_lowercase());
        installation.expect("the App is installed").suspended = suspended;
        state.installation_event(owner, "installation", json!({"action": action}));
    }
}
