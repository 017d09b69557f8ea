//! `arnsync init`.

use std::io::{IsTerminal, stderr, stdin};
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::bail;

use super::exit::Exit;
use super::output::{self, BOLD};
use crate::base::arn::{AccountId, Region};
use crate::base::diagnostic::Diagnostic;
use crate::base::files;
use crate::base::names::EnvironmentName;
use crate::config::CONFIG_FILE;
use crate::init::{Overrides, Repository, Role, Scoped, Setup};
use crate::workspace::{self, Project};

#[derive(clap::Args)]
pub struct Args {
    /// The repository, or a folder in it
    #[arg(short = 'C', long, value_name = "DIR", default_value = ".")]
    directory: PathBuf,
    /// An environment to set up; may be repeated [default: those that are found]
    #[arg(short, long = "environment", value_name = "NAME")]
    environments: Vec<EnvironmentName>,
    /// The AWS account of one environment, or of all; may be repeated
    #[arg(long, value_name = "[NAME=]ID")]
    account: Vec<Scoped<AccountId>>,
    /// The region of one environment, or of all; may be repeated
    #[arg(long, value_name = "[NAME=]REGION")]
    region: Vec<Scoped<Region>>,
    /// The role to assume; {account} and {environment} expand
    #[arg(long, value_name = "ARN")]
    role: Option<Role>,
    /// Print the configuration instead of writing it
    #[arg(long)]
    print: bool,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let root = Project::find_root(&args.directory)?;
    let file = root.join(CONFIG_FILE);
    if !args.print && file.symlink_metadata().is_ok() {
        let error = Diagnostic::new(CONFIG_FILE, "this file is there already");
        return Err(error
            .fix("`arnsync init --print` shows what would be written")
            .into());
    }
    let terminal = (stdin().is_terminal() && stderr().is_terminal()).then_some(Terminal);
    let overrides = Overrides {
        accounts: &args.account,
        regions: &args.region,
        role: args.role.as_ref(),
    };
    let repository = Repository::read(&root, workspace::files_in_clone(&root)?);
    let mut setup = repository.detect(&args.environments);
    let mentioned = overrides.environments();
    let mut wanted: Vec<EnvironmentName> = mentioned
        .filter(|name| setup.layout.left_out.contains(name))
        .cloned()
        .collect();
    if setup.environments.is_empty() {
        // A warning may say why there are none.
        warn(&mut setup);
        wanted = ask_for_names(terminal.as_ref())?;
    }
    if !wanted.is_empty() {
        wanted.extend(setup.environments.into_keys());
        setup = repository.detect(&wanted);
    }
    repository.derive_builds(&mut setup);
    let applied = overrides.apply(&mut setup);
    output::note(output::plain(&setup.summary()));
    warn(&mut setup);
    applied?;
    if let Some(terminal) = &terminal {
        ask_for_the_rest(terminal, &mut setup)?;
    }

    let text = setup.text()?;
    if !args.print {
        files::write(&file, &text)?;
    }
    output::print(&text)?;
    if !args.print {
        let source = setup
            .workflow
            .map(|workflow| format!(" from {workflow}"))
            .unwrap_or_default();
        output::note(format_args!(
            "\nWrote {BOLD}{CONFIG_FILE}{BOLD:#}{source}.\nNext, `arnsync plan` shows what \
             templates would change, and `arnsync adopt` finds pasted ids."
        ));
    }
    Ok(Exit::Success)
}

fn warn(setup: &mut Setup) {
    for warning in setup.warnings.drain(..) {
        output::note(warning.render("warning"));
    }
}

/// Asks which environments there are, and fails if nobody can or will tell.
fn ask_for_names(terminal: Option<&Terminal>) -> anyhow::Result<Vec<EnvironmentName>> {
    let question = "Which environments are there? (such as: staging production)";
    let answer = terminal
        .map(|terminal| terminal.ask(question))
        .transpose()?;
    let Some(Names(names)) = answer.flatten() else {
        let error = Diagnostic::new(
            CONFIG_FILE,
            "no file here holds an AWS id, and no folder, file or workflow names an environment",
        );
        let fix = "name each with -e, as in `arnsync init -e staging -e production`";
        return Err(error.fix(fix).into());
    };
    Ok(names)
}

/// Asks for the accounts, regions and role that are still missing.
fn ask_for_the_rest(terminal: &Terminal, setup: &mut Setup) -> anyhow::Result<()> {
    for (name, found) in setup
        .environments
        .iter_mut()
        .filter(|(_, found)| found.account.is_none())
    {
        found.account = terminal.ask(&format!(
            "AWS account of `{name}`? (Enter leaves the environment out)"
        ))?;
    }
    setup
        .environments
        .retain(|_, found| found.account.is_some());
    if setup.environments.is_empty() {
        bail!("every environment was left out, so nothing was written");
    }
    let mut usual: Option<Region> = setup
        .environments
        .values()
        .find_map(|found| found.region.clone());
    for (name, found) in setup
        .environments
        .iter_mut()
        .filter(|(_, found)| found.region.is_none())
    {
        while found.region.is_none() {
            let hint = usual
                .as_ref()
                .map_or("such as eu-central-1".to_owned(), |usual| {
                    format!("Enter for {usual}")
                });
            usual = terminal
                .ask(&format!("Region of `{name}`? ({hint})"))?
                .or(usual);
            found.region = usual.clone();
        }
    }
    if setup.role.is_none() {
        setup.role = terminal.ask(
            "Role to assume? (such as arn:aws:iam::{account}:role/arnsync; Enter for none, but \
             the server needs one)",
        )?;
    }
    Ok(())
}

/// A terminal with a person to ask.
struct Terminal;

impl Terminal {
    /// Asks until the answer is valid or empty.
    fn ask<T: FromStr<Err = String>>(&self, question: &str) -> anyhow::Result<Option<T>> {
        loop {
            anstream::eprint!("{BOLD}{question}{BOLD:#} ");
            let mut answer = String::new();
            if stdin().read_line(&mut answer)? == 0 {
                bail!("the input ended; nothing was written");
            }
            match Some(answer.trim())
                .filter(|answer| !answer.is_empty())
                .map(str::parse)
                .transpose()
            {
                Ok(value) => return Ok(value),
                Err(why) => output::note(output::plain(&why)),
            }
        }
    }
}

struct Names(Vec<EnvironmentName>);

impl FromStr for Names {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let names = text.split([' ', ',']).filter(|name| !name.is_empty());
        names.map(str::parse).collect::<Result<_, _>>().map(Self)
    }
}
