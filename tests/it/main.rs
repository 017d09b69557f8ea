//! Stories that run the real binary against the sandbox. Those in `peers` need other programs.

mod commands;
mod harness;
