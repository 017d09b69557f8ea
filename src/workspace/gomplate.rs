//! gomplate's own configuration, as far as it changes what templates give.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::base::yaml;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Gomplate {
    left: Option<String>,
    right: Option<String>,
    pub missing_key: MissingKey,
    /// These three map an alias to a URL. A `context` entry is a datasource too.
    pub datasources: BTreeMap<String, String>,
    pub context: BTreeMap<String, String>,
    pub templates: BTreeMap<String, String>,
    pub plugins: BTreeSet<String>,
    /// The folder that `excludes` are relative to.
    input_dir: Option<RepoPath>,
    excludes: Vec<String>,
}

/// What reading an absent key does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MissingKey {
    #[default]
    Error,
    Zero,
    #[serde(rename = "default", alias = "invalid")]
    NoValue,
}

/// The file as written. Its other keys say which files to render, as `.arnsync.yaml` now does.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    left_delim: Option<String>,
    right_delim: Option<String>,
    missing_key: Option<MissingKey>,
    datasources: Option<BTreeMap<String, Url>>,
    context: Option<BTreeMap<String, Url>>,
    input_dir: Option<String>,
    excludes: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Url {
    url: String,
}

fn urls(entries: Option<BTreeMap<String, Url>>) -> BTreeMap<String, String> {
    entries
        .into_iter()
        .flatten()
        .map(|(alias, entry)| (alias, entry.url))
        .collect()
}

impl Gomplate {
    pub const FILES: [&str; 2] = [".gomplate.yaml", ".gomplate.yml"];
    pub const IGNORE_FILE: &str = ".gomplateignore";

    pub fn parse(file: &RepoPath, text: &str) -> Result<Self, Diagnostic> {
        Self::read(file.as_str(), &yaml::parse_one(file.as_str(), text)?)
            .map_err(|error| error.source(text::without_bom(text)))
    }

    fn read(file: &str, root: &yaml::Node) -> Result<Self, Diagnostic> {
        if root.is_null() {
            return Ok(Self::default());
        }
        let written: Written = yaml::deserialize(file, root)?;
        let templates = match root.get("templates").filter(|node| !node.is_null()) {
            None => BTreeMap::new(),
            Some(node) if node.is_map() => urls(yaml::deserialize(file, node)?),
            Some(node) => {
                let entry = |entry: &String| {
                    let (alias, url) = entry.split_once('=').unwrap_or((entry, entry));
                    (alias.to_owned(), url.to_owned())
                };
                yaml::deserialize::<Vec<String>>(file, node)?
                    .iter()
                    .map(entry)
                    .collect()
            }
        };
        let plugins = root
            .get("plugins")
            .into_iter()
            .flat_map(yaml::Node::entries);
        Ok(Self {
            left: written.left_delim.filter(|delimiter| !delimiter.is_empty()),
            right: written
                .right_delim
                .filter(|delimiter| !delimiter.is_empty()),
            missing_key: written.missing_key.unwrap_or_default(),
            datasources: urls(written.datasources),
            context: urls(written.context),
            templates,
            plugins: plugins
                .filter_map(|(name, _)| Some(name.text()?.to_owned()))
                .collect(),
            input_dir: written
                .input_dir
                .and_then(|folder| RepoPath::new(&folder).ok()),
            excludes: written.excludes.unwrap_or_default(),
        })
    }

    pub fn delimiters(&self) -> (&str, &str) {
        (
            self.left.as_deref().unwrap_or("{{"),
            self.right.as_deref().unwrap_or("}}"),
        )
    }

    pub fn datasource(&self, alias: &str) -> Option<&str> {
        self.datasources
            .get(alias)
            .or(self.context.get(alias))
            .map(String::as_str)
    }

    /// The files and folders of the repository that its datasources, context and templates name.
    pub fn inputs(&self) -> Vec<String> {
        let urls = [&self.datasources, &self.context, &self.templates]
            .into_iter()
            .flat_map(BTreeMap::values);
        let locations = urls.flat_map(|url| match Location::of(url) {
            Location::Merge(parts) => parts
                .split('|')
                .filter(|part| self.datasource(part).is_none())
                .map(Location::of)
                .collect(),
            single => vec![single],
        });
        let paths = locations.filter_map(|location| match location {
            Location::File(path) => Some(RepoPath::new(path).ok()?.to_string()),
            _ => None,
        });
        paths.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Whether `excludes`, or a `.gomplateignore` among `files`, keeps a template from being rendered.
    pub fn ignored(
        &self,
        root: &Path,
        files: &BTreeSet<RepoPath>,
    ) -> impl Fn(&RepoPath) -> bool + use<> {
        let mut patterns: HashMap<&str, String> = HashMap::new();
        for file in files
            .iter()
            .filter(|file| file.file_name() == Self::IGNORE_FILE)
        {
            if let Ok(saved) = text::read(&file.under(root), file.as_str()) {
                patterns.insert(
                    file.folders().next().unwrap_or_default(),
                    format!("{}\n", text::normalize(&saved)),
                );
            }
        }
        let input_dir = self.input_dir.as_ref().map_or("", RepoPath::as_str);
        patterns
            .entry(input_dir)
            .or_default()
            .push_str(&self.excludes.join("\n"));
        let rules: HashMap<String, Gitignore> = patterns
            .into_iter()
            .map(|(folder, lines)| (folder.to_owned(), gitignore(&lines)))
            .collect();

        // As in git, the nearest file that mentions a path decides, and nothing in an ignored folder comes back.
        move |path| {
            let entries = std::iter::once((path.as_str(), false))
                .chain(path.folders().map(|folder| (folder, true)));
            entries.into_iter().any(|(entry, is_folder)| {
                let above = path.folders().filter(|folder| folder.len() < entry.len());
                let mut verdicts = above.filter_map(|folder| {
                    Some(
                        rules
                            .get(folder)?
                            .matched(entry[folder.len()..].trim_start_matches('/'), is_folder),
                    )
                });
                verdicts
                    .find(|verdict| !verdict.is_none())
                    .is_some_and(|verdict| verdict.is_ignore())
            })
        }
    }
}

/// Like git, it passes over a line that is no pattern.
fn gitignore(lines: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for line in lines.lines() {
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// What a datasource's URL names, its query aside.
pub enum Location<'a> {
    File(&'a str),
    /// `env:NAME`.
    Variable(&'a str),
    /// `merge:a|b`.
    Merge(&'a str),
    Elsewhere,
}

impl<'a> Location<'a> {
    pub fn of(url: &'a str) -> Self {
        let url = url.split_once('?').map_or(url, |(before, _)| before);
        match url
            .split_once(':')
            .filter(|(scheme, _)| !scheme.contains('/'))
        {
            None => Self::File(url),
            Some(("file", path)) => Self::File(path.strip_prefix("//").unwrap_or(path)),
            Some(("env", name)) => Self::Variable(name.trim_start_matches('/')),
            Some(("merge", parts)) => Self::Merge(parts),
            Some(_) => Self::Elsewhere,
        }
    }
}
