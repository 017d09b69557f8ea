//! `arnsync doctor`: tries each link from the App's key to each role, and writes nothing to GitHub or AWS.

use std::path::PathBuf;

use anyhow::anyhow;
use serde::Serialize;
use tokio::runtime::Runtime;

use super::answers::IdentityArgs;
use super::output::{self, Format, GREEN, RED, YELLOW};
use super::project::{self, ProjectArgs};
use super::{Exit, plan};
use crate::aws::{Access, Aws, Identity};
use crate::base::failure::NeedsPerson;
use crate::base::text;
use crate::config::{CONFIG_FILE, Environment};
use crate::flow::{self, Configs, Memory, RepoContext};
use crate::git::Caches;
use crate::github::{App, Client, Credential, Installation, Repository};
use crate::plan::{Report, State};
use crate::server::granted::GrantedAws;
use crate::server::settings::{self, Secrets, ServerSettings};
use crate::store::{Store, StoredRepository};

#[derive(clap::Args)]
#[command(
    after_help = "With a server's settings it checks the server. Without them it checks the \
                  repository that it is run in."
)]
pub struct Args {
    /// The server's settings, as for `serve`
    #[arg(long, value_name = "FILE", env = "ARNSYNC_CONFIG")]
    config: Option<PathBuf>,
    #[command(flatten)]
    project: ProjectArgs,
    #[command(flatten)]
    identity: IdentityArgs,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
struct Check {
    name: String,
    result: Verdict,
    message: String,
}

struct Doctor<'a> {
    args: &'a Args,
    runtime: &'a Runtime,
    aws: &'a Aws,
    checks: Vec<Check>,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let mut doctor = Doctor {
        args,
        runtime: &Runtime::new()?,
        aws: &Aws::default(),
        checks: Vec::new(),
    };
    match settings::load(args.config.as_deref()) {
        Ok((settings, secrets)) if settings.github.app_id.is_some() => {
            doctor.server(&settings, &secrets)?
        }
        Ok(_)
            if args.config.is_none()
                && project::root(&args.project.directory)?
                    .join(CONFIG_FILE)
                    .exists() =>
        {
            doctor.checkout()?
        }
        Ok(_) => doctor.fail(
            "GitHub App",
            &NeedsPerson::new(
                "there is none",
                "name the server's settings with --config, or run `arnsync serve` and open the \
                 link that it prints",
            )
            .into(),
        ),
        Err(error) => doctor.fail("settings", &error.into()),
    }
    let failed = doctor
        .checks
        .iter()
        .filter(|check| check.result == Verdict::Failed)
        .count();
    match args.format {
        Format::Json => output::json(&serde_json::json!({"checks": doctor.checks}))?,
        Format::Text => output::print(format!(
            "\n{}, {failed} failed\n",
            text::count(doctor.checks.len(), "check")
        ))?,
    }
    Ok(if failed > 0 {
        Exit::Failed
    } else {
        Exit::Success
    })
}

