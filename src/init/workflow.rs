//! Reads the settings of the GitHub Actions workflow that runs gomplate.

use std::collections::{BTreeMap, HashSet};

use serde_json::json;

use super::accounts::{self, Table};
use super::expression::{self, Variables, flag, names_environment};
use super::repository::Repository;
use super::setup::Setup;
use crate::base::arn::{AccountId, Region};
use crate::base::repo_path::RepoPath;
use crate::base::yaml::{self, Node};
use crate::workspace::layout::ENVIRONMENT;

const FOLDER: &str = ".github/workflows";
const USUAL_ACCOUNTS: &str = ".github/helpers/envs.yaml";

/// What holds for every environment.
#[derive(Default)]
pub(super) struct Imported {
    pub region: Option<Region>,
    pub account: Option<AccountId>,
    /// Each environment's folder, with `{environment}` in it.
    pub folder: Option<String>,
    /// What gomplate finds in its process environment.
    pub variables: BTreeMap<String, String>,
}

/// Imports the settings of the first job that runs gomplate.
pub(super) fn import(repository: &Repository, setup: &mut Setup) -> Imported {
    let files = repository.files.iter().map(|file| &file.path);
    let files = files.filter(|file| {
        file.folders().next() == Some(FOLDER) && matches!(file.extension(), "yaml" | "yml")
    });
    let mut imported = Imported::default();
    for file in files {
        let Some(text) = repository
            .text(file)
            .filter(|text| text.contains("gomplate"))
        else {
            continue;
        };
        if setup.workflow.is_none() {
            setup
                .warnings
                .extend(expression::missing_dollars(file, &text));
        }
        let root = match yaml::parse_one(file.as_str(), &text) {
            Ok(root) => root,
            Err(error) => {
                setup
                    .warnings
                    .push(error.fix("nothing is imported from this workflow"));
                continue;
            }
        };
        for (name, job) in root.get("jobs").map(Node::entries).unwrap_or_default() {
            let steps = job.get("steps").map(Node::items).unwrap_or_default();
            let Some((step, script)) = gomplate_step(steps) else {
                continue;
            };
            if setup.workflow.is_some() {
                let warning = name.error(
                    file.as_str(),
                    "this job runs gomplate too, and is not imported",
                );
                setup.warnings.push(
                    warning
                        .fix("add its environments and templates by hand")
                        .source(&text),
                );
                continue;
            }
            setup.workflow = Some(file.clone());
            let mut reader = Reader {
                file,
                text: &text,
                scopes: [&root, job],
                steps,
                setup,
            };
            reader.environments(repository, job);
            let folder = reader.templates(step, script);
            reader.pull_request();
            let variables = reader.variables(step);
            imported = Imported {
                folder,
                variables: variables
                    .0
                    .iter()
                    .filter_map(|(name, value)| Some((name.clone(), variables.resolve(value)?)))
                    .collect(),
                ..reader.credentials(&variables)
            };
        }
    }
    imported
}

/// The step that renders, rather than the one that installs gomplate, and its command.
fn gomplate_step(steps: &[Node]) -> Option<(&Node, &str)> {
    let commands = steps.iter().filter_map(|step| {
        let uses_it = step
            .get("uses")
            .and_then(Node::text)
            .is_some_and(|uses| uses.contains("gomplate"));
        let script = step
            .get("run")
            .or_else(|| step.get("with")?.get("args"))?
            .text()?;
        (uses_it || script.contains("gomplate")).then_some((step, script))
    });
    commands.max_by_key(|(_, script)| script.contains("--input-dir"))
}

/// Copies one job's settings into a set-up.
struct Reader<'a> {
    file: &'a RepoPath,
    text: &'a str,
    /// The workflow and the job.
    scopes: [&'a Node; 2],
    steps: &'a [Node],
    setup: &'a mut Setup,
}

