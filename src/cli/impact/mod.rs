//! `arnsync impact`.

mod formats;

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};

use super::exit::Exit;
use super::github;
use super::output::{self, YELLOW};
use crate::base::diagnostic::Diagnostic;
use crate::base::failure::NeedsPerson;
use crate::base::names::{PullNumber, RepoName};
use crate::base::web_url::WebUrl;
use crate::flow;
use crate::github::{IfAbsent, Repository};
use crate::impact::{Action, Changes, Effect, Gap, ImpactReport, terraform};
use crate::server::{ApiClient, ImpactRequest};
use formats::Formats;

/// How many types without a lookup are named.
const MAX_TYPES: usize = 8;

#[derive(clap::Args)]
#[command(
    after_help = "Make a plan with `terraform plan -out tfplan` and `terraform show -json tfplan > plan.json`.\n\n\
    Exit status: 1 something breaks or could not be searched, 3 a lookup will wait, 2 arnsync will \
    propose new ids, else 0."
)]
pub struct Args {
    /// What `terraform show -json` or `tofu show -json` printed for a saved plan; `-` for standard input
    #[arg(value_name = "PLAN", required = true)]
    plans: Vec<PathBuf>,
    /// Search this repository, or the one that this folder is in [default: .]
    #[arg(short = 'C', long, value_name = "DIR", conflicts_with = "server")]
    directory: Option<PathBuf>,
    /// Only this environment; may be repeated [default: all]
    #[arg(short, long = "environment", value_name = "NAME")]
    environments: Vec<String>,
    /// Search every repository that this server lets you see, in place of a checkout [env: ARNSYNC_SERVER]
    #[arg(long, value_name = "URL")]
    server: Option<WebUrl>,
    /// With --server, only this repository [default: all]
    #[arg(long, value_name = "OWNER/NAME", conflicts_with_all = ["directory", "inventory"])]
    repository: Option<RepoName>,
    /// Take what the lookups give now from what `arnsync inventory` printed
    #[arg(long, value_name = "FILE", conflicts_with = "server")]
    inventory: Option<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Keep one comment with the result current on this pull request of GITHUB_REPOSITORY
    #[arg(long, value_name = "NUMBER")]
    comment: Option<u32>,
    /// Tells this comment from those for other plans
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true,
        requires = "comment"
    )]
    comment_key: String,
}

