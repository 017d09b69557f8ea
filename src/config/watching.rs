//! The settings that say which ids are watched.

use globset::{Glob, GlobSet};

use super::raw::Pasted;

#[derive(Clone, Debug, Default)]
pub struct WatchSettings {
    pub pasted: Pasted,
    /// `ignoreIds`.
    ignored: GlobSet,
}

impl WatchSettings {
    pub(super) fn new(pasted: Pasted, ignored: &[Glob]) -> Result<Self, String> {
        let ignored = GlobSet::new(ignored).map_err(|error| error.to_string())?;
        Ok(Self { pasted, ignored })
    }

    /// Reads one entry of `ignoreIds`, in which `*` stands for any text.
    pub(super) fn glob(text: &str) -> Result<Glob, String> {
        Glob::new(text).map_err(|error| format!("`{text}` is not a valid glob: {}", error.kind()))
    }

    /// Whether `ignoreIds` lists this id.
    pub fn ignores(&self, id: &str) -> bool {
        self.ignored.is_match(id)
    }
}
