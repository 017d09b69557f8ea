//! Child processes that work on a repository's files, and what the kernel keeps them from doing.

mod confine;
#[cfg(target_os = "linux")]
mod kernel;
mod program;
mod watchdog;

pub use confine::{Access, confine, limit_memory, set_limit};
pub use program::{CHILD_ARGUMENT, Ended, Program, own_command, own_path, serve_child};
