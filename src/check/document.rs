//! One text that the rules read, and where it came from.

use crate::base::repo_path::RepoPath;
use crate::base::yaml::Node;
use crate::workspace::Occurrence;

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
pub enum Origin {
    /// The file at the document's own path.
    File,
    Template(RepoPath),
}
