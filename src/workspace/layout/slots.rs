//! The places in a path where an environment's name may stand, and the words that people use for one.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::names::EnvironmentName;
use crate::base::repo_path::RepoPath;
use crate::config::TEMPLATE_SUFFIXES;
use crate::workspace::inputs::is_in_links_folder;

const SEPARATORS: [char; 3] = ['-', '_', '.'];

/// A name is looked for among this many words of a file's or folder's name, which bounds the cost.
const MAX_WORDS: usize = 6;

/// Words for the parts of a repository, which never name an environment.
const STRUCTURE: &str = "addons all apps applications argo argocd base bases bin bootstrap charts cluster \
    clusters common components config configs default defaults deploy deployments env environments envs \
    example flux flux-system gen generated global hack helm helmfile infra infrastructure k8s \
    kubernetes kustomization kustomize lib local manifests misc modules namespaces overlays patches \
    platform releases resources sample scripts secrets services shared src template templates terraform \
    tf values variables workloads";

/// Folders whose subfolders are applications.
const APPLICATIONS: &str = "addons applications apps base charts components modules namespaces releases \
    services workloads";

/// Words that name an environment only where they stand beside one that does.
const LESS_USUAL: &str = "acc acceptance alpha beta canary demo dr int lab live management mgmt perf \
    preview sit test testing tst";

/// The spellings of each usual stage.
const STAGES: [&[&str]; 3] = [
    &["production", "prod", "prd"],
    &["staging", "stage", "stg"],
    &["development", "dev"],
];

/// A part of a folder's or file's name. `apps/web/values-prod.yaml` has one whose `name` is `prod`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot<'a> {
    /// The folder that holds the folder or file.
    pub above: &'a str,
    pub before: &'a str,
    pub name: &'a str,
    pub after: &'a str,
    pub is_folder: bool,
}

impl<'a> Slot<'a> {
    /// The name of the folder that holds it.
    pub fn parent(&self) -> &'a str {
        self.above.rsplit('/').next().unwrap_or_default()
    }

    pub fn depth(&self) -> usize {
        match self.above {
            "" => 0,
            above => above.split('/').count(),
        }
    }

    pub fn is_whole_folder(&self) -> bool {
        self.is_folder && self.before.is_empty()
    }

    /// What it shares with the slots of other environments beside it.
    pub fn surroundings(&self) -> (&'a str, &'a str, &'a str, bool) {
        (self.above, self.before, self.after, self.is_folder)
    }

    /// How many bytes of the path lead up to the end of its folder or file.
    pub fn end(&self) -> usize {
        let slash = usize::from(!self.above.is_empty());
        self.above.len() + slash + self.before.len() + self.name.len() + self.after.len()
    }

    /// Whether its file is of a sort that people keep one of for each environment.
    pub fn is_settings_file(&self) -> bool {
        let before = self.before.trim_matches(SEPARATORS);
        let after = self.after.trim_start_matches(SEPARATORS);
        let is_data = matches!(after, "yaml" | "yml" | "json");
        match before {
            _ if self.is_folder => false,
            "" if is_data => self.parent() == "values",
            "" => after.starts_with("values.") || matches!(after, "tfvars" | "auto.tfvars" | "env"),
            "env" => after.is_empty(),
            _ => is_data && before.ends_with("values"),
        }
    }
}

/// The slots of a path: the outermost first, and within a folder or file the longest name first.
pub(super) fn slots(path: &RepoPath) -> Vec<Slot<'_>> {
    let path = path.as_str();
    // Whoever owns an output owns its template.
    let mut outputs = TEMPLATE_SUFFIXES.into_iter();
    let output = outputs.find_map(|suffix| path.strip_suffix(suffix));
    let path = output.unwrap_or(path);
    let mut slots = Vec::new();
    if path.starts_with(".github/") || is_in_links_folder(path) {
        return slots;
    }
    let mut start = 0_usize;
    for part in path.split('/') {
        let above = &path[..start.saturating_sub(1)];
        start += part.len() + 1;
        let is_folder = start <= path.len();
        let first = slots.len();
        for end in name_ends(part, is_folder) {
            let separators = part[..end].rmatch_indices(SEPARATORS);
            let starts = separators.take(MAX_WORDS).map(|(at, _)| at + 1).chain([0]);
            slots.extend(starts.map(|start| Slot {
                above,
                before: &part[..start],
                name: &part[start..end],
                after: &part[end..],
                is_folder,
            }));
        }
        slots[first..].sort_by_key(|slot| std::cmp::Reverse(slot.name.len()));
    }
    slots
}

/// Where a name may end: with its folder or file, before an extension, or before `-values`.
fn name_ends(part: &str, is_folder: bool) -> Vec<usize> {
    let mut ends = vec![part.len()];
    if !is_folder {
        ends.extend(part.rmatch_indices('.').take(3).map(|(at, _)| at));
        ends.extend(part.rfind("-values.").or(part.rfind("_values.")));
    }
    ends
}

/// `staging`, `prod-eu` and `dev2`, but not `dev-portal`.
pub(super) fn is_usual(name: &str) -> bool {
    static USUAL: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = "(?ix) ^(?: development | dev | integration | staging | stage | stg | qa | uat | sandbox
            | (?:pre-?|non-?)? prod(?:uction)? | prd )
            (?: [-_](?:eu|us|ap|ca|sa|me|af) (?:-[a-z]+-[0-9])? )? (?:-?[0-9]+)? $";
        Regex::new(pattern).expect("the pattern is valid")
    });
    USUAL.is_match(name)
}

pub(super) fn is_less_usual(name: &str) -> bool {
    is_among(LESS_USUAL, name)
}

pub(super) fn holds_applications(folder: &str) -> bool {
    is_among(APPLICATIONS, folder)
}

/// Whether a word could be an environment's name at all.
pub(super) fn may_name(word: &str) -> bool {
    word.parse::<EnvironmentName>().is_ok()
        && !is_among(STRUCTURE, word)
        && !word.ends_with("-base")
}

/// The full spelling of a stage, such as `production` for `prod`. Any other name stays as it is.
pub(super) fn stage(name: &str) -> &str {
    let spellings = STAGES.iter().find(|spellings| spellings.contains(&name));
    spellings.map_or(name, |spellings| spellings[0])
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}
