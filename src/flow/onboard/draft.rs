//! Works out what the onboarding pull request adds: the configuration, and each environment's links.

use std::collections::BTreeMap;

use super::examine::{self, Asking, Examined};
use super::terms::{GrantedRoles, OnboardingTerms};
use crate::base::arn::RoleArn;
use crate::base::names::{CommitId, EnvironmentName};
use crate::base::repo_path::RepoPath;
use crate::config::{CONFIG_FILE, Config};
use crate::flow::context::RepoContext;
use crate::flow::review::PublicChecks;
use crate::git::{Author, Cache, Edit};
use crate::init::{self, Setup};
use crate::workspace::{self, Checkout, Project, Workspace};

const WORKTREE: &str = "_onboarding";

/// An environment whose inputs are the whole repository, to check all of it out within the usual limits.
const EVERYTHING: &str =
    "{region: us-east-1, path: '.', environments: {all: {account: '000000000000'}}}";

/// The content of an onboarding pull request.
pub(super) struct Draft {
    pub setup: Setup,
    pub edits: Vec<Edit>,
    pub asking: Asking,
    /// One for each environment of the configuration.
    pub environments: BTreeMap<EnvironmentName, Proposed>,
}

pub(super) struct Proposed {
    /// The role in the configuration, or the one to create if no grant allows any.
    pub role: RoleArn,
    pub examined: Examined,
}

/// The commits that a draft is made from.
#[derive(Clone, Copy)]
pub(super) struct Commits<'a> {
    pub base: &'a CommitId,
    /// Our earlier proposal. Its links are kept, since AWS cannot name an id again once it is dead.
    pub earlier: Option<&'a CommitId>,
}

/// Makes a draft, or says why the repository allows none.
pub(super) fn make(
    repo: &RepoContext,
    cache: &Cache,
    commits: Commits,
    terms: &OnboardingTerms,
) -> anyhow::Result<Result<Draft, String>> {
    let draft = make_in_worktree(repo, cache, commits, terms);
    cache.remove_worktree(WORKTREE)?;
    draft
}

fn make_in_worktree(
    repo: &RepoContext,
    cache: &Cache,
    commits: Commits,
    terms: &OnboardingTerms,
) -> anyhow::Result<Result<Draft, String>> {
    let everything = Config::parse(EVERYTHING)?;
    let all = everything.named("all")?;
    let worktree = cache.checkout(WORKTREE, commits.base, all)?;
    let paths = Workspace::open(&worktree, &everything, all)?
        .files()
        .cloned()
        .collect();
    let repository = init::Repository::read(worktree.root(), paths);
    let mut setup = repository.detect(&[]);
    if !repository.uses_aws() {
        let reason = "no file holds an AWS id or a lookup, so there is nothing to watch yet";
        return Ok(Err(reason.to_owned()));
    }
    let roles = complete(&mut setup, terms.roles)?;
    if roles.is_empty() {
        let reason = "the files do not tell the account and region of any environment; run \
                      `arnsync init` in a clone, which asks for them";
        return Ok(Err(reason.to_owned()));
    }
    repository.derive_builds(&mut setup);
    let text = setup.text()?;
    let project = Project::new(
        worktree.root().to_owned(),
        Config::parse(&text)?,
        Vec::new(),
    );

    let mut files = earlier_links(cache, commits, &project.config)?;
    if !files.is_empty() {
        let tree = cache.apply(commits.base, &edits(files.clone()))?;
        let commit = cache.commit(commits.base, tree, "Links", &Author::of_login("arnsync"))?;
        cache.checkout(WORKTREE, &commit, all)?;
    }
    let may_ask = terms.public_checks == PublicChecks::MayAskAws || repo.github.is_private()?;
    let asking = if may_ask {
        Asking::Allowed(terms.transient_errors)
    } else {
        Asking::Forbidden
    };
    let mut environments = BTreeMap::new();
    for (environment, role) in project.config.environments().zip(roles.into_values()) {
        let mut examined = examine::environment(repo, &project, environment, asking)?;
        if let Some(answers) = &mut examined.answers {
            files.extend(std::mem::take(&mut answers.links));
        }
        environments.insert(environment.name.clone(), Proposed { role, examined });
    }
    let config_file = RepoPath::new(CONFIG_FILE).map_err(anyhow::Error::msg)?;
    files.insert(config_file, text);
    Ok(Ok(Draft {
        setup,
        edits: edits(files),
        asking,
        environments,
    }))
}

/// Leaves out the environments that lack an account or a region, and gives the others granted roles.
/// Returns each one's role, or the one that it should get.
fn complete(
    setup: &mut Setup,
    granted: &dyn GrantedRoles,
) -> anyhow::Result<BTreeMap<EnvironmentName, RoleArn>> {
    if setup.environments.len() == 1 {
        setup.default_account(granted.only_account(), "the server's grant");
    }
    let mut roles = BTreeMap::new();
    let mut allowed = BTreeMap::new();
    for name in setup.environments.keys() {
        let Some(wish) = setup.role_of(name) else {
            continue;
        };
        let wish: RoleArn = wish.parse().map_err(anyhow::Error::msg)?;
        let chosen = granted.choose(name, &wish);
        allowed.extend(chosen.clone().map(|role| (name.clone(), role)));
        roles.insert(name.clone(), chosen.unwrap_or(wish));
    }
    setup
        .environments
        .retain(|name, _| roles.contains_key(name));
    setup.use_roles(allowed);
    Ok(roles)
}

/// The links files that our earlier proposal added for these environments.
fn earlier_links(
    cache: &Cache,
    commits: Commits,
    config: &Config,
) -> anyhow::Result<BTreeMap<RepoPath, String>> {
    let mut files = BTreeMap::new();
    let Some(earlier) = commits.earlier else {
        return Ok(files);
    };
    for environment in config.environments() {
        let path = workspace::links_file(&environment.name);
        if cache.read(commits.base, path.as_str())?.is_none()
            && let Some(text) = cache.read(earlier, path.as_str())?
        {
            files.insert(path, text);
        }
    }
    Ok(files)
}

fn edits(files: BTreeMap<RepoPath, String>) -> Vec<Edit> {
    let edit = |(path, text)| Edit {
        path,
        text: Some(text),
        executable: false,
    };
    files.into_iter().map(edit).collect()
}
