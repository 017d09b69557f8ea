//! `--manifests` and `--base-manifests`.

use std::path::{Path, PathBuf};

use crate::base::diagnostic::Diagnostic;
use crate::base::failure::NeedsPerson;
use crate::base::text;
use crate::check::{Manifests, Stream};
use crate::workspace::Project;

const STANDARD_INPUT: &str = "-";

#[derive(clap::Args)]
pub struct ManifestArgs {
    /// Check these rendered manifests in place of the environment's own; - is standard input
    #[arg(long, value_name = "FILE")]
    manifests: Option<PathBuf>,
    /// The manifests that are deployed now, to compare --manifests with
    #[arg(long, value_name = "FILE", requires = "manifests")]
    base_manifests: Option<PathBuf>,
}

impl ManifestArgs {
    /// Reads the streams, if any are named.
    pub fn read(&self, project: &Project) -> anyhow::Result<Option<Manifests>> {
        let Some(head) = self.manifests.as_deref() else {
            return Ok(None);
        };
        if project.environments.len() != 1 {
            let message = "--manifests holds the objects of one environment";
            return Err(NeedsPerson::new(message, "name it with --environment").into());
        }
        let base = self.base_manifests.as_deref();
        if head == STANDARD_INPUT && base == Some(head) {
            let message = "only one of the two streams can be standard input";
            return Err(NeedsPerson::new(message, "write the other to a file").into());
        }
        Ok(Some(Manifests {
            head: stream(head)?.with_objects()?,
            base: base.map(stream).transpose()?,
        }))
    }
}

fn stream(path: &Path) -> Result<Stream, Diagnostic> {
    let (path, name) = if path == STANDARD_INPUT {
        (Path::new("/dev/stdin"), "<stdin>".to_owned())
    } else {
        (path, path.display().to_string())
    };
    Stream::new(&name, &text::read(path, &name)?)
}
