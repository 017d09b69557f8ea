//! One lookup in a marker's words, outside any comment.

use super::error::MarkerError;
use super::syntax::{self, Position};
use crate::lookup::Query;

/// Parses a text such as `targetGroup {environment}-web`. `expand` fills in the placeholders of an argument.
pub fn parse_lookup(text: &str, expand: &dyn Fn(&str) -> String) -> Result<Query, MarkerError> {
    let comment = format!("# arnsync: {}", text.trim());
    let mut queries = Vec::new();
    for (_, found) in syntax::parse(&comment, Position::OwnLine, expand) {
        queries.extend(found?);
    }
    match queries.pop() {
        Some(query) if queries.is_empty() => Ok(query),
        _ => Err(MarkerError::new(
            "this must be exactly one lookup",
            "write one, such as `targetGroup web`",
        )),
    }
}
