//! What each file of a repository tells about where it is deployed. Every file is read once.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::deployers::{self, Deployment};
use super::tally::{Source, Tally};
use crate::base::arn::{AccountId, Region};
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::catalog::{Function, Kind};
use crate::config::CONFIG_FILE;
use crate::workspace::index::REGION;
use crate::workspace::inputs::is_in_links_folder;
use crate::workspace::{FileIds, Occurrence, comments, helmfile, placeholders};

/// How far before a value its key is looked for, so that a minified file costs no more than its length.
const KEY_BYTES: usize = 120;

/// The accounts from which AWS itself serves images.
const AWS_REGISTRIES: [&str; 4] = [
    "013241004608",
    "602401143452",
    "763104351884",
    "906394416424",
];

/// Formats whose numbers and region names say nothing about a deployment.
const NOT_SETTINGS: [&str; 8] = ["css", "csv", "html", "ipynb", "js", "lock", "map", "svg"];

/// Top-level folders that hold nothing that is deployed.
const ASIDE_AT_TOP: [&str; 6] = ["doc", "docs", "example", "examples", "tests", "vendor"];
const ASIDE_ANYWHERE: [&str; 3] = ["fixtures", "node_modules", "testdata"];

/// One file, and what it tells.
pub struct File {
    pub path: RepoPath,
    /// How many ids it holds.
    pub ids: usize,
    /// How many of those are ECR images.
    pub(super) images: usize,
    /// How many are buckets, whose names do not show which cloud they are in.
    buckets: usize,
    /// The name and account of each EKS cluster whose ARN it holds.
    pub(super) clusters: Vec<(String, AccountId)>,
    /// Whether it is a template that names one of arnsync's lookups.
    pub has_lookups: bool,
    /// Whether it has an account's id outside any ARN, as a table of accounts does.
    pub has_bare_account: bool,
    pub is_helmfile: bool,
    /// For documentation and test data, the pattern that would exclude it.
    pub(super) aside: Option<String>,
    pub(super) accounts: Tally<AccountId>,
    /// The accounts of its images.
    pub(super) registries: Tally<AccountId>,
    pub(super) regions: Tally<Region>,
    pub(super) deployments: Vec<Deployment>,
}

impl File {
    /// Reads a regular file below `root`. One that cannot be read as text tells nothing.
    pub fn read(root: &Path, path: RepoPath) -> Self {
        let is_ours = path.as_str() == CONFIG_FILE || is_in_links_folder(path.as_str());
        let text = text::read(&path.under(root), path.as_str()).ok();
        let text = text.filter(|text| !is_ours && !text.contains('\0'));
        Self::of(path, &text::normalize(&text.unwrap_or_default()))
    }

    pub(super) fn of(path: RepoPath, text: &str) -> Self {
        let found = FileIds::scan(&path, text, None);
        let aside = aside(&path);
        let mut votes = Votes::default();
        let mut deployments = Vec::new();
        // The descriptions in a definition are full of examples.
        if aside.is_none() && !text.contains("kind: CustomResourceDefinition") {
            votes.add_ids(&found);
            if !NOT_SETTINGS.contains(&path.extension()) {
                votes.add_words(&path, text, &found);
            }
            deployments = deployers::deployments(&path, text);
        }
        let folder = path.as_str().split('/').find_map(region_named);
        if let Some(region) = folder.filter(|_| aside.is_none()) {
            votes.regions.insert((region, Source::Folder, None));
        }
        let kinds = || found.ids.iter().filter_map(|id| Some(id.shape()?.kind));
        Self {
            ids: found.ids.len(),
            images: kinds().filter(|kind| *kind == Kind::EcrRepository).count(),
            buckets: kinds().filter(|kind| *kind == Kind::S3Bucket).count(),
            clusters: found.ids.iter().filter_map(cluster).collect(),
            has_lookups: matches!(path.extension(), "gotmpl" | "tera") && names_a_lookup(text),
            is_helmfile: helmfile::is_one(&path, text),
            has_bare_account: votes.has_bare_account,
            accounts: Tally::of_file(votes.accounts),
            registries: Tally::of_file(votes.registries),
            regions: Tally::of_file(votes.regions),
            aside,
            deployments,
            path,
        }
    }

    /// Whether it shows that its environment is in AWS.
    pub(super) fn uses_aws(&self) -> bool {
        self.aside.is_none() && (self.ids > 0 || self.has_lookups || !self.accounts.is_empty())
    }

    /// Whether it shows that by more than the name of a bucket.
    pub(super) fn surely_uses_aws(&self) -> bool {
        self.uses_aws()
            && (self.ids > self.buckets || self.has_lookups || !self.accounts.is_empty())
    }

    /// Whether it has Argo CD, Flux or helmfile deploy other files.
    pub fn deploys(&self) -> bool {
        !self.deployments.is_empty()
    }

    /// Whether it is more than documentation, test data or a workflow.
    pub(super) fn may_be_deployed(&self) -> bool {
        self.aside.is_none() && !self.path.as_str().starts_with(".github/")
    }

    pub fn has_something_to_watch(&self) -> bool {
        self.may_be_deployed() && (self.ids > 0 || self.has_lookups)
    }

    /// How many of its ids belong to one deployment, as images seldom do.
    pub(super) fn resources(&self) -> usize {
        match self.aside {
            Some(_) => 0,
            None => self.ids - self.images,
        }
    }
}

