//! `.arnsync.yaml` as a whole, and the rules between its environments.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::de::IgnoredAny;

use super::environment::Environment;
use super::owners::OwnerIndex;
use super::raw::{self, CONFIG_FILE};
use crate::base::diagnostic::Diagnostic;
use crate::base::names::EnvironmentName;
use crate::base::text;
use crate::base::yaml::{self, Node};

const MAX_BYTES: usize = 256 << 10;
const MAX_ENVIRONMENTS: usize = 1000;
/// Every environment holds a copy of the top level's settings.
const MAX_INHERITED_BYTES: usize = 8 << 20;

/// The memory that all environments' settings may take, with aliases written out and inherited keys copied.
const MAX_EXPANDED_BYTES: usize = 64 << 20;

/// A repository's validated configuration.
#[derive(Clone, Debug)]
pub struct Config {
    environments: BTreeMap<EnvironmentName, Environment>,
    owner_index: OnceLock<OwnerIndex>,
}

impl Config {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        if text.len() > MAX_BYTES {
            let error = Diagnostic::new(
                CONFIG_FILE,
                format!("this file is larger than {} KiB", MAX_BYTES >> 10),
            );
            return Err(error.fix("move data into a file that `inputs` names"));
        }
        let text = text::normalize(text);
        Self::read(&yaml::parse_one(CONFIG_FILE, &text)?, text.len())
            .map_err(|error| error.source(&text))
    }

    fn read(root: &Node, bytes: usize) -> Result<Self, Diagnostic> {
        check_expanded_size(root)?;
        let shared: raw::Settings = yaml::deserialize(CONFIG_FILE, root)?;
        let Some(listed) = shared.environments.and(root.get("environments")) else {
            let error = Diagnostic::new(CONFIG_FILE, "there are no `environments`");
            return Err(error
                .fix("add one, such as `environments: {staging: {account: \"111111111111\"}}`"));
        };
        yaml::deserialize::<BTreeMap<EnvironmentName, IgnoredAny>>(CONFIG_FILE, listed)?;
        let entries = listed.entries();
        if entries.len() > MAX_ENVIRONMENTS
            || entries.len() * bytes.saturating_sub(listed.range.len()) > MAX_INHERITED_BYTES
        {
            let message = format!(
                "more than {MAX_ENVIRONMENTS} environments, or too much for each to inherit"
            );
            return Err(listed
                .error(CONFIG_FILE, message)
                .fix("split the repository, or move `vars` into `inputs`"));
        }

        let defaults = root.without("environments");
        let mut environments: BTreeMap<EnvironmentName, Environment> = BTreeMap::new();
        for (key, own) in entries {
            if let Some((nested, _)) = own.entry("environments") {
                return Err(nested.error(CONFIG_FILE, "`environments` belongs at the top level"));
            }
            let environment = Environment::read(
                yaml::deserialize(CONFIG_FILE, key)?,
                key,
                &own.over(&defaults),
            )?;
            let others = environments.values().chain([&environment]);
            if let Some((message, fix)) = others
                .into_iter()
                .find_map(|other| clash(&environment, other))
            {
                return Err(key.error(CONFIG_FILE, message).fix(fix));
            }
            environments.insert(environment.name.clone(), environment);
        }
        Ok(Self {
            environments,
            owner_index: OnceLock::new(),
        })
    }

    pub fn environments(&self) -> impl Iterator<Item = &Environment> {
        self.environments.values()
    }

    pub fn get(&self, name: &EnvironmentName) -> Option<&Environment> {
        self.environments.get(name)
    }

    /// Whether some environment owns this file, or watches it as a shared one.
    pub fn covers(&self, file: &str) -> bool {
        let mut settings = self.candidates(file).map(|environment| &environment.files);
        settings.any(|files| files.owns(file) || files.shared.matches(file))
    }

    /// The environments that own this file, by name.
    pub fn owners(&self, file: &str) -> impl Iterator<Item = &Environment> {
        self.candidates(file).filter(move |one| one.owns(file))
    }

    fn candidates(&self, file: &str) -> impl Iterator<Item = &Environment> {
        let index = self
            .owner_index
            .get_or_init(|| OwnerIndex::of(self.environments()));
        let names = index.candidates(file).into_iter();
        names.filter_map(|name| self.get(name))
    }

    /// The environments with these names, or all of them for none.
    pub fn chosen(&self, names: &[String]) -> Result<Vec<&Environment>, Diagnostic> {
        names
            .iter()
            .try_for_each(|name| self.named(name).map(drop))?;
        let named =
            |environment: &&Environment| names.iter().any(|name| name == environment.name.as_str());
        Ok(self
            .environments()
            .filter(|environment| names.is_empty() || named(environment))
            .collect())
    }

    /// The environment whose name a person typed. The error suggests the nearest.
    pub fn named(&self, name: &str) -> Result<&Environment, Diagnostic> {
        name.parse()
            .ok()
            .and_then(|name| self.get(&name))
            .ok_or_else(|| {
                let names: Vec<&str> = self
                    .environments
                    .keys()
                    .map(EnvironmentName::as_str)
                    .collect();
                Diagnostic::new(CONFIG_FILE, format!("there is no environment `{name}`"))
                    .fix(text::suggest(name, &names))
            })
    }
}

