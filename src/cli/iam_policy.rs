//! `arnsync iam-policy`. It works offline, since the role that it describes may not exist yet.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::exit::Exit;
use super::output::{self, BOLD, Format};
use super::project::{Project, ProjectArgs};
use crate::base::arn::RoleArn;
use crate::base::clock;
use crate::base::names::RepoName;
use crate::check::{self, Neighbours, Reader, Subject};
use crate::config::Environment;
use crate::lookup::{Function, Inventory, Kind, Need, Part, Read, Source};
use crate::plan::{self, State};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    /// Also allow what the rules of `check` read about the present manifests
    #[arg(long)]
    checks: bool,
    /// The server's own role, which the trust policy lets in
    #[arg(long, value_name = "ARN")]
    server_role: Option<RoleArn>,
    /// The grant's externalId, which the trust policy then requires
    #[arg(long, value_name = "TEXT")]
    external_id: Option<String>,
    /// Trust this repository's GitHub Actions jobs on its main branch, for `sync`
    #[arg(long, value_name = "OWNER/NAME")]
    actions: Option<RepoName>,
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

/// An AWS that has nothing, and notes what it is asked.
#[derive(Default)]
struct Recorder(BTreeSet<Need>);

impl Source for Recorder {
    fn read(&mut self, needs: &BTreeSet<Need>, inventory: &mut Inventory) -> anyhow::Result<()> {
        for need in needs {
            inventory
                .listing_mut(&need.region, need.kind)
                .set_state(need.part.clone(), Read::Done);
            self.0.insert(need.clone());
        }
        Ok(())
    }

