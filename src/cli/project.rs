//! The repository that a command works in.

use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::config::{CONFIG_FILE, Config, Environment};
use crate::plan::Workspace;

/// How many environments are worked on at once. Most of their time goes in waiting for AWS.
const AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct ProjectArgs {
    /// The repository, or a folder in it
    #[arg(
        short = 'C',
        long = "directory",
        value_name = "DIR",
        default_value = "."
    )]
    pub directory: PathBuf,
    /// Only this environment; may be repeated [default: all]
    #[arg(short, long = "environment", value_name = "NAME")]
    pub environments: Vec<String>,
}

pub struct Project {
    pub root: PathBuf,
    pub config: Config,
    /// Those that `-e` chose.
    pub environments: Vec<Environment>,
}

impl ProjectArgs {
    pub fn open(&self) -> anyhow::Result<Project> {
        let root = root(&self.directory)?;
        let file = root.join(CONFIG_FILE);
        if !file.exists() {
            let error = Diagnostic::new(
                CONFIG_FILE,
                format!("there is no such file in {}", root.display()),
            );
            return Err(error
                .fix("run `arnsync init` to write one, or name the repository with -C")
                .into());
        }
        let config = Config::parse(&text::read(&file, CONFIG_FILE)?)?;
        let environments = config
            .chosen(&self.environments)?
            .into_iter()
            .cloned()
            .collect();
        Ok(Project {
            root,
            config,
            environments,
        })
    }
}

/// The nearest folder, from `start` upwards, that holds the configuration or is a repository's root.
pub fn root(start: &Path) -> anyhow::Result<PathBuf> {
    let start = start
        .canonicalize()
        .with_context(|| format!("cannot open {}", start.display()))?;
    let found = start
        .ancestors()
        .find(|folder| folder.join(CONFIG_FILE).exists() || folder.join(".git").exists());
    Ok(found.unwrap_or(&start).to_owned())
}

impl Project {
    pub fn workspace<'a>(&'a self, environment: &'a Environment) -> anyhow::Result<Workspace<'a>> {
        Workspace::open(&self.root, &self.config, environment)
    }

    /// Does `work` for the chosen environments side by side, and gives the results in their order.
    pub fn each<T: Send>(&self, work: impl Fn(&Environment) -> T + Sync) -> Vec<(&Environment, T)> {
        let results = self.environments.chunks(AT_ONCE).flat_map(|batch| {
            std::thread::scope(|scope| {
                let threads: Vec<_> = batch
                    .iter()
                    .map(|environment| scope.spawn(|| work(environment)))
                    .collect();
                let results = threads.into_iter().map(|thread| {
                    thread
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                });
                results.collect::<Vec<_>>()
            })
        });
        self.environments.iter().zip(results).collect()
    }
}
