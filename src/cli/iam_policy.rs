//! `arnsync iam-policy`. It works offline, since the role that it describes may not exist yet.

use std::collections::BTreeSet;

use anyhow::Context;
use serde_json::{Value, json};

use super::exit::Exit;
use super::output::{self, BOLD, Format};
use super::project::ProjectArgs;
use crate::aws::{self, ActionsRepository, ActionsTrust, Issuer, ReadPolicy, ServerTrust};
use crate::base::arn::{AccountId, RoleArn};
use crate::base::names::BranchName;
use crate::config::Environment;
use crate::flow::local::{self, Readers};
use crate::lookup::Need;
use crate::workspace::Project;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    /// Also allow what the rules of `check` read about the present manifests
    #[arg(long)]
    checks: bool,
    /// Print the policies for this one of `accounts`, in place of the environment's own
    #[arg(long, value_name = "NAME", conflicts_with = "actions")]
    account: Option<String>,
    /// The server's own role, which the trust policy lets in
    #[arg(long, value_name = "ARN")]
    server_role: Option<RoleArn>,
    /// The grant's externalId, which the trust policy then requires
    #[arg(long, value_name = "TEXT")]
    external_id: Option<String>,
    /// Also allow the server sts:TagSession, which it needs under EKS Pod Identity
    #[arg(long)]
    pod_identity: bool,
    /// Trust this repository's GitHub Actions jobs on its base branch. Write OWNER@ID/NAME@ID if its
    /// tokens do
    #[arg(long, value_name = "OWNER/NAME")]
    actions: Option<ActionsRepository>,
    /// Trust the jobs on this branch; may be repeated [default: baseBranch, or main]
    #[arg(long, value_name = "BRANCH", requires = "actions")]
    actions_branch: Vec<BranchName>,
    /// Also trust the jobs that name this GitHub environment; may be repeated
    #[arg(long, value_name = "NAME", requires = "actions")]
    actions_environment: Vec<String>,
    /// Also trust the jobs of pull requests and merge queues, for `check`
    #[arg(long, requires = "actions")]
    actions_pull_requests: bool,
    /// The issuer of the jobs' tokens
    #[arg(
        long,
        value_name = "URL",
        default_value = "https://token.actions.githubusercontent.com"
    )]
    actions_issuer: Issuer,
    /// Print one policy alone, ready for a file
    #[arg(long, value_enum, conflicts_with = "format")]
    only: Option<Policy>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Policy {
    Read,
    Trust,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let project = args.project.open()?;
    let (read, exit) = read_policy(args, &project)?;
    let trust = trust_policy(args, &project)?;
    match (args.only, args.format) {
        (Some(Policy::Read), _) => output::json(&read)?,
        (Some(Policy::Trust), _) => output::json(&trust)?,
        (None, Format::Json) => output::json(&json!({"readPolicy": read, "trustPolicy": trust}))?,
        (None, Format::Text) => output::print(format!(
            "{BOLD}What the role may read{BOLD:#}\n{read:#}\n\n{BOLD}Who may assume it{BOLD:#}\n{trust:#}\n"
        ))?,
    }
    Ok(exit)
}

fn read_policy(args: &Args, project: &Project) -> anyhow::Result<(Value, Exit)> {
    let readers = if args.checks {
        Readers::LookupsAndChecks
    } else {
        Readers::Lookups
    };
    let mut policy = ReadPolicy::default();
    let mut exit = Exit::Success;
    let mut elsewhere = BTreeSet::new();
    for environment in &project.environments {
        let permissions = local::permissions(project, environment, readers)?;
        let account = chosen_account(args, environment)?;
        let account_of = |need: &Need| need.account.clone().unwrap_or(environment.account.clone());
        for need in permissions
            .needs
            .iter()
            .filter(|need| account_of(need) == *account)
        {
            policy.allow(account, need);
        }
        for need in permissions
            .watching
            .iter()
            .filter(|need| account_of(need) == *account)
        {
            policy.allow_watching(need.kind);
        }
        let read: BTreeSet<AccountId> = permissions
            .needs
            .iter()
            .chain(&permissions.watching)
            .map(account_of)
            .collect();
        for (name, further) in &environment.accounts {
            if further.account != *account && read.contains(&further.account) {
                elsewhere.insert(name);
            }
        }
        for doubt in &permissions.doubts {
            output::note(doubt.render("warning"));
        }
        for failure in &permissions.failures {
            output::note(
                failure.render("error") + "\nnote: the policy may lack what this file needs",
            );
            exit = Exit::Failed;
        }
    }
    for name in elsewhere {
        output::note(format!(
            "note: `--account {name}` prints what the role in that account needs"
        ));
    }
    if policy.is_empty() {
        output::note("note: there are no lookups yet, so the role needs no permission");
    }
    Ok((policy.document(), exit))
}

/// The account whose role the policies are for.
fn chosen_account<'a>(args: &Args, environment: &'a Environment) -> anyhow::Result<&'a AccountId> {
    let Some(name) = &args.account else {
        return Ok(&environment.account);
    };
    let further = environment.accounts.get(name).with_context(|| {
        format!(
            "`{}` has no `{name}` under `accounts`; choose an environment that has with -e",
            environment.name
        )
    })?;
    Ok(&further.account)
}

fn trust_policy(args: &Args, project: &Project) -> anyhow::Result<Value> {
    let server = (args.server_role.is_some() || args.actions.is_none()).then_some(ServerTrust {
        role: args.server_role.as_ref(),
        external_id: args.external_id.as_deref(),
        pod_identity: args.pod_identity,
    });
    let Some(repository) = args.actions.as_ref() else {
        return Ok(aws::trust_policy(server, None));
    };
    let main: BranchName = "main".parse().map_err(anyhow::Error::msg)?;
    let mut actions = ActionsTrust {
        repository,
        issuer: &args.actions_issuer,
        accounts: Default::default(),
        branches: args.actions_branch.iter().collect(),
        environments: &args.actions_environment,
        pull_requests: args.actions_pull_requests,
    };
    for environment in &project.environments {
        let partition = environment.region.partition();
        actions
            .accounts
            .insert(format!("arn:{partition}:iam::{}", environment.account));
        if args.actions_branch.is_empty() {
            actions
                .branches
                .insert(environment.base_branch.as_ref().unwrap_or(&main));
        }
    }
    if actions.accounts.len() > 1 {
        output::note(
            "note: each account's role trusts only its own account's provider; choose one with -e",
        );
    }
    if !repository.has_ids() {
        output::note(
            "note: the tokens of a repository that was created, renamed or moved after 15 July 2026 \
             carry ids; for such a one, write `--actions OWNER@ID/NAME@ID`",
        );
    }
    if actions.pull_requests {
        output::note(
            "note: whoever can push a branch can then use the role, since a pull request can edit the workflow",
        );
    }
    Ok(aws::trust_policy(server, Some(actions)))
}
