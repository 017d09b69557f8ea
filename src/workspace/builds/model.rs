//! One run of `helm` or `kustomize`, as data.

use super::tree::child;
use crate::config::{BuildSetting, CONFIG_FILE};

/// A Helm release or a kustomization. Paths start at the repository's root, which is `""`.
#[derive(Clone, Debug)]
pub struct Build {
    /// The chart, or the folder of the kustomization.
    pub folder: String,
    /// The file that stands for the build in messages: the release's values, or the kustomization.
    pub entry: String,
    /// `None` for Kustomize.
    pub release: Option<Release>,
    /// Every file and folder that it reads, whether it exists or not.
    pub reads: Vec<String>,
    /// The files that its objects' values come from. An earlier one overrides a later one.
    pub sources: Vec<String>,
    /// Why it cannot be run, if that is known beforehand. The text completes "because ".
    pub obstacle: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Release {
    pub name: String,
    /// False if the name was made up from a path.
    pub is_name_configured: bool,
    pub namespace: Option<String>,
    /// In the order of `--values`.
    pub values: Vec<String>,
    /// The folder of each `file://` dependency, and where in the chart Helm expects to find it.
    pub dependencies: Vec<(String, String)>,
}

impl Build {
    /// Stands in for an entry of `builds` that matches nothing.
    pub(super) fn unmatched(setting: &BuildSetting) -> Self {
        let problem = match &setting.helm {
            _ if setting.folders.is_empty() => "is remote, and builds have no network",
            Some(helm) if !helm.releases.is_empty() => "matches no chart with a release",
            Some(_) => "matches no chart",
            None => "matches no kustomization",
        };
        let written = format!("{}: {}", setting.program(), setting.text);
        Self {
            obstacle: Some(format!("`{written}` {problem}")),
            folder: written,
            entry: CONFIG_FILE.to_owned(),
            release: None,
            reads: Vec::new(),
            sources: Vec::new(),
        }
    }

    pub fn program(&self) -> &'static str {
        match self.release {
            Some(_) => "helm",
            None => "kustomize",
        }
    }

    /// Tells it from the environment's other builds, and is the same in every revision.
    pub fn key(&self) -> String {
        let name = self.release.as_ref().map_or("", |release| &release.name);
        format!("{}/{}", self.entry, child(&self.folder, name))
    }
}
