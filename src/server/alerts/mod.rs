//! Tells the receivers in `notify` when an environment turns dead or failed, and when it recovers.
//!
//! A run only queues its alerts, together with its result. They are delivered beside the workers, so a
//! slow receiver delays no run.

mod deliver;
mod message;
mod news;

pub use deliver::deliver;
pub use news::Condition;
