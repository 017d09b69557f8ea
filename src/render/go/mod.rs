//! Go's `text/template`, with gomplate's functions, datasources and partials.

mod data;
mod datasource;
mod engine;
mod functions;
mod lex;
mod merge;
mod number;
mod parse;
mod partials;
mod printf;
mod quote;
mod run;
mod state;
#[cfg(test)]
mod tests;
mod to_yaml;
mod tree;
mod value;

pub use engine::Engine;
