//! Tries each link from the App's key to each role, and says how to mend those that fail. It writes
//! nothing to GitHub or AWS.

mod app;
mod builds;
mod examination;

use std::path::Path;

use crate::base::failure::NeedsPerson;
use crate::check::BuildAccess;
use crate::config::CONFIG_FILE;
use crate::flow::{Answers, RoleUse, local};
use crate::server::settings::{self, ServerSettings, SetupFile};
use crate::workspace::Project;
use examination::Examination;
pub use examination::{Check, Verdict};

/// What to examine.
pub struct Options<'a> {
    /// The server's settings file.
    pub config: Option<&'a Path>,
    /// The checkout to examine if there is no server.
    pub directory: &'a Path,
    /// Empty stands for all.
    pub environments: &'a [String],
    pub role_use: RoleUse,
}

/// Examines the server if its settings name an App, and otherwise the checkout. `on_check` sees each
/// check as soon as it is made.
pub fn examine(options: &Options, on_check: &dyn Fn(&Check)) -> anyhow::Result<Vec<Check>> {
    let examination = Examination::new(on_check)?;
    match settings::load(options.config) {
        Ok((settings, secrets)) if settings.github.app_id.is_some() => {
            examination.record("set-up", Verdict::Ok, describe_server(options, &settings));
            app::examine(&examination, &settings, &secrets, options.environments)?;
        }
        Ok(_) if options.config.is_none() && is_configured(options.directory)? => {
            let root = Project::find_root(options.directory)?;
            let message = format!(
                "examining the checkout in {} with your own credentials, since no settings name a \
                 server's App",
                root.display()
            );
            examination.record("set-up", Verdict::Ok, message);
            examine_checkout(&examination, options)?;
        }
        Ok((settings, _)) => {
            let message = format!(
                "there is none in the settings or in {}",
                SetupFile::path(&settings.data_dir).display()
            );
            let fix = "name the server's settings with --config or its folder with ARNSYNC_DATA_DIR, \
                       or run `arnsync serve` and open the link that it prints";
            examination.fail("GitHub App", NeedsPerson::new(message, fix));
        }
        Err(error) => examination.fail("settings", error),
    }
    Ok(examination.into_checks())
}

/// Says which server is examined, by its App and where its settings come from.
fn describe_server(options: &Options, settings: &ServerSettings) -> String {
    let files = [options.config, settings.stored.file.as_deref()];
    let mut sources = vec!["environment variables".to_owned()];
    sources.extend(
        files
            .iter()
            .flatten()
            .map(|file| file.display().to_string()),
    );
    format!(
        "examining the server of App {} on {}, with settings from {}",
        settings.github.app_id.unwrap_or_default(),
        settings.github.urls().web,
        sources.join(" and ")
    )
}

fn is_configured(directory: &Path) -> anyhow::Result<bool> {
    Ok(Project::find_root(directory)?.join(CONFIG_FILE).exists())
}

/// Examines a checkout with the caller's own credentials.
fn examine_checkout(examination: &Examination, options: &Options) -> anyhow::Result<()> {
    let project = Project::open(options.directory, options.environments);
    let Some(project) = examination.step(CONFIG_FILE, project, |_| "it is valid".to_owned()) else {
        return Ok(());
    };
    builds::examine(
        examination,
        "",
        project.environments.iter(),
        BuildAccess::Run,
    );
    let answers = Answers::live(options.role_use)?;
    let plans = project.each(|environment| local::plan_and_watch(&project, &answers, environment));
    for (environment, plan) in plans {
        let access = Ok(options.role_use.access(environment));
        let report = || plan.map(|(_, report)| report);
        examination.environment(environment.name.as_str(), environment, access, report);
    }
    Ok(())
}