impl Args {
    /// The server to ask, if any. A flag that is about a checkout overrides `ARNSYNC_SERVER`.
    fn server(&self) -> anyhow::Result<Option<WebUrl>> {
        if self.server.is_some() || self.directory.is_some() || self.inventory.is_some() {
            return Ok(self.server.clone());
        }
        let server = github::variable("ARNSYNC_SERVER")?;
        if server.is_none() && self.repository.is_some() {
            let fix = "name one with --server or ARNSYNC_SERVER, or name a checkout with -C";
            return Err(NeedsPerson::new("--repository needs a server", fix).into());
        }
        Ok(server)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    /// Annotations, and the job's summary
    Github,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let server = args.server()?;
    let changes = read_plans(&args.plans)?;
    let destroyed = changes.destroyed();
    let unknown_types = unknown_types(&changes);
    let mut report = match &server {
        Some(server) => ask_server(args, server, changes)?,
        None => {
            let directory = args.directory.as_deref().unwrap_or(Path::new("."));
            flow::impact_on_clone(
                directory,
                &args.environments,
                args.inventory.as_deref(),
                &changes,
            )?
        }
    };
    report.not_searched.extend(unknown_types);

    let formats = Formats {
        report: &report,
        destroyed,
    };
    match args.format {
        Format::Text => output::print(formats.text())?,
        Format::Json => output::json(&report)?,
        Format::Markdown => output::print(formats.markdown())?,
        Format::Github => {
            output::print(formats.text())?;
            output::print_verbatim(&formats.annotations())?;
            add_to_job_summary(&formats.markdown())?;
        }
    }
    // A fork's token cannot comment, and that says nothing about the plan.
    if let Some(number) = args.comment
        && let Err(error) = comment(args, PullNumber(number.into()), &formats)
    {
        let reason = output::plain(&format!("{error:#}"));
        output::note(format!(
            "{YELLOW}warning{YELLOW:#}: cannot comment on the pull request: {reason}"
        ));
    }
    Ok(exit_for(&report))
}

fn read_plans(paths: &[PathBuf]) -> Result<Changes, Diagnostic> {
    let mut changes = Changes::default();
    for path in paths {
        if path.as_os_str() == "-" {
            terraform::read(
                std::io::stdin().lock(),
                terraform::STANDARD_INPUT,
                &mut changes,
            )?;
            continue;
        }
        let name = path.display().to_string();
        let file = File::open(path)
            .map_err(|error| Diagnostic::new(&name, format!("cannot read this file: {error}")))?;
        terraform::read(file, &name, &mut changes)?;
    }
    changes.remove_repeats();
    Ok(changes)
}

/// Names the deleted resources whose ids are not looked for.
fn unknown_types(changes: &Changes) -> Option<Gap> {
    let types = changes.unknown_types.iter().take(MAX_TYPES);
    let mut counts: Vec<String> = types
        .map(|(name, count)| format!("{count} {name}"))
        .collect();
    if changes.unknown_types.len() > MAX_TYPES {
        counts.push("and more".to_owned());
    }
    let reason = format!(
        "the ids of deleted or replaced resources that have no lookup: {}",
        counts.join(", ")
    );
    (!counts.is_empty()).then(|| Gap::out_of_scope(reason))
}

/// Sends only the resources that change, and none whose id gives away a sensitive name.
fn ask_server(args: &Args, server: &WebUrl, changes: Changes) -> anyhow::Result<ImpactReport> {
    let mut changes = changes.resources;
    changes.retain(|change| change.action != Action::NoOp);
    let withheld: Vec<Gap> = changes
        .extract_if(.., |change| change.has_sensitive_id)
        .map(|change| {
            let reason = format!(
                "the ids of {}, which spell out a sensitive name and are not sent; search a checkout with -C",
                change.address
            );
            Gap::failure(None, reason)
        })
        .collect();
    let names = args.environments.iter().map(|name| name.parse());
    let request = ImpactRequest {
        changes,
        repository: args.repository.clone(),
        environments: names
            .collect::<Result<_, String>>()
            .map_err(|error| anyhow!("--environment: {error}"))?,
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let mut report = runtime.block_on(ApiClient::new(server)?.impact(&request))?;
    report.not_searched.extend(withheld);
    Ok(report)
}

fn add_to_job_summary(markdown: &str) -> anyhow::Result<()> {
    let Some(path) = github::variable::<PathBuf>("GITHUB_STEP_SUMMARY")? else {
        return Ok(());
    };
    let file = OpenOptions::new().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(markdown.as_bytes()))
        .with_context(|| format!("cannot write the job's summary to {}", path.display()))
}

/// Keeps the pull request's comment current. A plan that affects nothing starts none.
fn comment(args: &Args, number: PullNumber, formats: &Formats) -> anyhow::Result<()> {
    let urls = github::urls()?;
    let name = match github::variable("GITHUB_REPOSITORY")? {
        Some(name) => name,
        None => github::origin(".".as_ref(), Some(&urls.web))
            .map_err(|_| anyhow!("set GITHUB_REPOSITORY to the pull request's OWNER/NAME"))?,
    };
    let credential = github::credential("write pull requests")?;
    let runtime = tokio::runtime::Runtime::new()?;
    let client = github::client(urls, &runtime)?;
    let report = formats.report;
    let if_absent = if report.impacts.is_empty() && !report.is_incomplete() {
        IfAbsent::StayQuiet
    } else {
        IfAbsent::Create
    };
    let key = format!("impact.{}", args.comment_key);
    Repository::new(&client, name, credential, &|| Ok(())).keep_comment(
        number,
        &key,
        &formats.markdown(),
        if_absent,
    )
}

fn exit_for(report: &ImpactReport) -> Exit {
    match report.impacts.iter().map(|impact| impact.effect).max() {
        _ if report.is_incomplete() => Exit::Failed,
        Some(Effect::Breaks) => Exit::Failed,
        Some(Effect::Waits) => Exit::Waiting,
        Some(Effect::Heals) => Exit::Changes,
        Some(Effect::Survives) | None => Exit::Success,
    }
}
