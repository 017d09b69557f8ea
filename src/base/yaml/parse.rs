//! Builds the tree from parser events, within budgets.

use std::collections::HashMap;
use std::rc::Rc;

use granit_parser::{Event, Parser, Span};

use super::node::{Node, ScalarStyle, Value};
use crate::base::diagnostic::Diagnostic;
use crate::base::text;

/// Counted through aliases too, so that code which walks a tree may recurse.
const MAX_DEPTH: usize = 128;
/// What all aliases of a file may stand for, in nodes plus bytes of text.
const MAX_ALIASED: usize = 4_000_000;

/// The most values in one file, keys, lists and maps included. Each takes some hundred bytes of memory,
/// however short its text is.
pub const MAX_VALUES: usize = 500_000;

/// How large a node is with its aliases expanded, which is what walking it costs.
#[derive(Clone, Copy, Default)]
struct Size {
    bytes: usize,
    depth: usize,
}

/// A list or map whose end has not been reached.
struct OpenNode {
    start: Span,
    anchor: usize,
    children: Vec<Node>,
    expanded: Size,
}

/// Parses every document of a file. `text` may have a BOM and CRLF line ends.
pub fn parse(file: &str, text: &str) -> Result<Vec<Node>, Diagnostic> {
    let body = text::without_bom(text);
    let offset = text.len() - body.len();
    let node = |start: &Span, end: &Span, value: Value| Node {
        line: start.start.line(),
        column: start.start.col() + 1,
        range: offset + start.start.byte_offset().unwrap_or(0)
            ..offset + end.end.byte_offset().unwrap_or(0),
        value: Rc::new(value),
    };
    let refuse = |span: &Span, message: String, fix: &str| {
        Diagnostic::new(file, message)
            .line(span.start.line())
            .fix(fix)
            .source(body)
    };

    let mut documents = Vec::new();
    let mut open: Vec<OpenNode> = Vec::new();
    let mut anchors: HashMap<usize, (Node, Size)> = HashMap::new();
    let mut aliased = 0;
    let mut values = 0;
    for event in
        Parser::new_from_str_with_options(body, granit_parser::options! { emit_comments: false })
    {
        let (event, span) = event.map_err(|error| {
            Diagnostic::new(file, format!("not valid YAML: {}", error.info()))
                .line(error.marker().line())
                .column(error.marker().col() + 1)
                .source(body)
        })?;
        let (finished, expanded, anchor) = match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                ..
            } => {
                let expanded = Size {
                    bytes: 1 + value.len(),
                    depth: 0,
                };
                (
                    node(
                        &span,
                        &span,
                        Value::Scalar(value.into_owned(), style_of(style)),
                    ),
                    expanded,
                    anchor_id,
                )
            }
            Event::Alias { anchor_id, .. } => {
                let Some((target, expanded)) = anchors.get(&anchor_id).cloned() else {
                    return Err(refuse(
                        &span,
                        "this alias refers to itself".into(),
                        "write the value out",
                    ));
                };
                aliased += expanded.bytes;
                if aliased > MAX_ALIASED {
                    let message =
                        format!("the aliases of this file expand to over {MAX_ALIASED} bytes");
                    return Err(refuse(&span, message, "use fewer aliases of aliases"));
                }
                (target, expanded, 0)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                open.push(OpenNode {
                    start: span,
                    anchor: anchor_id,
                    children: Vec::new(),
                    expanded: Size::default(),
                });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(OpenNode {
                    start,
                    anchor,
                    children,
                    expanded,
                }) = open.pop()
                else {
                    continue;
                };
                let value = if matches!(event, Event::SequenceEnd { .. }) {
                    Value::List(children)
                } else {
                    let mut children = children.into_iter();
                    Value::Map(
                        std::iter::from_fn(|| children.next().zip(children.next())).collect(),
                    )
                };
                (
                    node(&start, &span, value),
                    Size {
                        bytes: expanded.bytes + 1,
                        depth: expanded.depth + 1,
                    },
                    anchor,
                )
            }
            _ => continue,
        };
        if open.len() + expanded.depth > MAX_DEPTH {
            return Err(refuse(
                &span,
                format!("nested more than {MAX_DEPTH} levels deep"),
                "flatten it",
            ));
        }
        values += 1;
        if values > MAX_VALUES {
            let message = format!("too large, with more than {MAX_VALUES} values");
            return Err(refuse(&span, message, "split it into smaller files"));
        }
        if anchor != 0 {
            anchors.insert(anchor, (finished.clone(), expanded));
        }
        match open.last_mut() {
            Some(parent) => {
                parent.children.push(finished);
                parent.expanded = Size {
                    bytes: parent.expanded.bytes + expanded.bytes,
                    depth: parent.expanded.depth.max(expanded.depth),
                };
            }
            None => documents.push(finished),
        }
    }
    Ok(documents)
}

/// Parses a file that must hold one document. An empty file is null.
pub fn parse_one(file: &str, text: &str) -> Result<Node, Diagnostic> {
    let mut documents = parse(file, text)?
        .into_iter()
        .filter(|document| !document.is_null());
    let first = documents.next();
    if let Some(second) = documents.next() {
        let error = second.error(file, "a second YAML document starts here");
        return Err(error.fix("remove the `---` above it").source(text));
    }
    Ok(first.unwrap_or_else(|| Node::detached(Value::Scalar(String::new(), ScalarStyle::Plain))))
}

fn style_of(style: granit_parser::ScalarStyle) -> ScalarStyle {
    use granit_parser::ScalarStyle::{Folded, Literal, Plain};
    match style {
        Plain { .. } => ScalarStyle::Plain,
        Literal { .. } | Folded { .. } => ScalarStyle::Block,
        _ => ScalarStyle::Quoted,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_count_the_bom() {
        let text = "\u{feff}é: one\r\nb: two\r\n";
        let documents = parse("f", text).unwrap();
        let node = documents[0].get("b").unwrap();
        assert_eq!(
            (node.line, node.column, &text[node.range.clone()]),
            (2, 4, "two")
        );
    }

    #[test]
    fn merge_keys_yield_to_own_keys() {
        let documents = parse("f", "a: &a {x: 1, y: 2}\nb: {<<: *a, x: 3}").unwrap();
        let b = documents[0].get("b").unwrap();
        assert_eq!(
            (b.get("x").unwrap().text(), b.get("y").unwrap().text()),
            (Some("3"), Some("2"))
        );
    }

    #[test]
    fn alias_bombs_and_deep_nesting_are_refused() {
        let mut bomb = "a0: &a0 [x, x]\n".to_owned();
        let mut chain = bomb.clone();
        for n in 1..200 {
            bomb += &format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1);
            chain += &format!("a{n}: &a{n} [*a{}]\n", n - 1);
        }
        assert!(parse("f", &bomb).unwrap_err().message.contains("aliases"));
        assert!(
            parse("f", &chain)
                .unwrap_err()
                .message
                .contains("levels deep")
        );
        assert!(parse("f", &"[".repeat(100_000)).is_err());
    }
}
