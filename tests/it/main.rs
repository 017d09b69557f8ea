//! Stories that run the real binary against the sandbox. Those in `peers` need other programs.

mod adopt;
mod api;
mod check;
mod commands;
mod crashes;
mod dashboard;
mod examples;
mod faults;
mod harness;
mod init;
mod limits;
mod lookups;
mod manners;
mod markers;
mod merging;
mod operating;
mod output;
mod peers;
mod refusals;
mod reviews;
mod serve;
mod simulation;
mod status;
mod staying_up;
mod sync;
mod templates;
