//! Stories that run the real binary against the sandbox. Those in `peers` need other programs.

mod adopt;
mod check;
mod commands;
mod harness;
mod init;
mod markers;
mod peers;
