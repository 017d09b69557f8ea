//! The files that builds read, as a plan would leave them.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use anyhow::Context;

use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::check::outputs::Planned;
use crate::workspace::Entry;
use crate::workspace::builds::{Build, child};

/// The most that is copied for one build.
const MAX_BYTES: usize = 128 << 20;

/// One state of an environment's files.
pub(super) struct Revision<'a> {
    pub planned: Planned<'a>,
    /// By file or folder. Many builds read the same chart or base.
    digests: HashMap<&'a str, String>,
}

impl<'a> Revision<'a> {
    pub fn new(planned: Planned<'a>) -> Self {
        Self {
            planned,
            digests: HashMap::new(),
        }
    }

    /// Every build but the releases whose own file does not exist in this state.
    pub fn builds(&self) -> Vec<&'a Build> {
        let is_removed = |path: &str| {
            let change = self
                .planned
                .plan
                .file(path)
                .and_then(|file| file.proposed());
            change.is_some_and(|change| change.text.is_none())
        };
        let builds = self.planned.workspace.builds().iter();
        builds.filter(|build| !is_removed(&build.entry)).collect()
    }

    /// A text that is the same for two builds exactly when their arguments and files are.
    pub fn digest(&mut self, build: &'a Build) -> String {
        let mut parts = format!("{build:?}");
        for read in &build.reads {
            if !self.digests.contains_key(read.as_str()) {
                self.digests.insert(read, self.digest_of(read));
            }
            parts.extend(self.digests.get(read.as_str()).map(String::as_str));
        }
        text::sha256_hex(parts)
    }

    fn digest_of(&self, read: &str) -> String {
        let files = self.paths(read).into_iter().map(|path| {
            let bytes = self.bytes(path).ok().flatten();
            format!("{path} {:?}\n", bytes.map(text::sha256_hex))
        });
        text::sha256_hex(files.collect::<String>())
    }

    /// The files and links at or below a path, and the outputs that belong there.
    fn paths(&self, read: &str) -> BTreeSet<&'a RepoPath> {
        let workspace = self.planned.workspace;
        let inside = child(read, "");
        let saved = workspace.entries_at(read);
        let saved = saved.filter(|(_, entry)| *entry != Entry::Folder);
        let outputs = workspace.outputs().keys();
        let outputs =
            outputs.filter(|path| path.as_str() == read || path.as_str().starts_with(&inside));
        saved.map(|(path, _)| path).chain(outputs).collect()
    }

    /// A file's content, or `None` if there is no regular file at that path.
    fn bytes(&self, path: &RepoPath) -> anyhow::Result<Option<Vec<u8>>> {
        let Planned { workspace, plan } = self.planned;
        if let Some(change) = plan.file(path.as_str()).and_then(|file| file.proposed()) {
            return Ok(change.text.clone().map(String::into_bytes));
        }
        if workspace.entry(path) != Some(Entry::File) {
            return Ok(None);
        }
        let bytes = text::read_bytes(&path.under(workspace.checkout.root()))
            .with_context(|| format!("`{path}` cannot be read"))?;
        anyhow::ensure!(
            bytes.len() <= text::MAX_FILE_BYTES,
            "`{path}` is larger than {} MiB",
            text::MAX_FILE_BYTES >> 20
        );
        anyhow::ensure!(
            !text::is_lfs_pointer(&bytes),
            "`{path}` is stored in Git LFS"
        );
        Ok(Some(bytes))
    }

    /// Why a build would lack one of its files, if it would. The text completes "because ".
    pub fn gap(&self, build: &Build) -> Option<String> {
        let Planned { workspace, plan } = self.planned;
        // The tool chart-testing keeps its values there, often as links, and no release reads them.
        let for_tests = child(&build.folder, "ci/");
        let mut paths = build.reads.iter().flat_map(|read| self.paths(read));
        let in_folders = paths.find_map(|path| match workspace.entry(path) {
            Some(Entry::Link) if !path.as_str().starts_with(&for_tests) => {
                Some(is_link(path.as_str()))
            }
            None if plan
                .file(path.as_str())
                .is_none_or(|file| file.proposed().is_none()) =>
            {
                Some(format!("`{path}` has not been rendered"))
            }
            _ => None,
        });
        let reads = build.reads.iter();
        let mut on_the_way =
            reads.flat_map(|read| read.match_indices('/').map(|(at, _)| &read[..at]));
        let link = on_the_way.find(|folder| workspace.entry(folder) == Some(Entry::Link));
        in_folders.or(link.map(is_link))
    }

    /// Writes a build's files below `root`, each at its own path. Links are left out.
    pub fn copy(&self, build: &Build, root: &Path) -> anyhow::Result<()> {
        let in_place = build.reads.iter().map(|read| (read, read));
        let releases = build.release.iter();
        let dependencies = releases.flat_map(|release| &release.dependencies);
        let dependencies = dependencies.map(|(source, place)| (source, place));
        let mut total = 0;
        for (source, place) in in_place.chain(dependencies) {
            for path in self.paths(source) {
                let Some(bytes) = self.bytes(path)? else {
                    continue;
                };
                total += bytes.len();
                anyhow::ensure!(
                    total <= MAX_BYTES,
                    "it reads more than {} MiB",
                    MAX_BYTES >> 20
                );
                let target = match path.as_str().strip_prefix(&child(source, "")) {
                    Some(inner) => root.join(place).join(inner),
                    None => root.join(place),
                };
                fs::create_dir_all(target.parent().unwrap_or(root))
                    .and_then(|()| fs::write(&target, bytes))
                    .with_context(|| format!("`{path}` cannot be copied"))?;
            }
        }
        Ok(())
    }

    /// The normalized text of a file, if it has one.
    pub fn text(&self, path: &RepoPath) -> Option<String> {
        let text = String::from_utf8(self.bytes(path).ok()??).ok()?;
        Some(text::normalize(&text).into_owned())
    }

    /// Whether a chart's schema refers to one that Helm would fetch.
    pub fn has_remote_schema(&self, build: &Build) -> bool {
        let paths = build.reads.iter().flat_map(|read| self.paths(read));
        let schemas = paths.filter(|path| path.file_name() == "values.schema.json");
        schemas.filter_map(|path| self.text(path)).any(|schema| {
            let mut references = schema.split("\"$ref\"").skip(1);
            references.any(|rest| {
                rest.split('"')
                    .nth(1)
                    .is_some_and(|url| url.contains("://"))
            })
        })
    }
}

fn is_link(path: &str) -> String {
    format!("`{path}` is a symbolic link or a submodule, and those are never followed")
}
