//! Stories that run the real binary against the sandbox. Those in `peers` need other programs.

mod adopt;
mod check;
mod commands;
mod examples;
mod harness;
mod init;
mod limits;
mod lookups;
mod markers;
mod peers;
mod templates;
