//! The line ends that `.gitattributes` asks git to store.

use std::collections::BTreeSet;
use std::path::Path;

use git2::{AttrCheckFlags, AttrValue, FileMode, Index, IndexEntry, IndexTime, Repository};

use super::cache::Cache;
use super::changes::Edit;
use super::commit_files::CommitFiles;
use crate::base::names::CommitId;

impl Cache<'_> {
    /// Turns CRLF into LF in each edit where `git add` would, under the attributes of `base`.
    pub fn normalize_line_ends(&self, base: &CommitId, edits: &mut [Edit]) -> anyhow::Result<()> {
        let has_crlf =
            |text: &Option<String>| text.as_ref().is_some_and(|text| text.contains("\r\n"));
        let edits: Vec<&mut Edit> = edits
            .iter_mut()
            .filter(|edit| has_crlf(&edit.text))
            .collect();
        if edits.is_empty() {
            return Ok(());
        }
        let paths = edits.iter().map(|edit| Path::new(edit.path.as_str()));
        let committed = self.files_of(base)?;
        let repository = self.open_with_attributes(&committed, paths)?;
        for edit in edits {
            let attribute = |name| {
                let flags = AttrCheckFlags::INDEX_ONLY | AttrCheckFlags::NO_SYSTEM;
                let value = repository.get_attr_bytes(Path::new(edit.path.as_str()), name, flags);
                value.map(AttrValue::from_bytes)
            };
            let stores_lf = match attribute("text")? {
                AttrValue::True => true,
                AttrValue::False => false,
                // Under `text=auto`, a file that was committed with CRLF keeps it.
                AttrValue::String("auto") => {
                    let file = committed.read(edit.path.as_str())?;
                    !has_crlf(&file.map(|(text, _)| text))
                }
                _ => matches!(attribute("eol")?, AttrValue::String("lf" | "crlf")),
            };
            if stores_lf {
                edit.text = edit.text.as_ref().map(|text| text.replace("\r\n", "\n"));
            }
        }
        Ok(())
    }

    /// Opens a handle whose index, in memory, holds the `.gitattributes` files above `paths`.
    fn open_with_attributes<'p>(
        &self,
        committed: &CommitFiles,
        paths: impl Iterator<Item = &'p Path>,
    ) -> anyhow::Result<Repository> {
        let folders: BTreeSet<&Path> = paths.flat_map(|path| path.ancestors().skip(1)).collect();
        let mut index = Index::new()?;
        for file in folders
            .into_iter()
            .map(|folder| folder.join(".gitattributes"))
        {
            let Some(entry) = committed.entry(&file.to_string_lossy())? else {
                continue;
            };
            if entry.filemode() & 0o170_000 != 0o100_000 {
                continue;
            }
            index
                .add(&IndexEntry {
                    ctime: IndexTime::new(0, 0),
                    mtime: IndexTime::new(0, 0),
                    dev: 0,
                    ino: 0,
                    mode: FileMode::Blob.into(),
                    uid: 0,
                    gid: 0,
                    file_size: 0,
                    id: entry.id(),
                    flags: 0,
                    flags_extended: 0,
                    path: file.into_os_string().into_encoded_bytes(),
                })
                .map_err(|error| {
                    anyhow::anyhow!("cannot read .gitattributes: {}", error.message())
                })?;
        }
        let repository = self.reopen()?;
        repository.set_index(&mut index)?;
        Ok(repository)
    }
}
