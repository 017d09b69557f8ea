//! How far set-up has come. It is kept in the data folder, so that a restart or a reload loses nothing.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::answers::Answers;
use crate::base::files;
use crate::server::http::auth::{random_token, same};

/// Going back and changing an answer makes a new attempt. This many stay valid.
const MAX_ATTEMPTS: usize = 10;
/// How long the last page can be loaded again, unless someone signs in before.
const RECEIPT_LIFE: SignedDuration = SignedDuration::from_hours(1);

/// It holds secrets, so it has no `Debug`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Progress {
    Open(Box<Draft>),
    Done(Receipt),
}

/// A set-up that has not stored an App yet.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Draft {
    /// Admits whoever has the link from the log.
    pub token: String,
    /// The form as it was last sent, with any faults.
    pub answers: Option<Answers>,
    /// The oldest comes first.
    pub attempts: Vec<Attempt>,
}

/// Answers that the browser may have taken to GitHub.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    /// GitHub sends it back, which proves that the App comes from this set-up.
    pub state: String,
    pub app_name: String,
    pub answers: Answers,
    /// Where the browser had reached the server.
    pub browser_url: String,
    /// What GitHub sent the browser back with. It shows that the App exists.
    pub code: Option<String>,
}

/// What the last page shows.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pub state: String,
    pub stored_at: Timestamp,
    pub file: PathBuf,
    pub install_url: String,
    /// `None` if the operator has set one.
    pub api_token: Option<String>,
    pub onboard: bool,
    pub warning: Option<String>,
}

impl Progress {
    fn path(data_dir: &Path) -> PathBuf {
        data_dir.join("setup-progress.json")
    }

    /// A file that cannot be read counts as none, since set-up can always begin again.
    fn load(data_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(Self::path(data_dir)).ok()?).ok()
    }

    pub fn save(&self, data_dir: &Path) -> anyhow::Result<()> {
        files::write_private(&Self::path(data_dir), &serde_json::to_string(self)?)
    }

    /// Goes on with the set-up that an earlier process began, or begins one.
    pub fn resume(data_dir: &Path) -> anyhow::Result<Self> {
        if let Some(open @ Self::Open(_)) = Self::load(data_dir) {
            return Ok(open);
        }
        let fresh = Self::Open(Box::new(Draft {
            token: random_token()?,
            answers: None,
            attempts: Vec::new(),
        }));
        fresh.save(data_dir)?;
        Ok(fresh)
    }

    /// The last page of the set-up with this `state`, while it may still be shown.
    pub fn receipt(data_dir: &Path, state: &str) -> Option<Receipt> {
        let Self::Done(receipt) = Self::load(data_dir)? else {
            return None;
        };
        let is_recent = Timestamp::now().duration_since(receipt.stored_at) < RECEIPT_LIFE;
        (is_recent && same(&receipt.state, state)).then_some(receipt)
    }

    /// Deletes the file, if there is one. Whoever has signed in needs the last page no more.
    pub fn forget(data_dir: &Path) {
        let _ = std::fs::remove_file(Self::path(data_dir));
    }
}

impl Draft {
    pub fn attempt(&mut self, state: &str) -> Option<&mut Attempt> {
        let mut attempts = self.attempts.iter_mut();
        attempts.find(|attempt| same(&attempt.state, state))
    }

    pub fn add(&mut self, attempt: Attempt) {
        if self.attempts.len() >= MAX_ATTEMPTS {
            self.attempts.remove(0);
        }
        self.attempts.push(attempt);
    }

    /// The attempts whose App exists on GitHub, but was not stored.
    pub fn unstored(&self) -> impl Iterator<Item = &Attempt> {
        let attempts = self.attempts.iter();
        attempts.filter(|attempt| attempt.code.is_some())
    }
}
