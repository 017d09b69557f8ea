//! Where a command's answers come from: AWS, or an inventory file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use tokio::runtime::Runtime;

use crate::aws::{Access, Aws, Identity, Reader};
use crate::base::diagnostic::Diagnostic;
use crate::base::names::EnvironmentName;
use crate::base::text;
use crate::config::Environment;
use crate::flow::Sources;
use crate::lookup::{Inventory, Need, Read, Source};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 512 << 20;

#[derive(clap::Args)]
pub struct IdentityArgs {
    /// Use your own AWS identity instead of the environment's role
    #[arg(long)]
    pub no_assume_role: bool,
}

#[derive(clap::Args)]
pub struct AnswerArgs {
    /// Work offline, from what `arnsync inventory` printed
    #[arg(long, value_name = "FILE", conflicts_with = "no_assume_role")]
    pub inventory: Option<PathBuf>,
    #[command(flatten)]
    pub identity: IdentityArgs,
}

/// An inventory file.
#[derive(Serialize, Deserialize)]
pub struct Saved {
    version: u32,
    environments: BTreeMap<EnvironmentName, Inventory>,
}

pub enum Answers {
    Live {
        aws: Box<Aws>,
        runtime: Runtime,
        assume_role: bool,
    },
    Saved {
        file: String,
        saved: Saved,
    },
}

impl IdentityArgs {
    pub fn open(&self) -> anyhow::Result<Answers> {
        Ok(Answers::Live {
            aws: Box::default(),
            runtime: Runtime::new()?,
            assume_role: !self.no_assume_role,
        })
    }
}

impl AnswerArgs {
    pub fn open(&self) -> anyhow::Result<Answers> {
        match &self.inventory {
            Some(file) => Ok(Answers::Saved {
                file: file.display().to_string(),
                saved: Saved::read(file)?,
            }),
            None => self.identity.open(),
        }
    }
}

impl Answers {
    /// What is known about the environment so far, and where to ask for more.
    pub fn of(
        &self,
        environment: &Environment,
    ) -> anyhow::Result<(Inventory, Box<dyn Source + Send + '_>)> {
        let (account, region) = (environment.account.clone(), environment.region.clone());
        match self {
            Self::Live {
                aws,
                runtime,
                assume_role,
            } => {
                let inventory = Inventory::new(account.clone(), region.clone());
                let identity = Identity::Caller(environment.role.clone().filter(|_| *assume_role));
                let reader = Reader::new(
                    aws,
                    Access {
                        account,
                        region,
                        identity,
                    },
                    runtime.handle().clone(),
                );
                Ok((inventory, Box::new(reader)))
            }
            Self::Saved { file, saved } => {
                let found = saved.environments.get(&environment.name);
                let inventory = found
                    .filter(|found| found.account == account && found.region == region)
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
                Ok((inventory.clone(), Box::new(Exhausted)))
            }
        }
    }
}

impl Sources for Answers {
    fn open(&self, environment: &Environment) -> anyhow::Result<Box<dyn Source + Send + '_>> {
        Ok(self.of(environment)?.1)
    }
}

impl Saved {
    pub fn new(environments: BTreeMap<EnvironmentName, Inventory>) -> Self {
        Self {
            version: VERSION,
            environments,
        }
    }

    fn read(file: &Path) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }
        let error = |message: String| {
            Diagnostic::new(file.display(), message).fix("write a new one with `arnsync inventory`")
        };
        let mut bytes = Vec::new();
        std::fs::File::open(file)
            .and_then(|opened| {
                std::io::Read::read_to_end(
                    &mut std::io::Read::take(opened, MAX_BYTES + 1),
                    &mut bytes,
                )
            })
            .with_context(|| format!("cannot read {}", file.display()))?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(error(format!(
                "this inventory is larger than {} MiB",
                MAX_BYTES >> 20
            ))
            .into());
        }
        let json = String::from_utf8(bytes)
            .map_err(|_| error("this file is not UTF-8 text".to_owned()))?;
        let json = text::without_bom(&json);
        let parsed = serde_json::from_str::<Self>(json);
        let version = match &parsed {
            Ok(saved) => Some(saved.version),
            Err(_) => serde_json::from_str::<Head>(json)
                .ok()
                .map(|head| head.version),
        };
        if let Some(version) = version.filter(|version| *version != VERSION) {
            return Err(error(format!(
                "this inventory has format version {version}, and this arnsync reads {VERSION}"
            ))
            .into());
        }
        Ok(parsed.map_err(|cause| {
            error(format!("this is not an inventory: {cause}")).line(cause.line())
        })?)
    }
}

/// What a file does not hold is unknown, not absent.
struct Exhausted;

impl Source for Exhausted {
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

    fn read_again(&mut self, _: &BTreeSet<Need>, _: &mut Inventory) -> anyhow::Result<bool> {
        Ok(false)
    }
}
