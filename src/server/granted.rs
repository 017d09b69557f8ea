//! AWS as one repository's grants let it be seen.

use std::sync::Arc;

use tokio::runtime::Handle;

use super::settings::Grants;
use crate::aws::{Access, Aws, Identity, Reader};
use crate::base::arn::RoleArn;
use crate::base::failure::NeedsPerson;
use crate::check::BuildAccess;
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
        let no_role = || {
            NeedsPerson::new(
                format!("the environment `{}` has no `role`", environment.name),
                "add one to .arnsync.yaml, since the server lends no repository its own identity",
            )
        };
        let role = environment.role.as_ref().ok_or_else(no_role)?;
        Ok(Access {
            account: environment.account.clone(),
            region: environment.region.clone(),
            identity: self.identity(role)?,
        })
    }

    /// Whether a grant lets the repository's builds run.
    pub fn builds(&self) -> BuildAccess<'static> {
        let mut grants = self.grants.of(&self.repository.name, self.repository.owner);
        if grants.any(|grant| grant.builds) {
            BuildAccess::Run
        } else {
            BuildAccess::NotGranted
        }
    }

    /// The role as a grant allows it.
    fn identity(&self, role: &RoleArn) -> Result<Identity, NeedsPerson> {
        let StoredRepository {
            id, name, owner, ..
        } = self.repository;
        let refused = || {
            NeedsPerson::new(
                format!("no grant lets {name} use the role {role}"),
                "correct `role`, or have the server's operator list it under `roles` in the repository's grant",
            )
        };
        let grant = self
            .grants
            .for_role(name, *owner, role)
            .ok_or_else(refused)?;
        let position = self
            .grants
            .0
            .iter()
            .position(|listed| std::ptr::eq(listed, grant));
        let grant = grant.clone();
        Ok(Identity::Granted {
            grant: position.ok_or_else(refused)?,
            role: role.clone(),
            external_id: grant.external_id.clone(),
            session_name: format!("arnsync-{id}"),
            allows_parameter: Arc::new(move |name| grant.allows_parameter(name)),
        })
    }
}

impl Sources for GrantedAws<'_> {
    fn open(&self, environment: &Environment) -> anyhow::Result<Box<dyn Source + Send + '_>> {
        // An account that no grant allows fails only the reads that need it.
        let further = environment.accounts.values().map(|further| {
            let identity = self.identity(&further.role);
            (
                further.account.clone(),
                identity.map_err(|refusal| refusal.to_string()),
            )
        });
        let reader = Reader::new(self.aws, self.access(environment)?, self.runtime.clone());
        Ok(Box::new(reader.with_accounts(further.collect())))
    }
}
