//! Turns an environment's settings, as they are written, into an [`Environment`].

use std::collections::BTreeMap;

use super::builds::{self, BuildSetting, HelmSetting};
use super::environment::{Environment, FurtherAccount, Hold, PullRequestSettings};
use super::files::{DEFAULT_PATH, FileSettings, PathEntry, Render, TEMPLATE_SUFFIXES};
use super::raw::{self, CONFIG_FILE};
use super::watching::WatchSettings;
use crate::base::arn::{AccountId, RoleArn};
use crate::base::diagnostic::Diagnostic;
use crate::base::names::EnvironmentName;
use crate::base::patterns::Patterns;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::base::yaml::{self, Node};

/// Each further account is asked about every id that states none.
const MAX_ACCOUNTS: usize = 20;

impl Environment {
    /// Validates one environment's settings.
    /// `node` is the environment's own keys laid over the top level's; `key` is where its name stands.
    pub(super) fn read(name: EnvironmentName, key: &Node, node: &Node) -> Result<Self, Diagnostic> {
        let raw: raw::Settings = yaml::deserialize(CONFIG_FILE, node)?;
        let missing = |what: &str, example: &str| {
            key.error(
                CONFIG_FILE,
                format!("the environment `{name}` has no `{what}`"),
            )
            .fix(format!(
                "add `{what}: {example}` to it, or at the top level"
            ))
        };
        let in_role = || raw.role.as_ref()?.split(':').nth(4)?.parse().ok();
        let account = raw
            .account
            .clone()
            .or_else(in_role)
            .ok_or_else(|| missing("account", "\"111111111111\""))?;
        let region = raw
            .region
            .clone()
            .ok_or_else(|| missing("region", "eu-central-1"))?;
        let values = Values {
            name: &name,
            account: &account,
            key,
            node,
        };

        let files = values.files(&raw)?;
        let accounts = values.accounts(&raw)?;
        let watch = values.watch(&raw)?;
        let holds = raw.hold.into_iter().map(|hold| {
            Ok(Hold {
                files: values.patterns("hold", &hold.files)?,
                reason: hold.reason,
                until: hold.until,
            })
        });
        let pull = raw.pull_request;
        let branch = pull.branch.as_deref().unwrap_or("arnsync/{environment}");
        let logins = |names: Vec<String>| {
            names
                .iter()
                .map(|name| name.trim_start_matches('@').to_owned())
                .collect()
        };

        Ok(Self {
            role: raw
                .role
                .map(|role| values.parse("role", &role, str::parse))
                .transpose()?,
            accounts,
            files,
            watch,
            vars: raw.vars,
            holds: holds.collect::<Result<_, Diagnostic>>()?,
            header: raw.header.unwrap_or(true),
            base_branch: raw
                .base_branch
                .map(|base| values.parse("baseBranch", &base, str::parse))
                .transpose()?,
            on_replace: raw.on_replace,
            deployer: raw.deployer,
            service_controller: raw.service_controller,
            checks: raw.checks,
            pull_request: PullRequestSettings {
                branch: values.parse("pullRequest", branch, str::parse)?,
                title: pull.title,
                commit_message: pull.commit_message,
                labels: pull.labels.unwrap_or_else(|| vec!["auto".to_owned()]),
                reviewers: logins(pull.reviewers),
                assignees: logins(pull.assignees),
                draft: pull.draft,
                sign_commits: pull.sign_commits,
                auto_merge: pull.auto_merge,
            },
            name,
            account,
            region,
        })
    }
}

fn expand_setting(text: &str, name: &EnvironmentName, account: &AccountId) -> String {
    text.replace("{environment}", name.as_str())
        .replace("{account}", account.as_str())
}

/// Expands and parses values, and points errors at them.
struct Values<'a> {
    name: &'a EnvironmentName,
    account: &'a AccountId,
    key: &'a Node,
    node: &'a Node,
}

