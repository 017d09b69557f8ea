//! `account-id-unquoted`: account ids that YAML reads as numbers.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::pass::Pass;
use crate::base::arn::AccountId;
use crate::base::repo_path::RepoPath;
use crate::base::yaml::{self, Node};
use crate::check::document::Document;
use crate::check::finding::Finding;
use crate::config::raw::Deployer;
use crate::config::{CONFIG_FILE, Rule};

/// Only a file with twelve digits that stand alone is worth parsing.
static BARE_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\s\[,][0-9]{12}(?:[\s,\]}]|$)").expect("the pattern is valid"));

/// The keys under which Flux, Argo CD and Kustomize embed Helm values in their own objects.
const EMBEDDED_VALUES: [&str; 3] = ["values", "valuesObject", "valuesInline"];

/// Who reads a part of a file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ReadBy {
    /// It makes a float of every number.
    Helm,
    /// It keeps a number's value, but not a leading zero.
    Other,
}

pub(super) fn check(pass: &mut Pass) {
    let documents = pass.cluster.documents;
    for document in documents.owned().filter(|document| document.is_data) {
        let path = &document.path;
        let is_yaml = matches!(path.extension(), "yaml" | "yml") && path.as_str() != CONFIG_FILE;
        if !is_yaml || !BARE_NUMBER.is_match(&document.text) {
            continue;
        }
        let roots = yaml::parse(path.as_str(), &document.text).unwrap_or_default();
        let mut search = Search {
            accounts: known_accounts(pass, document),
            found: BTreeMap::new(),
        };
        for root in &roots {
            let is_values = root.get("apiVersion").is_none() && holds_values(pass, path);
            let reader = if is_values {
                ReadBy::Helm
            } else {
                ReadBy::Other
            };
            search.visit(root, "", reader);
        }
        let found = search.found.into_values();
        pass.findings
            .extend(found.map(|(node, reader)| finding(path, node, reader)));
    }
}

/// The accounts of the configuration, and those that the file's ids state.
fn known_accounts<'a>(pass: &Pass<'a>, document: &'a Document) -> HashSet<&'a str> {
    let own = pass.config.environments().map(|one| &one.account);
    let further = pass.environment.accounts.values().map(|one| &one.account);
    let stated = document.ids.iter().flat_map(|id| &id.origin.account);
    let all = own.chain(further).chain(stated);
    all.map(AccountId::as_str).collect()
}

/// Whether a file that is no manifest is likely to be given to Helm.
fn holds_values(pass: &Pass, path: &RepoPath) -> bool {
    let mut words = path.as_str().split(|c: char| !c.is_alphabetic());
    words.any(|word| matches!(word, "values" | "helm" | "helmfile" | "chart" | "charts"))
        || pass.environment.deployer == Some(Deployer::Helm)
}

struct Search<'a> {
    accounts: HashSet<&'a str>,
    /// By where each starts, since an alias leads to the same node again.
    found: BTreeMap<usize, (&'a Node, ReadBy)>,
}

impl<'a> Search<'a> {
    /// Looks through a value. `key` is the nearest key above it.
    fn visit(&mut self, node: &'a Node, key: &str, reader: ReadBy) {
        for item in node.items() {
            self.visit(item, key, reader);
        }
        for (key, value) in node.entries() {
            let key = key.text().unwrap_or_default();
            let embeds_values = EMBEDDED_VALUES.contains(&key) && value.is_map();
            self.visit(
                value,
                key,
                if embeds_values { ReadBy::Helm } else { reader },
            );
        }
        let Some(digits) = node
            .plain()
            .filter(|text| text.parse::<AccountId>().is_ok())
        else {
            return;
        };
        let is_account =
            self.accounts.contains(digits) || key.to_ascii_lowercase().contains("account");
        if is_account && (reader == ReadBy::Helm || digits.starts_with('0')) {
            self.found.insert(node.range.start, (node, reader));
        }
    }
}

fn finding(path: &RepoPath, node: &Node, reader: ReadBy) -> Finding {
    let digits = node.text().unwrap_or_default();
    let harm = match reader {
        ReadBy::Helm => format!("a Helm template prints it as `{}`", as_helm_prints(digits)),
        ReadBy::Other => "most programs drop its zero or take it for octal".to_owned(),
    };
    let message = format!("the account id `{digits}` is a bare number, so {harm}");
    let diagnostic = node.error(path.as_str(), message);
    let fix = format!("write `\"{digits}\"`");
    Finding::error(Rule::AccountIdUnquoted, diagnostic.fix(fix)).warning()
}

/// The number in Go's form for a large float, such as `1.23456789012e+11`.
fn as_helm_prints(digits: &str) -> String {
    let octal = digits.strip_prefix('0');
    let octal = octal.and_then(|rest| u64::from_str_radix(rest, 8).ok());
    let number = octal.or(digits.parse().ok()).unwrap_or_default();
    let scientific = format!("{number:e}");
    match scientific.split_once('e') {
        Some((mantissa, exponent)) if number >= 1_000_000 => format!("{mantissa}e+{exponent:0>2}"),
        _ => number.to_string(),
    }
}
