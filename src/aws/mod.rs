//! Reads AWS. Nothing here writes to it, and no run gets an answer that was read before it was requested.
//!
//! What is asked, and what is kept of each reply, is the catalog's business. This module brings the
//! credentials, the protocols, pacing and retries.

mod access;
mod caller;
mod clients;
mod elb;
mod failure;
mod identity;
mod parts;
mod policy;
mod reader;
mod refused_role;
mod request;
mod shared;
mod signed;
mod trust;
mod xml;

pub use access::{Access, FurtherAccounts, Identity};
pub use identity::Aws;
pub use policy::ReadPolicy;
pub use reader::Reader;
pub use refused_role::RefusedRole;
pub use trust::{ActionsRepository, ActionsTrust, Issuer, ServerTrust, trust_policy};
