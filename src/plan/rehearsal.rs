//! A plan for a day on which every target group has been recreated. It is only ever checked, never written.

use std::collections::HashMap;

use jiff::civil::Date;

use super::model::{Change, FilePlan, Plan};
use super::{rename, words};
use crate::base::text;
use crate::catalog::{self, Kind, arn_hash};
use crate::config::Cause;
use crate::workspace::Workspace;

/// Gives each target group in the environment's files another ARN and another hash, as a repair would.
pub fn rehearsal(workspace: &Workspace, today: Date) -> Plan {
    let paths = workspace
        .owned_files()
        .filter(|path| !workspace.is_template(path));
    let texts: Vec<_> = paths
        .filter_map(|path| Some((path, workspace.read(path).ok()??)))
        .collect();
    let mut successors = HashMap::new();
    for token in texts.iter().flat_map(|(_, text)| catalog::tokens(text)) {
        if let Some((start, _)) = token.text.rsplit_once('/')
            && Some(token.shape) == Kind::TargetGroup.shape(None)
        {
            let successor = format!("{start}/{}", &text::sha256_hex(token.text)[..16]);
            successors.insert(arn_hash(token.text), arn_hash(&successor));
            successors.insert(token.text.to_owned(), successor);
        }
    }
    let is_arn = |id: &str| id.starts_with("arn:");
    let pairs = successors
        .iter()
        .map(|(old, new)| (old.as_str(), new.as_str()));
    let with_hashes: HashMap<&str, &str> = pairs.clone().collect();
    let without_hashes: HashMap<&str, &str> = pairs.filter(|(old, _)| is_arn(old)).collect();

    let mut files = Vec::new();
    for (path, committed) in texts {
        // A hash follows its ARN only where a lookup gives it.
        let templates = workspace.outputs().get(path).into_iter().flatten();
        let mut sources = templates.filter_map(|template| workspace.read(template).ok()?);
        let asks_for_hash =
            committed.contains("field=hash") || sources.any(|source| source.contains("hash"));
        let swaps = if asks_for_hash {
            &with_hashes
        } else {
            &without_hashes
        };
        let text = words::replace(&committed, swaps);
        if text != committed {
            files.push(FilePlan {
                committed: Some(committed),
                change: Some(Change::new(Some(text), Cause::Recreated)),
                hold: None,
                ..FilePlan::new(path, workspace.environment, today)
            });
        }
    }
    rename::apply(workspace, &mut files);
    Plan {
        files,
        ..Plan::default()
    }
}