/// Refuses a short file whose aliases and environments multiply it, before anything is copied.
fn check_expanded_size(root: &Node) -> Result<(), Diagnostic> {
    let listed = root.get("environments");
    let copies = 1 + listed.map_or(0, |listed| listed.entries().len());
    let inherited = root.without("environments").expanded_bytes();
    if inherited.saturating_mul(copies) + listed.map_or(0, Node::expanded_bytes)
        <= MAX_EXPANDED_BYTES
    {
        return Ok(());
    }
    let message = format!(
        "with aliases written out, this is too much for each environment to inherit: more than {} MiB in all",
        MAX_EXPANDED_BYTES >> 20
    );
    let error = listed.unwrap_or(root).error(CONFIG_FILE, message);
    Err(error.fix("use fewer aliases, split the repository, or move `vars` into `inputs`"))
}

/// Why two environments, or one with itself, cannot stand together, and the fix.
fn clash(a: &Environment, b: &Environment) -> Option<(String, &'static str)> {
    const OWN_BRANCH: &str =
        "give `pullRequest.branch` a name of its own, such as `arnsync/{environment}`";
    for (pusher, reader) in [(a, b), (b, a)] {
        let branch = &pusher.pull_request.branch;
        if reader
            .base_branch
            .as_ref()
            .is_some_and(|base| base.collides_with(branch))
        {
            return Some((
                format!(
                    "`{}` would push to `{branch}`, the base of `{}`",
                    pusher.name, reader.name
                ),
                OWN_BRANCH,
            ));
        }
    }
    if a.name == b.name {
        return None;
    }
    if a.pull_request.branch.collides_with(&b.pull_request.branch) {
        return Some((
            format!(
                "`{}` and `{}` both use the branch `{}`",
                b.name, a.name, a.pull_request.branch
            ),
            OWN_BRANCH,
        ));
    }
    let shared = a
        .files
        .path
        .certain_overlap(&b.files.path)
        .filter(|_| a.base_branch == b.base_branch)?;
    let shared = if shared.is_empty() { "." } else { shared };
    Some((
        format!("`{}` and `{}` both own `{shared}`", b.name, a.name),
        "put `{environment}` in `path` and in each `output`",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOP: &str = "region: eu-central-1\nrole: arn:aws:iam::{account}:role/updater\n";

    #[test]
    fn maps_merge_and_lists_replace() {
        let text = "\u{feff}region: eu-central-1\r\nvars: {a: 1, deep: {x: 007}}\r\n\
                    pullRequest: {labels: [one], draft: true}\r\nenvironments:\r\n  dev:\r\n    \
                    account: 012345670123\r\n    vars: {deep: {y: '2'}}\r\n    pullRequest: {labels: two}";
        let config = Config::parse(text).unwrap();
        let dev = config.named("dev").unwrap();
        assert_eq!(dev.account.as_str(), "012345670123");
        assert_eq!(
            serde_json::json!(dev.vars),
            serde_json::json!({"a": 1, "deep": {"x": "007", "y": "2"}})
        );
        assert_eq!(
            (&dev.pull_request.labels[..], dev.pull_request.draft),
            (&["two".to_owned()][..], true)
        );
    }

    #[test]
    fn mistakes_have_a_place_and_a_fix() {
        for (environments, expected) in [
            (
                "  a: {acount: 1}",
                ":4:7: unknown key `acount` (did you mean `account`?)",
            ),
            (
                "  a: {account: 1111}",
                ":4:16: `1111` is not an AWS account id",
            ),
            ("  a: {}", ":4:3: the environment `a` has no `account`"),
            ("  a b: {}", ":4:3: `a b` cannot name an environment"),
            ("  a: {}\n  a: {}", ":5:3: the key `a` stands twice"),
            (
                "  a: {account: 111111111111, path: [x, ../y]}",
                ":4:40: the path \"../y\" leaves the repository",
            ),
            (
                "  a: {account: 111111111111, path: 'e/{env}'}",
                ":4:36: unknown placeholder `{env}`",
            ),
            (
                "  a: {account: 111111111111, deployer: argo}",
                ":4:40: unknown value `argo`",
            ),
            (
                "  a: {account: 111111111111, baseBranch: arnsync/a}",
                "`a` would push to `arnsync/a`",
            ),
            (
                "  a: &a {account: 111111111111, path: x}\n  b: *a",
                ":5:3: `a` and `b` both own `x`",
            ),
            (
                "  a: &a {account: 111111111111, pullRequest: {branch: x}}\n  b: *a",
                "both use the branch `x`",
            ),
        ] {
            let error = Config::parse(&format!("{TOP}environments:\n{environments}\n"))
                .unwrap_err()
                .to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
