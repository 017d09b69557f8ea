//! What is checked.

use super::builds::BuildAccess;
use super::neighbours::Neighbours;
use crate::config::Config;
use crate::workspace::Workspace;

/// One environment in the revision that is checked.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub config: &'a Config,
    pub workspace: &'a Workspace<'a>,
    pub neighbours: &'a Neighbours,
    pub builds: BuildAccess<'a>,
}
