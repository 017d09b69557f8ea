//! The checks of a server: its database, its App, the grants and each repository.

use std::collections::BTreeSet;

use anyhow::anyhow;

use super::builds;
use super::examination::{Examination, Verdict};
use crate::base::failure::NeedsPerson;
use crate::base::text;
use crate::config::CONFIG_FILE;
use crate::flow::{self, CheckNames, Configs, Memory, RepoContext};
use crate::git::Caches;
use crate::github::{App, Installation, Repository};
use crate::server::engine::{credential, github_app, stored_from};
use crate::server::granted::GrantedAws;
use crate::server::settings::{Grant, Secrets, ServerSettings};
use crate::store::{Store, StoredRepository};

/// Examines a server. Only the `chosen` environments are tried, or all if there are none.
pub fn examine(
    examination: &Examination,
    settings: &ServerSettings,
    secrets: &Secrets,
    chosen: &[String],
) -> anyhow::Result<()> {
    for warning in &settings.stored.overridden {
        examination.record("settings", Verdict::Warning, warning);
    }
    check_database(examination, settings);
    check_secrets(examination, secrets);
    let signed_in = github_app(settings, secrets, examination.runtime.handle())
        .and_then(|app| Ok((app.slug()?.to_owned(), app.installations()?, app)));
    let accepted = |(slug, ..): &(String, _, _)| format!("GitHub takes it for the App {slug}");
    let Some((_, installations, app)) = examination.step("private key", signed_in, accepted) else {
        return Ok(());
    };
    if installations.is_empty() {
        let url = app.install_url()?;
        examination.fail(
            "installation",
            format!("the App is installed nowhere; install it at {url}"),
        );
    }
    let repositories: Vec<StoredRepository> = installations
        .iter()
        .flat_map(|installation| check_installation(examination, &app, installation))
        .collect();
    for (number, grant) in (1..).zip(&settings.grants.0) {
        check_grant(
            examination,
            &format!("grant {number}"),
            grant,
            &repositories,
        );
    }
    check_ungranted(examination, settings, &repositories);
    let mut configured = BTreeSet::new();
    for repository in &repositories {
        if settings.grants.cover(&repository.name, repository.owner) {
            configured.extend(check_repository(
                examination,
                settings,
                &app,
                repository,
                chosen,
            )?);
        }
    }
    check_chosen(examination, chosen, &configured);
    Ok(())
}

fn check_database(examination: &Examination, settings: &ServerSettings) {
    let probe = Store::probe(&settings.data_dir, settings.database.as_ref());
    let answered = examination.runtime.block_on(probe);
    examination.step("database", answered, |()| match settings.database {
        Some(_) => "PostgreSQL answers".to_owned(),
        None => format!("SQLite in {}", settings.data_dir.display()),
    });
}

fn check_secrets(examination: &Examination, secrets: &Secrets) {
    let uses = [
        (
            "webhooks",
            secrets.webhook.first(),
            "they are refused, so changes wait for the refresh; set ARNSYNC_WEBHOOK_SECRET",
        ),
        (
            "dashboard and API",
            (secrets.api_token.as_ref())
                .or(secrets.read_token.as_ref())
                .or(secrets.client_secret.as_ref()),
            "they are closed; set ARNSYNC_API_TOKEN",
        ),
    ];
    for (name, secret, consequence) in uses {
        match secret {
            Some(_) => examination.record(name, Verdict::Ok, "the secret is set"),
            None => examination.record(name, Verdict::Warning, consequence),
        }
    }
}

/// Checks an installation's permissions, and gives its repositories.
fn check_installation(
    examination: &Examination,
    app: &App,
    installation: &Installation,
) -> Vec<StoredRepository> {
    let name = format!("installation for {}", installation.owner());
    let missing = installation.missing_permissions();
    if !missing.is_empty() {
        let message = format!(
            "it lacks write access to {}; add that in the App's settings, and have the owner approve it",
            text::quoted_list(&missing)
        );
        examination.fail(&name, message);
    }
    let listed = match installation.suspended_at {
        Some(_) => {
            Err(NeedsPerson::new("it is suspended", "unsuspend it in the owner's settings").into())
        }
        None => app.repositories(installation.id),
    };
    let listed = examination.step(&name, listed, |all| {
        format!("it reaches {} of the owner's repositories", all.len())
    });
    listed.iter().flatten().map(stored_from).collect()
}

