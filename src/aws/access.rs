//! Whose answers an environment gets.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::arn::{AccountId, Region, RoleArn};

/// An account, and the identity that reads it.
#[derive(Clone)]
pub struct Access {
    pub account: AccountId,
    /// The environment's region. If AWS is silent there, the run fails.
    pub region: Region,
    pub identity: Identity,
}

/// The identity for each of an environment's further accounts, or why it must not be read.
pub type FurtherAccounts = BTreeMap<AccountId, Result<Identity, String>>;

#[derive(Clone)]
pub enum Identity {
    /// The command line's: the caller's own, or a role that the caller assumes unless it is that role.
    Caller(Option<RoleArn>),
    /// The server's: always a role, within what the operator allows.
    Granted {
        /// The grant's position in the settings. Answers are shared only within one grant.
        grant: usize,
        role: RoleArn,
        external_id: Option<String>,
        session_name: String,
        /// Whether the parameter of this name may be read.
        allows_parameter: Arc<dyn Fn(&str) -> bool + Send + Sync>,
    },
}

impl Identity {
    pub(super) fn allows_parameter(&self, name: &str) -> bool {
        match self {
            Self::Caller(_) => true,
            Self::Granted {
                allows_parameter, ..
            } => allows_parameter(name),
        }
    }
}
