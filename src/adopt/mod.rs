//! Finds pasted ids, looks each up in reverse, and works out the markers and links that would keep
//! them true. It writes nothing.

mod candidate;
mod identify;
mod linking;
mod mark;
mod run;
mod strays;
mod style;
mod survey;
#[cfg(test)]
mod tests;

pub use run::survey;
pub use strays::strays;
pub use survey::{Action, Kinds, Method, Options, Pasted, Protection, Status, Survey};
