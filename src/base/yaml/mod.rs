//! YAML as a tree that remembers where each node stands and how each scalar was spelled.

mod de;
mod meaning;
mod node;
mod parse;

pub use de::deserialize;
pub use meaning::{is_always_text, same_meaning};
pub use node::{Node, ScalarStyle, Value, same_data};
pub use parse::{MAX_VALUES, parse, parse_one};
