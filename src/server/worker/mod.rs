//! Takes due jobs from the queue, and runs them.
//!
//! `pool` claims jobs, and `job` takes each from its claim to its stored result. Each kind of job has
//! a file with a `run` function, which blocks, and a type whose `store` writes what the run found.

mod check;
mod discover;
mod job;
mod onboard;
mod pool;
mod result;
mod scan;
mod schedule;
mod sync;
mod tidy;

pub use pool::work;
