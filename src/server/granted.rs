//! AWS as one repository's grants let it be seen.

use std::sync::Arc;

use tokio::runtime::Handle;

use super::settings::Grants;
use crate::aws::{Access, Aws, Identity, Reader};
use crate::base::failure::NeedsPerson;
use crate::config::Environment;
use crate::flow::Sources;
use crate::lookup::Source;
use crate::store::StoredRepository;

/// Gives each of a repository's environments the role that a grant allows it.
pub struct GrantedAws<'a> {
    pub aws: &'a Aws,
    pub grants: &'a Grants,
    pub repository: &'a StoredRepository,
    pub runtime: &'a Handle,
}

impl GrantedAws<'_> {
    /// The role that an environment may use. None ever gets the server's own credentials.
    pub fn access(&self, environment: &Environment) -> anyhow::Result<Access> {
        let StoredRepository {
            id, name, owner, ..
        } = self.repository;
        let no_role = || {
            NeedsPerson::new(
                format!("the environment `{}` has no `role`", environment.name),
                "add one to .arnsync.yaml, since the server lends no repository its own identity",
            )
        };
        let role = environment.role.clone().ok_or_else(no_role)?;
        let refused = || {
            NeedsPerson::new(
                format!("no grant lets {name} use the role {role}"),
                "correct `role`, or have the server's operator list it under `roles` in the repository's grant",
            )
        };
        let grant = self.grants.for_role(name, *owner, &role);
        let grant = grant.ok_or_else(refused)?.clone();
        let identity = Identity::Granted {
            role,
            external_id: grant.external_id.clone(),
            allows_parameter: Arc::new(move |name| grant.allows_parameter(name)),
            session_name: format!("arnsync-{id}"),
        };
        Ok(Access {
            account: environment.account.clone(),
            region: environment.region.clone(),
            identity,
        })
    }
}

impl Sources for GrantedAws<'_> {
    fn open(&self, environment: &Environment) -> anyhow::Result<Box<dyn Source + Send + '_>> {
        Ok(Box::new(Reader::new(
            self.aws,
            self.access(environment)?,
            self.runtime.clone(),
        )))
    }
}