impl<'a> Reader<'a> {
    /// Reads the environments from the job's matrix, and from a file of accounts that the workflow mentions.
    fn environments(&mut self, repository: &Repository, job: &Node) {
        let words = self
            .text
            .split(|c: char| !c.is_alphanumeric() && !"._-/".contains(c));
        let files = words
            .chain([USUAL_ACCOUNTS])
            .filter_map(|word| RepoPath::new(word).ok());
        let mut seen = HashSet::new();
        let mut files = files.filter(|file| seen.insert(file.clone()));
        let table = files.find_map(|file| Table::read(repository, &file));
        let Table {
            rows: table,
            mistakes,
        } = table.unwrap_or_default();
        self.setup.warnings.extend(mistakes);

        let matrix = job
            .get("strategy")
            .and_then(|strategy| strategy.get("matrix"));
        let named = |node: &'_ Node| {
            let mut entries = node.entries().into_iter();
            entries
                .find(|(key, _)| key.text().is_some_and(names_environment))
                .map(|(_, value)| value.clone())
        };
        let listed = matrix.and_then(named);
        let included = matrix.and_then(|matrix| matrix.get("include"));
        let environments = &mut self.setup.environments;
        for row in listed.iter().chain(included).flat_map(Node::items) {
            let name = named(row)
                .or(row.get("name").cloned())
                .unwrap_or(row.clone());
            let Some(name) = name.text().and_then(|name| name.parse().ok()) else {
                continue;
            };
            let own = accounts::found_in(row);
            let mistake = accounts::mistyped_account(self.file, row);
            let mistake = mistake.filter(|_| own.account.is_none());
            self.setup
                .warnings
                .extend(mistake.map(|mistake| mistake.source(self.text)));
            let filed = table.get(&name).cloned().unwrap_or_default();
            let found = environments.entry(name).or_insert(filed);
            found.account = own.account.or(found.account.take());
            found.region = own.region.or(found.region.take());
        }
        if environments.is_empty() {
            *environments = table;
        }
    }

    /// Reads `include` and `exclude` from gomplate's flags, and gives each environment's folder.
    fn templates(&mut self, step: &Node, script: &str) -> Option<String> {
        let variables = self.variables(step);
        let script = variables.substitute(script);
        if !flag(&script, "output-dir").is_empty() {
            self.warn(
                step,
                "gomplate writes to another folder, and arnsync writes beside each template",
                "list such templates in `render`",
            );
        }
        let strips = || {
            [
                r#"TrimSuffix ".gotmpl""#,
                r#"".gotmpl" """#,
                r#"".yaml.gotmpl" ".yaml""#,
                r#"".yml.gotmpl" ".yml""#,
            ]
            .iter()
            .any(|usual| script.contains(usual))
        };
        if script.contains("--output-map") && !strips() {
            self.warn(
                step,
                "this `--output-map` may name outputs in another way than arnsync, which drops \
                 the template's suffix and overwrites that file",
                "if so, list the templates in `render` and in `exclude` before you run `arnsync \
                 render`",
            );
        }
        let within = step
            .get("working-directory")
            .and_then(Node::text)
            .unwrap_or(".");
        let folder = flag(&script, "input-dir")
            .pop()
            .and_then(|folder| variables.resolve(&format!("{within}/{folder}")));
        let Some(folder) = folder
            .and_then(|folder| RepoPath::new(&folder).ok())
            .filter(|folder| folder.as_str().contains(ENVIRONMENT))
        else {
            self.warn(
                step,
                "no `--input-dir` here says where an environment's templates are",
                "check `path` and `include`",
            );
            return None;
        };
        let own = folder
            .folders()
            .take_while(|above| above.contains(ENVIRONMENT))
            .last();
        // As in gitignore, a pattern without a slash matches at any depth.
        let globs = |name: &str| -> Vec<String> {
            let values = flag(&script, name)
                .into_iter()
                .filter_map(|value| variables.resolve(&value));
            let glob = |glob: &str| {
                let depth = if glob.trim_end_matches('/').contains('/') {
                    ""
                } else {
                    "**/"
                };
                format!("{folder}/{depth}{}", glob.trim_matches('/'))
            };
            values
                .flat_map(|value| value.split(',').map(glob).collect::<Vec<_>>())
                .collect()
        };
        self.setup.include = Some(globs("include")).filter(|globs| !globs.is_empty());
        self.setup.exclude = globs("exclude");
        Some(own.unwrap_or(folder.as_str()).to_owned())
    }

    /// Reads the role, account and region from the step that signs in to AWS.
    fn credentials(&mut self, of_gomplate: &Variables) -> Imported {
        let step = self.step("configure-aws-credentials");
        let variables = step.map_or(of_gomplate.clone(), |step| self.variables(step));
        let input = |name: &str| step?.get("with")?.get(name);
        let region = input("aws-region")
            .and_then(Node::text)
            .unwrap_or("$AWS_REGION");
        let mut imported = Imported {
            region: variables
                .resolve(region)
                .and_then(|region| region.parse().ok()),
            ..Imported::default()
        };
        let Some(node) = input("role-to-assume") else {
            return imported;
        };

        // Whatever stands between `iam::` and `:role/` is the account.
        let written = variables.substitute(node.text().unwrap_or_default());
        let role = written.split_once(":iam::").and_then(|(start, rest)| {
            let (account, name) = rest.rsplit_once(":role/")?;
            imported.account = account.parse().ok();
            variables.resolve(&format!("{start}:iam::{{account}}:role/{name}"))
        });
        self.setup.role = role.and_then(|role| role.parse().ok());
        if self.setup.role.is_none() {
            self.warn(
                node,
                "this role is known only when the workflow runs",
                "give it with `--role`",
            );
        }
        imported
    }

    /// Reads `pullRequest` and `baseBranch` from the step that opens a pull request.
    fn pull_request(&mut self) {
        let Some(step) = self.step("create-pull-request") else {
            return;
        };
        let variables = self.variables(step);
        let inputs = [
            "title",
            "commit-message",
            "labels",
            "reviewers",
            "assignees",
            "draft",
            "base",
        ];
        for (input, node) in inputs
            .into_iter()
            .filter_map(|input| Some((input, step.get("with")?.get(input)?)))
        {
            let written = node.text().unwrap_or_default().trim();
            let resolved = variables
                .resolve(written)
                .filter(|value| !["{{", "{%", "{#"].iter().any(|sign| value.contains(sign)));
            let Some(value) = resolved else {
                self.warn(
                    node,
                    &format!("`{input}` is known only when the workflow runs"),
                    "arnsync uses its default",
                );
                continue;
            };
            let tera = json!(
                value
                    .replace(ENVIRONMENT, "{{ environment }}")
                    .replace("{account}", "{{ account }}")
            );
            let list: Vec<&str> = value
                .split([',', '\n'])
                .map(str::trim)
                .filter(|item| !item.is_empty())
                .collect();
            let setting = match input {
                _ if list.is_empty() => continue,
                "title" => ("title", tera),
                "commit-message" => ("commitMessage", tera),
                "draft" => ("draft", json!(value != "false")),
                "base" => {
                    self.setup.base_branch = Some(value);
                    continue;
                }
                _ => (input, json!(list)),
            };
            self.setup.pull_request.push(setting);
        }
    }

    fn step(&self, action: &str) -> Option<&'a Node> {
        self.steps.iter().find(|step| {
            step.get("uses")
                .and_then(Node::text)
                .is_some_and(|uses| uses.contains(action))
        })
    }

    fn variables(&self, step: &Node) -> Variables {
        let scopes = self
            .scopes
            .into_iter()
            .chain([step])
            .filter_map(|scope| scope.get("env"));
        let pairs = scopes
            .flat_map(Node::entries)
            .filter_map(|(name, value)| Some((name.text()?.to_owned(), value.text()?.to_owned())));
        // A step's `A: ${{ env.A }}` only hands on the outer value.
        Variables(
            pairs
                .filter(|(name, value)| value.replace(' ', "") != format!("${{{{env.{name}}}}}"))
                .collect(),
        )
    }

    fn warn(&mut self, node: &Node, message: &str, fix: &str) {
        self.setup.warnings.push(
            node.error(self.file.as_str(), message)
                .fix(fix)
                .source(self.text),
        );
    }
}
