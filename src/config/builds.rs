//! The entries of `builds`, validated and expanded.

use crate::base::patterns::Patterns;
use crate::base::repo_path::RepoPath;

/// The longest name that Helm takes for a release.
pub const MAX_RELEASE_NAME: usize = 53;

/// One entry of `builds`. It may stand for many builds.
#[derive(Clone, Debug)]
pub struct BuildSetting {
    /// The value of `helm` or `kustomize`, for messages.
    pub text: String,
    /// The charts or kustomizations. It is empty for one that is not in the repository.
    pub folders: Patterns,
    /// `None` for Kustomize.
    pub helm: Option<HelmSetting>,
}

#[derive(Clone, Debug)]
pub struct HelmSetting {
    /// For every release.
    pub values: Vec<RepoPath>,
    /// Each matching file is one release. With no pattern, each chart is built once.
    pub releases: Patterns,
    pub name: Option<String>,
    pub namespace: Option<String>,
}

impl BuildSetting {
    pub fn program(&self) -> &'static str {
        match self.helm {
            Some(_) => "helm",
            None => "kustomize",
        }
    }
}

/// Validates the name of a release or a namespace.
pub(super) fn label(text: &str) -> Result<String, String> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let is_trimmed = !text.is_empty() && text.trim_matches('-') == text;
    if is_trimmed && text.chars().all(is_allowed) {
        Ok(text.to_owned())
    } else {
        Err(format!(
            "`{text}` is no Kubernetes name: use lower-case letters and digits, with `-` between them"
        ))
    }
}