impl Values<'_> {
    fn accounts(
        &self,
        raw: &raw::Settings,
    ) -> Result<BTreeMap<String, FurtherAccount>, Diagnostic> {
        let listed = self.node.get("accounts");
        let shared_role = raw.role.as_ref().filter(|role| role.contains("{account}"));
        let mut accounts = BTreeMap::new();
        for (name, further) in &raw.accounts {
            let error = |problem: &str, fix: &str| {
                let entry = listed.and_then(|listed| listed.entry(name));
                let place = entry.map_or(self.key, |(key, _)| key);
                place
                    .error(CONFIG_FILE, format!("the account `{name}` {problem}"))
                    .fix(fix)
            };
            if accounts.len() == MAX_ACCOUNTS {
                return Err(error(
                    "is one too many",
                    &format!("list at most {MAX_ACCOUNTS}"),
                ));
            }
            let role = further.role.as_ref().or(shared_role);
            let role =
                role.ok_or_else(|| error("has no `role`", "add the role to assume there"))?;
            let in_role = || role.split(':').nth(4)?.parse().ok();
            let account = further.account.clone().or_else(in_role);
            let account =
                account.ok_or_else(|| error("has no `account`", "add its id, all 12 digits"))?;
            let there = Values {
                account: &account,
                ..*self
            };
            let role: RoleArn = there.parse("accounts", role, str::parse)?;
            if role.parts().account != account.as_str() {
                return Err(error(
                    "has a `role` in another account",
                    "correct `account` or `role`",
                ));
            }
            accounts.insert(name.clone(), FurtherAccount { account, role });
        }
        Ok(accounts)
    }

    fn files(&self, raw: &raw::Settings) -> Result<FileSettings, Diagnostic> {
        let own_folder = [DEFAULT_PATH.to_owned()];
        let every_template = TEMPLATE_SUFFIXES.map(|suffix| format!("**/*{suffix}"));
        let mut files = FileSettings {
            path: self.patterns("path", raw.path.as_deref().unwrap_or(&own_folder))?,
            path_entries: self.path_entries(raw.path.as_deref().unwrap_or(&own_folder)),
            include: self.patterns("include", raw.include.as_deref().unwrap_or(&every_template))?,
            exclude: self.patterns("exclude", &raw.exclude)?,
            renders: Vec::new(),
            inputs: self.patterns("inputs", &raw.inputs)?,
            shared: self.patterns("sharedPaths", &raw.shared_paths)?,
            builds: self.builds(&raw.builds)?,
        };
        for render in &raw.render {
            let template = self.parse("render", &render.template, RepoPath::new)?;
            let output = self.parse("render", &render.output, RepoPath::new)?;
            files.inputs.add_literal(&template);
            files.path.add_literal(&output);
            files.renders.push(Render { template, output });
        }
        Ok(files)
    }

    fn path_entries(&self, texts: &[String]) -> Vec<PathEntry> {
        let written = self.node.get("path");
        let entry = |(index, text): (usize, &String)| {
            let node = written.map(|written| written.items().get(index).unwrap_or(written));
            let pattern = expand_setting(text, self.name, self.account);
            let fixed = text.split(['*', '?', '[', '{']).next().unwrap_or_default();
            let folder = fixed.rsplit_once('/').map_or("", |(folder, _)| folder);
            PathEntry {
                line: node.map(|node| node.line),
                common_folder: (pattern != *text).then(|| folder.to_owned()),
                pattern,
            }
        };
        texts.iter().enumerate().map(entry).collect()
    }

    fn builds(&self, entries: &[raw::Build]) -> Result<Vec<BuildSetting>, Diagnostic> {
        let nodes = self.node.get("builds").map_or(&[][..], Node::items);
        let places = nodes.iter().chain(std::iter::repeat(self.key));
        let entries = entries.iter().zip(places);
        entries.map(|(raw, place)| self.build(raw, place)).collect()
    }

    fn build(&self, raw: &raw::Build, place: &Node) -> Result<BuildSetting, Diagnostic> {
        let label = |text: &Option<String>| {
            let text = text.as_ref();
            text.map(|text| self.parse("builds", text, builds::label))
                .transpose()
        };
        let values = raw.values.iter();
        let values = values.map(|file| self.parse("builds", file, RepoPath::new));
        let helm = HelmSetting {
            values: values.collect::<Result<_, _>>()?,
            releases: self.patterns("builds", &raw.releases)?,
            name: label(&raw.name)?,
            namespace: label(&raw.namespace)?,
        };
        let has_helm_keys = !(raw.values.is_empty() && raw.releases.is_empty())
            || raw.name.is_some()
            || raw.namespace.is_some();
        let (folder, helm) = match (&raw.helm, &raw.kustomize) {
            (Some(chart), None) => (chart, Some(helm)),
            (None, Some(folder)) if !has_helm_keys => (folder, None),
            (None, Some(_)) => {
                let error = place.error(CONFIG_FILE, "a `kustomize` build takes no other key");
                return Err(error.fix("remove the others, which are for `helm`"));
            }
            _ => {
                let error = place.error(CONFIG_FILE, "a build needs either `helm` or `kustomize`");
                return Err(error.fix("give each build an item of its own, with one of the two"));
            }
        };
        let folders = if folder.contains("://") {
            Patterns::default()
        } else {
            self.patterns("builds", std::slice::from_ref(folder))?
        };
        Ok(BuildSetting {
            text: expand_setting(folder, self.name, self.account),
            folders,
            helm,
        })
    }

    fn watch(&self, raw: &raw::Settings) -> Result<WatchSettings, Diagnostic> {
        let globs = raw.ignore_ids.iter();
        let globs = globs.map(|text| self.parse("ignoreIds", text, WatchSettings::glob));
        WatchSettings::new(raw.pasted, &globs.collect::<Result<Vec<_>, _>>()?)
            .map_err(|message| self.key.error(CONFIG_FILE, message))
    }

    fn parse<T>(
        &self,
        setting: &str,
        text: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, Diagnostic> {
        let error = |message: String| {
            let place = self.node.get(setting).and_then(|node| find(node, text));
            place.unwrap_or(self.key).error(CONFIG_FILE, message)
        };
        let expanded = expand_setting(text, self.name, self.account);
        // `{a,b}` is a glob; `{env}` is a slip that would match nothing.
        let mut braced = expanded
            .split('{')
            .skip(1)
            .filter_map(|rest| Some(rest.split_once('}')?.0));
        if let Some(word) = braced.find(|word| !word.contains(',')) {
            let suggestion = text::suggest(&format!("{{{word}}}"), &["{environment}", "{account}"]);
            return Err(error(format!("unknown placeholder `{{{word}}}`")).fix(suggestion));
        }
        parse(&expanded).map_err(error)
    }

    fn patterns(&self, setting: &str, texts: &[String]) -> Result<Patterns, Diagnostic> {
        let mut patterns = Patterns::default();
        texts
            .iter()
            .try_for_each(|text| self.parse(setting, text, |pattern| patterns.add(pattern)))?;
        Ok(patterns)
    }
}

/// The scalar below `node` that spells `text`.
fn find<'a>(node: &'a Node, text: &str) -> Option<&'a Node> {
    if node.text() == Some(text) {
        return Some(node);
    }
    let values = node.entries().into_iter().map(|(_, value)| value);
    node.items()
        .iter()
        .chain(values)
        .find_map(|child| find(child, text))
}