    fn read_again(&mut self, _: &BTreeSet<Need>, _: &mut Inventory) -> anyhow::Result<bool> {
        Ok(false)
    }
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let project = args.project.open()?;
    let (mut actions, mut parameters, mut exit) = (BTreeSet::new(), BTreeSet::new(), Exit::Success);
    for environment in &project.environments {
        for Need { region, kind, part } in needs(&project, environment, args.checks, &mut exit)? {
            let spec = kind.spec();
            match part {
                Part::Item(name) if kind == Kind::Parameter => parameters.extend([parameter_arn(
                    &name,
                    &format!(
                        "arn:{}:ssm:{region}:{}",
                        region.partition(),
                        environment.account
                    ),
                )]),
                Part::Tags => actions.extend(spec.tags_action),
                // An id that the list no longer shows is asked for by itself, before it counts as dead.
                Part::List | Part::Item(_) => {
                    actions.extend([spec.list_action, spec.item_action].into_iter().flatten())
                }
            }
        }
    }
    let lists = (!actions.is_empty())
        .then(|| json!({"Sid": "Lookups", "Effect": "Allow", "Action": actions, "Resource": "*"}));
    let items = (!parameters.is_empty()).then(|| {
        json!({
            "Sid": "Parameters",
            "Effect": "Allow",
            "Action": [Kind::Parameter.spec().item_action],
            "Resource": parameters,
        })
    });
    if lists.is_none() && items.is_none() {
        output::note("note: there are no lookups yet, so the role needs no permission");
    }
    let (read, trust) = (
        document(lists.into_iter().chain(items)),
        trust(args, &project),
    );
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

fn needs(
    project: &Project,
    environment: &Environment,
    checks: bool,
    exit: &mut Exit,
) -> anyhow::Result<BTreeSet<Need>> {
    let (workspace, mut recorder) = (project.workspace(environment)?, Recorder::default());
    let mut inventory = Inventory::new(environment.account.clone(), environment.region.clone());
    let plan = plan::plan(&workspace, &mut inventory, &mut recorder, clock::today())?;
    if checks {
        let subject = Subject {
            config: &project.config,
            workspace: &workspace,
            neighbours: &Neighbours::default(),
        };
        check::revision(
            subject,
            None,
            &mut inventory,
            &mut Reader::new(&mut recorder),
            clock::today(),
        )?;
    }
    for problem in plan
        .problems()
        .filter(|problem| problem.state == State::Failed)
    {
        output::note(
            problem.diagnostic.render("error") + "\nnote: the policy may lack what this file needs",
        );
        *exit = Exit::Failed;
    }
    recorder.0.extend(
        plan.files
            .iter()
            .flat_map(|file| &file.uses)
            .flat_map(|used| inventory.needs(&used.query)),
    );
    for template in plan.files.iter().filter_map(|file| file.template.as_ref()) {
        let named = named_in(&workspace.read(template)?.unwrap_or_default());
        let unreached: Vec<_> = named
            .into_iter()
            .filter(|(kind, _)| !recorder.0.iter().any(|need| need.kind == *kind))
            .collect();
        recorder
            .0
            .extend(unreached.into_iter().map(|(kind, part)| Need {
                region: environment.region.clone(),
                kind,
                part,
            }));
    }
    Ok(recorder.0)
}

/// The kinds that a template's actions name. With no answers, rendering does not reach a lookup that
/// depends on another's.
fn named_in(template: &str) -> Vec<(Kind, Part)> {
    let actions = template
        .split("{{")
        .flat_map(|rest| rest.split("{%"))
        .skip(1)
        .filter_map(|rest| rest.split("}}").next()?.split("%}").next());
    let mut named = Vec::new();
    for action in actions.filter(|action| !action.contains("/*")) {
        let code: String = action
            .split(['"', '`', '\''])
            .step_by(2)
            .collect::<Vec<_>>()
            .join(" ");
        let words = code.split(|c: char| !c.is_alphanumeric() && !"._$=".contains(c));
        for kind in words
            .filter_map(Function::named)
            .map(|function| function.kind)
        {
            named.push((kind, Part::List));
            named.extend(
                ["tag:", "tags="]
                    .iter()
                    .any(|tag| action.contains(tag))
                    .then_some((kind, Part::Tags)),
            );
        }
    }
    // A parameter is allowed only by its name.
    named.retain(|(kind, _)| *kind != Kind::Parameter);
    named
}

/// `name` may be an ARN, and may end in a version or a label.
fn parameter_arn(name: &str, place: &str) -> String {
    match name.starts_with("arn:") {
        true => name.split(':').take(6).collect::<Vec<_>>().join(":"),
        false => format!(
            "{place}:parameter/{}",
            name.split(':')
                .next()
                .unwrap_or_default()
                .trim_start_matches('/')
        ),
    }
}

fn trust(args: &Args, project: &Project) -> Value {
    const ISSUER: &str = "token.actions.githubusercontent.com";
    let server = (args.server_role.is_some() || args.actions.is_none()).then(|| {
        let principal = args.server_role.as_ref().map_or(
            "SERVER-ROLE-ARN (give it with --server-role)",
            RoleArn::as_str,
        );
        let mut statement =
            json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": principal}});
        if let Some(id) = &args.external_id {
            statement["Condition"] = json!({"StringEquals": {"sts:ExternalId": id}});
        }
        statement
    });
    let providers: BTreeSet<String> = project
        .environments
        .iter()
        .map(|one| {
            format!(
                "arn:{}:iam::{}:oidc-provider/{ISSUER}",
                one.region.partition(),
                one.account
            )
        })
        .collect();
    if args.actions.is_some() && providers.len() > 1 {
        output::note(
            "note: each account's role trusts only its own account's provider; choose one with -e",
        );
    }
    let jobs = args.actions.as_ref().map(|repository| {
        let claims = json!({
            format!("{ISSUER}:aud"): "sts.amazonaws.com",
            format!("{ISSUER}:sub"): format!("repo:{repository}:ref:refs/heads/main"),
        });
        json!({
            "Effect": "Allow",
            "Action": "sts:AssumeRoleWithWebIdentity",
            "Principal": {"Federated": providers},
            "Condition": {"StringEquals": claims},
        })
    });
    document(server.into_iter().chain(jobs))
}

fn document(statements: impl Iterator<Item = Value>) -> Value {
    json!({"Version": "2012-10-17", "Statement": statements.collect::<Vec<_>>()})
}
