//! The exit status of every command.

use std::process::ExitCode;

/// How a command ended. Of several, the greatest counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    #[default]
    Success,
    Changes,
    Waiting,
    Failed,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Success => 0,
            Exit::Failed => 1,
            Exit::Changes => 2,
            Exit::Waiting => 3,
        })
    }
}
