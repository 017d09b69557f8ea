//! Markers: comments that tie an id in an ordinary file to a lookup. No I/O here.
//!
//! A file is parsed into a [`Document`], which knows where its comments and values stand. [`Marked`] reads
//! the markers in those comments, and [`Marked::update`] gives the text with their current answers.

mod answer;
mod document;
mod editor;
mod error;
mod hcl;
mod lines;
mod list;
mod marked;
mod pairing;
mod parse;
mod quoting;
mod single;
mod syntax;
#[cfg(test)]
pub mod tests;
mod update;
mod yaml;

pub use answer::{answer, answer_link};
pub use document::{Document, Place};
pub use marked::Marked;
pub use single::parse_lookup;
pub use syntax::{mentioned, spell};