impl Doctor<'_> {
    fn say(&mut self, name: &str, result: Verdict, message: impl Into<String>) {
        let check = Check {
            name: name.to_owned(),
            result,
            message: message.into(),
        };
        if self.args.format == Format::Text {
            let (style, word) = match result {
                Verdict::Ok => (GREEN, "ok"),
                Verdict::Warning => (YELLOW, "warning"),
                Verdict::Failed => (RED, "failed"),
            };
            let _ = output::print(format!(
                "{style}{word:<8}{style:#}{name}: {}\n",
                output::plain(&check.message)
            ));
        }
        self.checks.push(check);
    }

    fn fail(&mut self, name: &str, error: &anyhow::Error) {
        self.say(name, Verdict::Failed, format!("{error:#}"));
    }

    fn step<T>(
        &mut self,
        name: &str,
        result: anyhow::Result<T>,
        describe: impl FnOnce(&T) -> String,
    ) -> Option<T> {
        match &result {
            Ok(value) => self.say(name, Verdict::Ok, describe(value)),
            Err(error) => self.fail(name, error),
        }
        result.ok()
    }

    fn server(&mut self, settings: &ServerSettings, secrets: &Secrets) -> anyhow::Result<()> {
        let database = self
            .runtime
            .block_on(Store::probe(&settings.data_dir, settings.database.as_ref()));
        self.step("database", database, |()| {
            if settings.database.is_some() {
                "PostgreSQL answers".to_owned()
            } else {
                format!("SQLite in {}", settings.data_dir.display())
            }
        });
        for (name, set, without) in [
            (
                "webhooks",
                !secrets.webhook.is_empty(),
                "they are refused, so changes wait for the refresh; set ARNSYNC_WEBHOOK_SECRET",
            ),
            (
                "dashboard and API",
                secrets.api_token.is_some(),
                "they are closed; set ARNSYNC_API_TOKEN",
            ),
        ] {
            self.say(
                name,
                if set { Verdict::Ok } else { Verdict::Warning },
                if set { "the secret is set" } else { without },
            );
        }

        let client = Client::new(settings.github.urls(), self.runtime.handle().clone())?;
        let (id, key) = settings
            .github
            .app_id
            .zip(secrets.private_key.as_ref())
            .ok_or_else(|| anyhow!("there is no App"))?;
        let signed_in = App::new(client, id, key, settings.github.write_interval())
            .and_then(|app| Ok((app.slug()?.to_owned(), app.installations()?, app)));
        let Some((slug, installations, app)) = self.step("private key", signed_in, |(slug, ..)| {
            format!("GitHub takes it for the App {slug}")
        }) else {
            return Ok(());
        };
        if installations.is_empty() {
            self.say(
                "installation",
                Verdict::Failed,
                format!(
                    "the App is installed nowhere; install it at {}/apps/{slug}/installations/new",
                    app.client.urls.web
                ),
            );
        }
        let repositories: Vec<StoredRepository> = installations
            .iter()
            .flat_map(|installation| self.installation(&app, installation))
            .collect();
        for (number, grant) in (1..).zip(&settings.grants.0) {
            let named: Vec<_> = repositories
                .iter()
                .filter(|found| grant.names(&found.name))
                .collect();
            let (verdict, message) = match named
                .iter()
                .filter(|found| grant.covers(&found.name, found.owner))
                .count()
            {
                0 => (
                    Verdict::Failed,
                    named.first().map_or(
                        "it names no repository that the App is installed on; correct \
                         `repositories`, or add them to the installation"
                            .to_owned(),
                        |found| {
                            format!(
                                "the owner of {} has the id {}; correct `ownerId`",
                                found.name, found.owner
                            )
                        },
                    ),
                ),
                count => (
                    Verdict::Ok,
                    format!("it covers {count} of the App's repositories"),
                ),
            };
            self.say(&format!("grant {number}"), verdict, message);
        }
        repositories
            .iter()
            .filter(|found| settings.grants.cover(&found.name, found.owner))
            .try_for_each(|repository| self.repository(settings, &app, repository))
    }

    fn installation(&mut self, app: &App, installation: &Installation) -> Vec<StoredRepository> {
        let name = format!("installation for {}", installation.owner());
        let missing = installation.missing_permissions();
        if !missing.is_empty() {
            self.say(
                &name,
                Verdict::Failed,
                format!(
                    "it lacks write access to {}; add that in the App's settings, and have the \
                     owner approve it",
                    text::quoted_list(&missing)
                ),
            );
        }
        let listed = match installation.suspended_at {
            Some(_) => Err(NeedsPerson::new(
                "it is suspended",
                "unsuspend it in the owner's settings",
            )
            .into()),
            None => app.repositories(installation.id),
        };
        self.step(&name, listed, |all| {
            format!("it reaches {} of the owner's repositories", all.len())
        })
        .iter()
        .flatten()
        .map(crate::server::stored_from)
        .collect()
    }

    fn repository(
        &mut self,
        settings: &ServerSettings,
        app: &App,
        repository: &StoredRepository,
    ) -> anyhow::Result<()> {
        let (name, folder) = (
            repository.name.as_str(),
            tempfile::TempDir::with_prefix("arnsync-")?,
        );
        if let Some(reason) = &repository.dormant {
            self.say(
                name,
                Verdict::Warning,
                format!("it is left alone, because {reason}"),
            );
            return Ok(());
        }
        let granted = GrantedAws {
            aws: self.aws,
            grants: &settings.grants,
            repository,
            runtime: self.runtime.handle(),
        };
        let credential = Credential::App {
            app,
            installation: repository.installation,
            repository: repository.id,
        };
        let site = RepoContext {
            id: repository.id,
            github: Repository::new(&app.client, repository.name.clone(), credential, &|| {
                Err(anyhow!("doctor writes nothing"))
            }),
            caches: &Caches::new(folder.path().to_owned()),
            configs: &Configs::default(),
            aws: &granted,
            writes_checks: false,
            public_url: None,
        };
        let scan = match flow::scan(&site, &mut Memory::default()) {
            Ok(None) => {
                self.say(
                    name,
                    Verdict::Warning,
                    format!(
                        "it has no {CONFIG_FILE}, so it is left alone; `arnsync init` writes one"
                    ),
                );
                None
            }
            scan => self
                .step(name, scan, |_| format!("{CONFIG_FILE} is valid"))
                .flatten(),
        };
        let chosen = |environment: &&Environment| {
            self.args.project.environments.is_empty()
                || self
                    .args
                    .project
                    .environments
                    .contains(&environment.name.to_string())
        };
        let Some(scan) = scan else { return Ok(()) };
        for environment in scan
            .config
            .environments()
            .filter(chosen)
            .collect::<Vec<_>>()
        {
            let access = granted.access(environment);
            self.environment(
                &format!("{name} {}", environment.name),
                environment,
                access,
                || flow::rehearse(&site, &scan.config, environment),
            );
        }
        Ok(())
    }

    /// The repository that it is run in, with the caller's own credentials.
    fn checkout(&mut self) -> anyhow::Result<()> {
        let Some(project) = self.step(CONFIG_FILE, self.args.project.open(), |_| {
            "it is valid".to_owned()
        }) else {
            return Ok(());
        };
        for (environment, planned) in plan::all(&project, &self.args.identity.open()?) {
            let identity = Identity::Caller(
                environment
                    .role
                    .clone()
                    .filter(|_| !self.args.identity.no_assume_role),
            );
            let access = Access {
                account: environment.account.clone(),
                region: environment.region.clone(),
                identity,
            };
            self.environment(environment.name.as_str(), environment, Ok(access), || {
                planned.map(|(plan, _)| Report::of(&plan))
            });
        }
        Ok(())
    }

    fn environment(
        &mut self,
        name: &str,
        environment: &Environment,
        access: anyhow::Result<Access>,
        plan: impl FnOnce() -> anyhow::Result<Report>,
    ) {
        let verified = access.and_then(|access| self.runtime.block_on(self.aws.verify(&access)));
        if self
            .step(&format!("{name}, role"), verified, |()| {
                format!("it reaches account {}", environment.account)
            })
            .is_none()
        {
            return;
        }
        let name = format!("{name}, lookups");
        match plan() {
            Ok(report) => {
                let problems = report
                    .files
                    .iter()
                    .filter(|file| file.state != State::Held)
                    .flat_map(|file| &file.problems);
                match problems.max_by_key(|problem| problem.state) {
                    Some(worst) => self.say(
                        &name,
                        if worst.state == State::Failed {
                            Verdict::Failed
                        } else {
                            Verdict::Warning
                        },
                        format!("{}; {}", report.summary(), worst.diagnostic),
                    ),
                    None => self.say(&name, Verdict::Ok, report.summary()),
                }
            }
            Err(error) => self.fail(&name, &error),
        }
    }
}
