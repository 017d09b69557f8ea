//! Tells environments from the names of folders and files.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::files::MARKED_EXTENSIONS;
use crate::base::names::EnvironmentName;
use crate::base::repo_path::RepoPath;

/// Stands for an environment's name in a pattern.
pub const ENVIRONMENT: &str = "{environment}";
pub const DEFAULT_PATH: &str = "environments/{environment}";

/// Folders whose subfolders are environments, the surest first.
const CONTAINERS: [&[&str]; 2] = [
    &["environments", "envs", "stages"],
    &["env", "overlays", "clusters"],
];
const SHARED: [&str; 9] = [
    "base",
    "bases",
    "common",
    "components",
    "default",
    "global",
    "modules",
    "shared",
    "templates",
];

/// `staging`, `prod-eu`, `dev2`, but not `dev-portal`.
const USUAL_NAME: &str = "(?:development|dev|staging|stage|stg|qa|uat|sandbox|preprod|production|prod|prd)\
                          (?:-(?:eu|us|ap|ca|sa|me|af)(?:-[a-z]+-[0-9])?)?(?:-?[0-9]+)?";

/// Whether a file's name ends in something other than a data format's extension, as a template's does.
pub fn is_template(path: &RepoPath) -> bool {
    !MARKED_EXTENSIONS.contains(&path.extension()) && path.extension() != "json"
}

/// The environments that these paths name.
pub fn names(files: &[RepoPath]) -> BTreeSet<EnvironmentName> {
    static FOLDER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("^{USUAL_NAME}$")).expect("the pattern is valid"));
    static FILE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"(?:^|[._-])({USUAL_NAME})(?:[._-]values)?\."))
            .expect("the pattern is valid")
    });
    let contained = |containers: &[&str]| -> BTreeSet<EnvironmentName> {
        let names = files.iter().filter_map(|file| {
            let mut pairs = folders(file).zip(folders(file).skip(1));
            pairs
                .find(|(above, name)| containers.contains(above) && !SHARED.contains(name))?
                .1
                .parse()
                .ok()
        });
        names.collect()
    };
    let usual = |file: &RepoPath| {
        let in_file = || Some(FILE.captures(file.file_name())?.get(1)?.as_str());
        folders(file)
            .find(|folder| FOLDER.is_match(folder))
            .or_else(in_file)?
            .parse()
            .ok()
    };
    let mut sure = CONTAINERS
        .into_iter()
        .map(contained)
        .filter(|names| !names.is_empty());
    sure.next()
        .unwrap_or_else(|| files.iter().filter_map(usual).collect())
}

fn folders(file: &RepoPath) -> impl Iterator<Item = &str> {
    file.folders().next().unwrap_or_default().split('/')
}

/// What `path` has to say to give each environment the folders and files that bear its name.
pub fn patterns(files: &[RepoPath], names: &BTreeSet<EnvironmentName>) -> Vec<String> {
    // `prod-eu` is tried before `prod`.
    let mut names: Vec<&str> = names.iter().map(EnvironmentName::as_str).collect();
    names.sort_by_key(|name| std::cmp::Reverse(name.len()));
    // Paths of one depth, top folder and last part become one glob.
    let mut globs: BTreeMap<(usize, Option<&str>, String), Vec<&str>> = BTreeMap::new();
    for (above, last) in files.iter().filter_map(|file| split(file, &names)) {
        let merged = globs
            .entry((above.len(), above.first().copied(), last))
            .or_insert(above.clone());
        for (kept, part) in merged.iter_mut().zip(above) {
            if *kept != part || part.contains(['*', '?', '[', '{']) {
                *kept = "*";
            }
        }
    }
    let patterns: BTreeSet<String> = globs
        .into_iter()
        .map(|((.., last), above)| [above, vec![&last]].concat().join("/"))
        .collect();
    if patterns.is_empty() {
        vec![DEFAULT_PATH.to_owned()]
    } else {
        patterns.into_iter().collect()
    }
}

/// The folders above the first part that names an environment, and that part with the name taken out.
fn split<'a>(file: &'a RepoPath, names: &[&str]) -> Option<(Vec<&'a str>, String)> {
    let mut parts: Vec<&str> = file.as_str().split('/').collect();
    let name = parts.pop()?;
    if let Some(at) = parts.iter().position(|part| names.contains(part)) {
        parts.truncate(at);
        return Some((parts, ENVIRONMENT.to_owned()));
    }
    // Whoever owns an output owns its template.
    let name = if is_template(file) {
        name.rsplit_once('.')?.0
    } else {
        name
    };
    let is_edge = |c: char| "._-".contains(c);
    let last = names.iter().find_map(|environment| {
        let mut sides = name
            .match_indices(environment)
            .map(|(at, found)| (&name[..at], &name[at + found.len()..]));
        let (before, after) = sides.find(|(before, after)| {
            let after = after
                .strip_prefix(is_edge)
                .and_then(|rest| rest.strip_prefix("values"))
                .unwrap_or(after);
            (before.is_empty() || before.ends_with(is_edge)) && after.starts_with('.')
        })?;
        Some(format!("{before}{ENVIRONMENT}{after}"))
    });
    last.filter(|_| !name.contains(['*', '?', '[', '{']))
        .map(|last| (parts, last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_layouts() {
        for (files, expected_names, expected_patterns) in [
            (
                "environments/blue/a.yaml environments/base/a.yaml charts/a/values.yaml",
                "blue",
                "environments/{environment}",
            ),
            (
                "apps/a/overlays/x/k.yaml apps/b/overlays/y/k.yaml apps/a/base/k.yaml",
                "x y",
                "apps/*/overlays/{environment}",
            ),
            (
                "clusters/prod/a.yaml apps/prod/a.yaml apps/base/a.yaml",
                "prod",
                "apps/{environment} clusters/{environment}",
            ),
            (
                "charts/a/values-prod.yaml charts/b/values-prod-eu.yaml.gotmpl charts/b/values-ha.yaml",
                "prod prod-eu",
                "charts/*/values-{environment}.yaml",
            ),
            (
                "tf/staging.tfvars tf/dev.auto.tfvars",
                "dev staging",
                "tf/{environment}.auto.tfvars tf/{environment}.tfvars",
            ),
            (
                "qa/a.yaml apps/dev-portal/product.yaml apps/qa-tools.yaml",
                "qa",
                "{environment}",
            ),
            ("values.yaml", "", "environments/{environment}"),
        ] {
            let files: Vec<RepoPath> = files
                .split(' ')
                .map(|file| RepoPath::new(file).unwrap())
                .collect();
            let found = names(&files);
            assert_eq!(
                found
                    .iter()
                    .map(EnvironmentName::as_str)
                    .collect::<Vec<_>>()
                    .join(" "),
                expected_names
            );
            assert_eq!(patterns(&files, &found).join(" "), expected_patterns);
        }
    }
}