/// Fails a grant that covers none of the App's repositories.
fn check_grant(
    examination: &Examination,
    name: &str,
    grant: &Grant,
    repositories: &[StoredRepository],
) {
    let covered = repositories
        .iter()
        .filter(|found| grant.covers(&found.name, found.owner))
        .count();
    if covered > 0 {
        let message = format!("it covers {covered} of the App's repositories");
        return examination.record(name, Verdict::Ok, message);
    }
    let message = match repositories.iter().find(|found| grant.names(&found.name)) {
        Some(found) => format!(
            "the owner of {} has the id {}; correct `ownerId`",
            found.name, found.owner
        ),
        None => "it names no repository that the App is installed on; correct `repositories`, or \
                 add them to the installation"
            .to_owned(),
    };
    examination.fail(name, message);
}

/// Names the repositories that the App is installed on in vain.
fn check_ungranted(
    examination: &Examination,
    settings: &ServerSettings,
    repositories: &[StoredRepository],
) {
    let ungranted: Vec<&str> = repositories
        .iter()
        .filter(|found| !settings.grants.cover(&found.name, found.owner))
        .map(|found| found.name.as_str())
        .collect();
    if !ungranted.is_empty() {
        let message = format!(
            "no grant covers {}; add a grant for each that should be served",
            text::quoted_list(&ungranted)
        );
        examination.record("repositories", Verdict::Warning, message);
    }
}

/// Checks a repository's configuration and its chosen environments. Gives the names of all of them.
fn check_repository(
    examination: &Examination,
    settings: &ServerSettings,
    app: &App,
    repository: &StoredRepository,
    chosen: &[String],
) -> anyhow::Result<Vec<String>> {
    let name = repository.name.as_str();
    if let Some(reason) = &repository.dormant {
        examination.record(
            name,
            Verdict::Warning,
            format!("it is left alone, because {reason}"),
        );
        return Ok(Vec::new());
    }
    let folder = tempfile::TempDir::with_prefix("arnsync-")?;
    let granted = GrantedAws {
        aws: &examination.aws,
        grants: &settings.grants,
        repository,
        runtime: examination.runtime.handle(),
    };
    let may_write = || Err(anyhow!("doctor writes nothing"));
    let context = RepoContext {
        id: repository.id,
        requested: None,
        github: Repository::new(
            &app.client,
            repository.name.clone(),
            credential(app, repository),
            &may_write,
        ),
        caches: &Caches::new(folder.path().to_owned()),
        configs: &Configs::default(),
        check_names: &CheckNames::default(),
        aws: &granted,
        builds: granted.builds(),
        writes_checks: false,
        public_url: None,
    };
    let Some(scan) = flow::scan(&context, &mut Memory::default()).transpose() else {
        let message =
            format!("it has no {CONFIG_FILE}, so it is left alone; `arnsync init` writes one");
        examination.record(name, Verdict::Warning, message);
        return Ok(Vec::new());
    };
    let Some(scan) = examination.step(name, scan, |_| format!("{CONFIG_FILE} is valid")) else {
        return Ok(Vec::new());
    };
    builds::examine(
        examination,
        name,
        scan.config.environments(),
        context.builds,
    );
    let mut configured = Vec::new();
    for environment in scan.config.environments() {
        let environment_name = environment.name.to_string();
        if chosen.is_empty() || chosen.contains(&environment_name) {
            examination.environment(
                &format!("{name} {environment_name}"),
                environment,
                granted.access(environment),
                || flow::dry_run(&context, &scan.config, environment),
            );
        }
        configured.push(environment_name);
    }
    Ok(configured)
}

/// Fails each chosen name that no repository has, since nothing was examined for it.
fn check_chosen(examination: &Examination, chosen: &[String], configured: &BTreeSet<String>) {
    let known: Vec<&str> = configured.iter().map(String::as_str).collect();
    for name in chosen.iter().filter(|name| !configured.contains(*name)) {
        let mut message = format!("no repository that could be read has an environment `{name}`");
        if !known.is_empty() {
            message = format!("{message}; {}", text::suggest(name, &known));
        }
        examination.fail("--environment", message);
    }
}
