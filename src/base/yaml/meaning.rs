//! Tells whether two YAML texts say the same, however a formatter has laid them out.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use granit_parser::{Event, Parser, ScalarStyle};

/// Whether every YAML reader takes this for text when it stands without quotes. In doubt it says no.
pub fn is_always_text(text: &str) -> bool {
    const KEYWORDS: [&str; 17] = [
        "", "~", "<<", "=", "null", "true", "false", "yes", "no", "on", "off", "y", "n", ".inf",
        "+.inf", "-.inf", ".nan",
    ];
    let is_keyword = KEYWORDS.iter().any(|word| word.eq_ignore_ascii_case(text));
    let like_a_number_or_date = text
        .trim_start_matches(['+', '-', '.'])
        .starts_with(|c: char| c.is_ascii_digit())
        && text
            .chars()
            .all(|c| c.is_ascii_hexdigit() || "xXoOtTZ_.:+- ".contains(c));
    !is_keyword && !like_a_number_or_date
}

/// Whether it is a version or an address, such as `1.2.3`. Formatters take the quotes off these.
fn is_dotted(text: &str) -> bool {
    text.matches('.').count() > 1 && text.chars().all(|c| c.is_ascii_digit() || c == '.')
}

/// Whether both texts are valid YAML with the same data, tags and comments. Quotes, indentation, line
/// breaks and the order of keys do not count. Comments do, because other tools take orders from them.
pub fn same_meaning(a: &str, b: &str) -> bool {
    meaning(a).is_some_and(|of_a| meaning(b) == Some(of_a))
}

/// What a text says, as hashes, so that a large file needs no tree.
#[derive(Default, PartialEq)]
struct Meaning {
    documents: Vec<u64>,
    /// Sorted, since a comment moves with its key.
    comments: Vec<u64>,
}

/// A list or map whose end has not been reached.
struct OpenNode {
    tag: u64,
    anchor: usize,
    children: Vec<u64>,
}

fn meaning(text: &str) -> Option<Meaning> {
    let mut meaning = Meaning::default();
    let mut open: Vec<OpenNode> = Vec::new();
    let mut anchors = HashMap::new();
    for event in
        Parser::new_from_str_with_options(text, granit_parser::options! { emit_comments: true })
    {
        let (finished, anchor) = match event.ok()?.0 {
            Event::Comment { value, .. } => {
                meaning.comments.push(hash(value.trim()));
                continue;
            }
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let may_have_a_type = matches!(style, ScalarStyle::Plain { .. })
                    && !is_always_text(&value)
                    && !is_dotted(&value);
                (
                    hash((tag.map(|tag| tag.to_string()), value, may_have_a_type)),
                    anchor_id,
                )
            }
            Event::Alias { anchor_id, .. } => (*anchors.get(&anchor_id)?, 0),
            Event::SequenceStart { anchor_id, tag, .. }
            | Event::MappingStart { anchor_id, tag, .. } => {
                open.push(OpenNode {
                    tag: hash(tag.map(|tag| tag.to_string())),
                    anchor: anchor_id,
                    children: Vec::new(),
                });
                continue;
            }
            Event::SequenceEnd { .. } => {
                let list = open.pop()?;
                (hash(("list", list.tag, list.children)), list.anchor)
            }
            Event::MappingEnd { .. } => {
                let map = open.pop()?;
                let mut entries: Vec<&[u64]> = map.children.chunks(2).collect();
                // The sort is stable, so of two equal keys the last stays the last.
                entries.sort_by_key(|entry| entry.first());
                (hash(("map", map.tag, entries)), map.anchor)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, finished);
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(finished),
            None => meaning.documents.push(finished),
        }
    }
    meaning.comments.sort_unstable();
    Some(meaning)
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layout_does_not_count() {
        for (a, b) in [
            ("a: 'x'", "a: \"x\""),
            ("a: 'x'", "---\na:   x\n"),
            ("a: [1, {b: c}] #note", "a: # note\n  - 1\n  - b: c"),
            ("a: ['1.2.3', '10.0.0.1']", "a: [1.2.3, 10.0.0.1]"),
            ("a: 1\nb: 2", "b: 2\na: 1"),
            ("a: &x [1]\nb: *x", "a: [1]\nb: [1]"),
        ] {
            assert!(same_meaning(a, b), "{a} and {b}");
        }
    }

    #[test]
    fn types_tags_order_and_comments_count() {
        for (a, b) in [
            ("a: '80'", "a: 80"),
            ("a: '1.2'", "a: 1.2"),
            ("a: 'No'", "a: No"),
            ("a: !Ref x", "a: !Sub x"),
            ("a: [1, 2]", "a: [2, 1]"),
            ("a: 1\na: 2", "a: 2\na: 1"),
            ("a: []", "a: {}"),
            ("a: 1 # one", "a: 1"),
            ("a: [", "a: ["),
        ] {
            assert!(!same_meaning(a, b), "{a} and {b}");
        }
    }
}
