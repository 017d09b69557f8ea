//! One text that the rules read, and where it came from.

use std::collections::HashMap;
use std::rc::Rc;

use crate::base::repo_path::RepoPath;
use crate::base::yaml::Node;
use crate::workspace::Occurrence;

/// How Helm starts the line that names the template of the objects after it.
pub const HELM_SOURCE: &str = "# Source: ";

/// The namespace that Helm fills in when it is not told one.
const DEFAULT_NAMESPACE: &str = "default";

#[derive(Clone)]
pub struct Document {
    pub path: RepoPath,
    /// Without a BOM, and with LF line ends.
    pub text: String,
    pub origin: Origin,
    /// False for a kustomization that is only read for what it says about the others.
    pub owned: bool,
    /// Whether it is a manifest or a file of settings, and not a program.
    pub is_data: bool,
    pub ids: Vec<Occurrence>,
    /// Its YAML documents, or `None` if it does not parse. Empty if it holds nothing that a rule reads.
    pub yaml: Option<Vec<Node>>,
}

/// Where a document's text came from, and so where a person has to fix a finding in it.
#[derive(Clone)]
pub enum Origin {
    /// The file at the document's own path.
    File,
    Template(RepoPath),
    /// Helm, Kustomize or another tool. No file has the document's path.
    Build(Rc<Built>),
}

/// What built manifests were made from.
pub struct Built {
    /// The file that stands for the build in messages.
    pub entry: String,
    /// The files that its values come from. An earlier one overrides a later one.
    pub sources: Vec<RepoPath>,
    /// Whether it came from `--manifests`. Its sources are then a guess.
    pub is_stream: bool,
    pub chart: Option<Chart>,
}

/// What is known about a Helm release.
pub struct Chart {
    /// The release's name, if `builds` does not give it. Objects that carry it may have other names in the cluster.
    pub made_up_name: Option<String>,
    pub namespace: Option<String>,
    /// By the name that Helm gives each in its output.
    pub templates: HashMap<String, ChartTemplate>,
}

pub struct ChartTemplate {
    pub path: RepoPath,
    pub text: String,
}

impl Document {
    pub fn built(&self) -> Option<&Built> {
        match &self.origin {
            Origin::Build(built) => Some(built),
            Origin::File | Origin::Template(_) => None,
        }
    }

    pub fn is_built(&self) -> bool {
        self.built().is_some()
    }

    /// The Helm release that it is the output of.
    pub fn chart(&self) -> Option<&Chart> {
        self.built()?.chart.as_ref()
    }

    /// The namespace of one of its objects, given what the object itself says.
    pub fn namespace<'a>(&'a self, written: Option<&'a str>) -> Option<&'a str> {
        match self.chart() {
            // Helm fills in `default` when it is not told, while the deployer will fill in another.
            Some(chart) => written
                .filter(|written| *written != DEFAULT_NAMESPACE || chart.namespace.is_some())
                .or(chart.namespace.as_deref()),
            None => written,
        }
    }
}

impl Built {
    /// The chart's template that gave a line of `output`.
    pub fn template_at(&self, output: &str, line: usize) -> Option<&ChartTemplate> {
        let before = output.lines().take(line);
        let name = before
            .filter_map(|line| line.strip_prefix(HELM_SOURCE))
            .last()?;
        self.chart.as_ref()?.templates.get(name)
    }
}

impl Chart {
    /// Whether a text holds, as whole words, a name or namespace that `builds` did not give the release.
    pub fn has_made_up_words(&self, text: &str) -> bool {
        let namespace = self.namespace.is_none().then_some(DEFAULT_NAMESPACE);
        let mut made_up = self.made_up_name.as_deref().into_iter().chain(namespace);
        made_up.any(|words| {
            text.match_indices(words).any(|(start, _)| {
                !text[..start].ends_with(char::is_alphanumeric)
                    && !text[start + words.len()..].starts_with(char::is_alphanumeric)
            })
        })
    }
}

impl ChartTemplate {
    /// Whether the release's name or namespace can reach the value of this key.
    pub fn may_use_release(&self, key: &str) -> bool {
        const SIGNS: [&str; 5] = [".Release", "include ", "template ", "tpl ", "$"];
        let values: Vec<&str> = self
            .text
            .lines()
            .filter_map(|line| {
                line.split_once(key)?
                    .1
                    .trim_start_matches('"')
                    .strip_prefix(':')
            })
            .collect();
        if values.is_empty() {
            // The key comes from the values, and only `tpl` runs the code in those.
            return self.text.contains("tpl ");
        }
        values.iter().any(|value| {
            let code = value.replace("$.Values", "");
            SIGNS.iter().any(|sign| code.contains(sign))
        })
    }
}
