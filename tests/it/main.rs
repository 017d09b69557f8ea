//! Stories that run the real binary against the sandbox. Those in `peers` need other programs.

mod adopt;
mod check;
mod commands;
mod crashes;
mod examples;
mod faults;
mod harness;
mod init;
mod limits;
mod lookups;
mod manners;
mod markers;
mod merging;
mod peers;
mod refusals;
mod serve;
mod simulation;
mod status;
mod templates;
