//! Spells a set-up as `.arnsync.yaml`, leaving out what is the default.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::builds::{Builds, Entry};
use super::setup::{Role, Setup};
use crate::base::diagnostic::Diagnostic;
use crate::config::DEFAULT_PATH;
use crate::config::{CONFIG_FILE, Config};
use crate::workspace::layout::ENVIRONMENT;

/// Half of what a configuration may hold, so that people can still add to it.
const MAX_BYTES_WITH_BUILDS: usize = 128 << 10;
const NO_BUILDS: &str = "# `builds` is left out: listing them all would make this file too long.";

impl Setup {
    /// The text, if it is a whole and valid configuration.
    pub fn text(&self) -> Result<String, Diagnostic> {
        self.require_accounts_and_regions()?;
        let mut text = self.text_with(&self.builds);
        if text.len() > MAX_BYTES_WITH_BUILDS {
            text = format!("{NO_BUILDS}\n{}", self.text_with(&Builds::default()));
        }
        Config::parse(&text).map(|_| text)
    }

    fn text_with(&self, builds: &Builds) -> String {
        let mut regions = self.environments.values().map(|found| &found.region);
        let region = regions
            .next()
            .filter(|first| regions.all(|other| other == *first));
        let is_own = |value: &str| value.contains(ENVIRONMENT) || value.contains("{account}");
        let (own_vars, vars): (Vec<_>, Vec<_>) =
            self.vars.iter().partition(|(_, value)| is_own(value));
        let path = self.shared_path();
        let shared_builds = self.shared_builds(builds);

        let mut text = String::new();
        for (key, value) in [
            ("region", json!(region)),
            ("role", json!(self.role.as_ref().map(Role::as_str))),
            // A new repository has no markers or links yet, so this is what protects it from the first day.
            ("pasted", json!("repair")),
            ("path", json!(Some(path).filter(|path| !path.is_empty()))),
            ("include", json!(self.include)),
            (
                "exclude",
                json!(Some(&self.exclude).filter(|list| !list.is_empty())),
            ),
            (
                "vars",
                Value::from_iter(vars.into_iter().map(|(name, value)| (name, value.as_str()))),
            ),
            (
                "builds",
                json!(Some(&shared_builds).filter(|list| !list.is_empty())),
            ),
            ("baseBranch", json!(self.base_branch)),
            (
                "pullRequest",
                Value::from_iter(self.pull_request.iter().cloned()),
            ),
        ] {
            entry(&mut text, 0, key, &value);
        }
        text += "environments:\n";
        for (name, found) in &self.environments {
            let account = found
                .account
                .as_ref()
                .map_or("", |account| account.as_str());
            let expand = |value: &str| {
                value
                    .replace(ENVIRONMENT, name.as_str())
                    .replace("{account}", account)
            };
            let own_path = self.layout.environments.get(name);
            let settings = json!({
                "path": own_path.and_then(|found| found.own_path.as_ref()),
                "account": found.account,
                "builds": Some(builds.entries(name)).filter(|own| *own != shared_builds),
                "role": self.own_roles.get(name),
                "region": found.region.as_ref().filter(|_| region.is_none()),
                "vars": Value::from_iter(own_vars.iter().map(|(name, value)| (*name, expand(value)))),
            });
            entry(&mut text, 1, name.as_str(), &settings);
        }
        text
    }

    /// The top level's `builds`: the list that most environments have, if more than half do.
    fn shared_builds<'a>(&self, builds: &'a Builds) -> Vec<&'a Entry> {
        let mut counts: BTreeMap<Vec<&Entry>, usize> = BTreeMap::new();
        for name in self.environments.keys() {
            *counts.entry(builds.entries(name)).or_default() += 1;
        }
        let mut lists = counts.into_iter();
        let most = lists.find(|(_, count)| 2 * count > self.environments.len());
        most.map(|(list, _)| list).unwrap_or_default()
    }

    /// The top level's `path`: the patterns that match a file of an environment that is still wanted.
    /// It is empty if the default will do.
    fn shared_path(&self) -> Vec<&str> {
        let found = self.layout.environments.iter();
        let wanted = found.filter(|(name, _)| self.environments.contains_key(*name));
        let patterns = wanted.flat_map(|(_, found)| &found.shared_path);
        let patterns: BTreeSet<&str> = patterns.map(String::as_str).collect();
        match Vec::from_iter(patterns) {
            patterns if patterns == [DEFAULT_PATH] => Vec::new(),
            patterns => patterns,
        }
    }

    /// Fails unless every environment has both. The error names every flag that is still needed.
    fn require_accounts_and_regions(&self) -> Result<(), Diagnostic> {
        let lacking = self
            .environments
            .iter()
            .filter(|(_, found)| found.account.is_none());
        let mut flags: Vec<String> = lacking
            .map(|(name, _)| format!("--account {name}=ID"))
            .collect();
        let lacking: Vec<_> = self
            .environments
            .iter()
            .filter(|(_, found)| found.region.is_none())
            .collect();
        match lacking.len() {
            0 => {}
            count if count == self.environments.len() => flags.push("--region REGION".to_owned()),
            _ => flags.extend(
                lacking
                    .iter()
                    .map(|(name, _)| format!("--region {name}=REGION")),
            ),
        }
        if flags.is_empty() {
            return Ok(());
        }
        let fix = format!(
            "add `{}`, choose environments with -e, or run this on a terminal",
            flags.join(" ")
        );
        Err(Diagnostic::new(
            CONFIG_FILE,
            "the repository does not tell every account and region",
        )
        .fix(fix))
    }
}

/// Appends one key as YAML, unless its value is null or an empty map.
fn entry(text: &mut String, depth: usize, key: &str, value: &Value) {
    let indent = "  ".repeat(depth);
    let key = scalar(&json!(key));
    match value {
        Value::Array(items) if items.is_empty() => *text += &format!("{indent}{key}: []\n"),
        Value::Array(items) => {
            *text += &format!("{indent}{key}:\n");
            for value in items {
                *text += &format!("{indent}  - {}", item(depth + 2, value));
            }
        }
        Value::Object(entries) if !entries.is_empty() => {
            *text += &format!("{indent}{key}:\n");
            entries
                .iter()
                .for_each(|(key, value)| entry(text, depth + 1, key, value));
        }
        Value::Null | Value::Object(_) => {}
        _ => *text += &format!("{indent}{key}: {}\n", scalar(value)),
    }
}

/// The lines of a list's item, without the indentation of the first.
fn item(depth: usize, value: &Value) -> String {
    let Value::Object(entries) = value else {
        return format!("{}\n", scalar(value));
    };
    let mut text = String::new();
    for (key, value) in entries {
        entry(&mut text, depth, key, value);
    }
    text.trim_start().to_owned()
}

/// Spells a value bare where every YAML reader takes it for text, and else as in JSON.
fn scalar(value: &Value) -> String {
    const RETYPED: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_plain = |text: &&str| {
        text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-./:*{}".contains(c))
            && !text.ends_with(':')
            && !RETYPED.contains(&text.to_ascii_lowercase().as_str())
    };
    value
        .as_str()
        .filter(is_plain)
        .map_or_else(|| value.to_string(), str::to_owned)
}