fn cluster(id: &Occurrence) -> Option<(String, AccountId)> {
    let (prefix, name) = id.id.split_once(":cluster/")?;
    let account = id.origin.account.clone()?;
    prefix.contains(":eks:").then(|| (name.to_owned(), account))
}

/// The region that a whole text names.
pub(super) fn region_named(text: &str) -> Option<Region> {
    static WHOLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("^{REGION}$")).expect("the pattern is valid"));
    WHOLE.is_match(text).then(|| text.parse().ok())?
}

fn aside(path: &RepoPath) -> Option<String> {
    let folder = path.folders().next().unwrap_or_default();
    let top = folder.split('/').next().unwrap_or_default();
    let mut folders = folder.split('/');
    if ASIDE_AT_TOP.contains(&top) {
        Some(top.to_owned())
    } else if let Some(name) = folders.find(|name| ASIDE_ANYWHERE.contains(name)) {
        Some(format!("**/{name}"))
    } else if matches!(path.extension(), "md" | "rst" | "adoc") {
        Some(format!("**/*.{}", path.extension()))
    } else {
        None
    }
}

fn names_a_lookup(template: &str) -> bool {
    static ACTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{[{%][^}]*").expect("the pattern is valid"));
    let code = ACTION
        .find_iter(template)
        .flat_map(|action| action.as_str().split(['"', '`']).step_by(2));
    code.flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && !"._$".contains(c)))
        .any(|word| Function::named(word).is_some())
}

/// What one file says, before it is tallied.
#[derive(Default)]
struct Votes {
    accounts: BTreeSet<(AccountId, Source, Option<Kind>)>,
    registries: BTreeSet<(AccountId, Source, Option<Kind>)>,
    regions: BTreeSet<(Region, Source, Option<Kind>)>,
    has_bare_account: bool,
}

impl Votes {
    fn add_ids(&mut self, found: &FileIds) {
        for id in &found.ids {
            let kind = id.shape().map(|shape| shape.kind);
            let source = match kind {
                _ if id.id.contains(".dkr.") => Source::Image,
                Some(_) => Source::Id,
                None => Source::OtherId,
            };
            match id.origin.account.clone() {
                Some(account) if AWS_REGISTRIES.contains(&account.as_str()) => continue,
                Some(account) if source == Source::Image => {
                    self.registries.insert((account, source, None));
                }
                account => self
                    .accounts
                    .extend(account.map(|account| (account, source, kind))),
            }
            let region = id.origin.region.clone();
            self.regions
                .extend(region.map(|region| (region, source, kind)));
        }
    }

    /// Adds the accounts and regions that stand outside ids and comments.
    fn add_words(&mut self, path: &RepoPath, text: &str, found: &FileIds) {
        static VALUE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&format!(r"(?-u:\b)(?:{REGION}|[0-9]{{12}}(?-u:\b))"))
                .expect("the pattern is valid")
        });
        let comments = LazyCell::new(|| comments::find(path, text));
        // The bucket that holds Terraform's state may be anywhere.
        let is_about_state = path.extension() == "tf"
            && (text.contains("backend \"s3\"") || text.contains("terraform_remote_state"));
        let ids: Vec<Range<usize>> = found.ids.iter().map(|id| id.range.clone()).collect();
        for value in VALUE.find_iter(text) {
            let at = value.start();
            if is_about_state || text::is_within(&ids, at) || text::is_within(&comments, at) {
                continue;
            }
            let key = key_before(text, at);
            if let Ok(region) = value.as_str().parse() {
                let key = key.filter(|(name, _)| name.ends_with("region"));
                let source = key.map_or(Source::Mention, |(_, source)| source);
                self.regions.insert((region, source, None));
            } else if let (Some((name, source)), Ok(account)) = (key, value.as_str().parse()) {
                self.has_bare_account = true;
                if is_account_key(&name) && !placeholders::is_example(&account) {
                    self.accounts.insert((account, source, None));
                }
            }
        }
    }
}

/// The key whose value starts at `offset`, in lower case and without separators.
fn key_before(text: &str, offset: usize) -> Option<(String, Source)> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        // Kubernetes writes a variable's name and its value on two lines.
        let pattern = r#"(?:\n(?:export )?["']?(?<main>[A-Za-z_.-]+)|(?<inner>[A-Za-z0-9_.-]+)(?:["']?\s+value)?)["']?[ \t]*[:=][ \t]*["']?$"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    let start = text.floor_char_boundary(offset.saturating_sub(KEY_BYTES));
    let line_break = if start == 0 { "\n" } else { "" };
    let before = format!("{line_break}{}", &text[start..offset]);
    let found = KEY.captures(&before)?;
    let (name, source) = match found.name("main") {
        Some(name) => (name, Source::MainKey),
        None => (found.name("inner")?, Source::Key),
    };
    let name = name.as_str().to_ascii_lowercase();
    let name = name.replace(['-', '_', '.'], "");
    // `backupRegion` at the top level does not speak for the file.
    let is_plain = matches!(
        name.trim_start_matches("aws"),
        "region" | "defaultregion" | "clusterregion"
    );
    let source = if is_plain || is_account_key(&name) {
        source
    } else {
        Source::Key
    };
    Some((name, source))
}

/// `accountId` is the file's own account, and `peerAccountId` is not.
fn is_account_key(name: &str) -> bool {
    matches!(
        name.trim_start_matches("aws"),
        "account" | "accountid" | "accountnumber"
    )
}
