//! The file that `arnsync inventory` prints and `--inventory` reads.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Diagnostic;
use crate::base::names::EnvironmentName;
use crate::base::text;
use crate::lookup::Inventory;

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 512 << 20;

/// What AWS answered for each environment.
#[derive(Serialize, Deserialize)]
pub struct InventoryFile {
    version: u32,
    pub environments: BTreeMap<EnvironmentName, Inventory>,
}

impl InventoryFile {
    pub fn new(environments: BTreeMap<EnvironmentName, Inventory>) -> Self {
        Self {
            version: VERSION,
            environments,
        }
    }

    /// Reads a file, and refuses one of another version by its number.
    pub fn read(file: &Path) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }
        let error = |message: String| {
            Diagnostic::new(file.display(), message).fix("write a new one with `arnsync inventory`")
        };
        let mut bytes = Vec::new();
        File::open(file)
            .and_then(|opened| opened.take(MAX_BYTES + 1).read_to_end(&mut bytes))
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
