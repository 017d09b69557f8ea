//! Where a command's answers come from: AWS with the caller's credentials, or an inventory file.

use std::collections::BTreeSet;
use std::path::Path;

use tokio::runtime::Runtime;

use super::Sources;
use super::inventory_file::InventoryFile;
use crate::aws::{Access, Aws, FurtherAccounts, Identity, Reader};
use crate::base::arn::{AccountId, Region};
use crate::base::diagnostic::Diagnostic;
use crate::config::Environment;
use crate::lookup::{Inventory, Need, Read, Reread, Source};

/// Whose identity a command reads AWS with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RoleUse {
    /// The environment's `role`, if it has one.
    Assume,
    /// The caller's own, whatever `role` says.
    Ignore,
}

impl RoleUse {
    /// How the caller reaches this environment's account.
    pub fn access(self, environment: &Environment) -> Access {
        let role = environment.role.clone().filter(|_| self == Self::Assume);
        Access {
            account: environment.account.clone(),
            region: environment.region.clone(),
            identity: Identity::Caller(role),
        }
    }

    /// How the caller reaches the environment's further accounts. Its own identity cannot be in them
    /// too, so their roles are assumed in any case.
    fn further_accounts(environment: &Environment) -> FurtherAccounts {
        let accounts = environment.accounts.values();
        let identities = accounts.map(|further| {
            (
                further.account.clone(),
                Ok(Identity::Caller(Some(further.role.clone()))),
            )
        });
        identities.collect()
    }
}

/// The source of a command's answers, for all of its environments.
pub enum Answers {
    Live {
        aws: Box<Aws>,
        runtime: Runtime,
        role_use: RoleUse,
    },
    Saved {
        file: String,
        saved: InventoryFile,
    },
}

impl Answers {
    pub fn live(role_use: RoleUse) -> anyhow::Result<Self> {
        Ok(Self::Live {
            aws: Box::default(),
            runtime: Runtime::new()?,
            role_use,
        })
    }

    pub fn from_file(file: &Path) -> anyhow::Result<Self> {
        Ok(Self::Saved {
            file: file.display().to_string(),
            saved: InventoryFile::read(file)?,
        })
    }

    /// What is known about the environment so far, and where to ask for more.
    pub fn of(
        &self,
        environment: &Environment,
    ) -> anyhow::Result<(Inventory, Box<dyn Source + Send + '_>)> {
        let Environment {
            account, region, ..
        } = environment;
        match self {
            Self::Live {
                aws,
                runtime,
                role_use,
            } => {
                let inventory = Inventory::of(environment);
                let reader =
                    Reader::new(aws, role_use.access(environment), runtime.handle().clone())
                        .with_accounts(RoleUse::further_accounts(environment));
                Ok((inventory, Box::new(reader)))
            }
            Self::Saved { file, saved } => {
                let found = saved.environments.get(&environment.name);
                let inventory = found
                    .filter(|found| found.account == *account && found.region == *region)
                    .ok_or_else(|| {
                        Diagnostic::new(
                            file,
                            format!(
                                "this inventory has no answers for `{}` in account {account}, \
                                 {region}",
                                environment.name
                            ),
                        )
                        .fix("write a new one with `arnsync inventory`")
                    })?;
                let mut inventory = inventory.clone();
                inventory.accounts = Inventory::of(environment).accounts;
                Ok((inventory, Box::new(NoFurtherReads)))
            }
        }
    }
}

impl Answers {
    /// The account of the caller's own credentials, and the region of the caller's profile.
    pub(super) fn caller(&self) -> anyhow::Result<(AccountId, Option<Region>)> {
        let (aws, runtime) = self.connection()?;
        runtime.block_on(aws.caller())
    }

    /// Reads the caller's own account, for files that no configuration assigns to an environment.
    pub(super) fn of_caller(
        &self,
        account: &AccountId,
        region: &Region,
    ) -> anyhow::Result<(Inventory, Box<dyn Source + Send + '_>)> {
        let (aws, runtime) = self.connection()?;
        let access = Access {
            account: account.clone(),
            region: region.clone(),
            identity: Identity::Caller(None),
        };
        let reader = Reader::new(aws, access, runtime.handle().clone());
        Ok((
            Inventory::new(account.clone(), region.clone()),
            Box::new(reader),
        ))
    }

    fn connection(&self) -> anyhow::Result<(&Aws, &Runtime)> {
        match self {
            Self::Live { aws, runtime, .. } => Ok((aws, runtime)),
            Self::Saved { .. } => anyhow::bail!("an inventory file needs an .arnsync.yaml"),
        }
    }
}

impl Sources for Answers {
    fn open(&self, environment: &Environment) -> anyhow::Result<Box<dyn Source + Send + '_>> {
        Ok(self.of(environment)?.1)
    }
}

/// The source behind an inventory file. What the file does not hold is unknown, not absent.
struct NoFurtherReads;

impl Source for NoFurtherReads {
    fn read(&mut self, needs: &BTreeSet<Need>, inventory: &mut Inventory) -> anyhow::Result<()> {
        for need in needs {
            if *inventory.state(need) == Read::Unread {
                inventory.deny(
                    need,
                    "the inventory file does not hold that answer; write a new one with `arnsync \
                     inventory`",
                );
            }
        }
        Ok(())
    }

    fn read_again(&mut self, _: &BTreeSet<Need>, _: &mut Inventory) -> anyhow::Result<Reread> {
        Ok(Reread::Same)
    }
}
