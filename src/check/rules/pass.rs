//! What a check is given, and where it puts its findings.

use std::collections::HashSet;

use crate::base::repo_path::RepoPath;
use crate::check::cluster::Cluster;
use crate::check::finding::Finding;
use crate::check::kubernetes::Object;
use crate::check::live::Live;
use crate::check::neighbours::Neighbours;
use crate::config::{Config, Environment};

/// One pass of all checks over one environment. Passes repeat until no check asks anything new of AWS.
pub(super) struct Pass<'a> {
    pub config: &'a Config,
    pub environment: &'a Environment,
    /// What the cluster will hold.
    pub cluster: &'a Cluster<'a>,
    /// What the cluster is taken to hold now, if there is a revision to compare with.
    pub deployed: Option<&'a Cluster<'a>>,
    pub neighbours: &'a Neighbours,
    pub live: &'a Live<'a>,
    pub findings: Vec<Finding>,
    /// The ids that a check of their object has looked at.
    pub claimed: HashSet<(&'a RepoPath, &'a str)>,
}

impl<'a> Pass<'a> {
    pub fn add(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// Keeps the checks for any id from reporting one that a check of its object has looked at.
    pub fn claim(&mut self, object: &Object<'a>, id: &'a str) {
        self.claimed.insert((&object.document.path, id));
    }
}
