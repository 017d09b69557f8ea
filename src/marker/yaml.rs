//! Finds the comments, values and lists of a YAML file.

use std::ops::Range;

use super::document::{Document, List, Scalar};
use super::quoting::{Context, Quoting};
use crate::base::diagnostic::Diagnostic;
use crate::base::yaml::{self, Node, ScalarStyle, Value};

/// Fills in the comments, values and lists of a YAML document. Refuses a file that sops protects.
pub(super) fn scan(document: &mut Document) -> Result<(), Diagnostic> {
    let roots = yaml::parse(document.path.as_str(), &document.text)?;
    let mut seals = roots.iter().filter_map(|root| root.get("sops")?.get("mac"));
    if let Some(seal) = seals.next() {
        let message = "sops protects this file, so any edit would break it";
        let error = seal.error(document.path.as_str(), message);
        return Err(error.fix("keep the ids in a file of their own"));
    }
    let done = document.line(1).start;
    let mut scanner = Scanner { document, done };
    for root in &roots {
        scanner.node(root, Role::Root, Context::Block);
    }
    scanner.skip_to(scanner.document.text.len());
    Ok(())
}

/// What a node is to its parent.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Root,
    Key,
    Item,
    /// The value of a key, which starts at this offset.
    Value(usize),
}

struct Scanner<'a> {
    document: &'a mut Document,
    /// The text before this has been scanned.
    done: usize,
}

impl Scanner<'_> {
    fn node(&mut self, node: &Node, role: Role, context: Context) {
        let written = self
            .document
            .text
            .get(node.range.clone())
            .unwrap_or_default();
        if node
            .plain()
            .is_some_and(|text| matches!(text, "" | "~") && (text.is_empty() || written != text))
        {
            return self.absent(role, context);
        }
        // An alias carries the position of its anchor.
        if node.range.start < self.done {
            return;
        }
        let flow = matches!(
            (written.chars().next(), written.chars().next_back()),
            (Some('['), Some(']')) | (Some('{'), Some('}'))
        );
        let own = if flow { Context::Flow } else { Context::Block };
        let inner = context.max(own);
        match &*node.value {
            Value::Scalar(value, style) => {
                return self.scalar(node.range.clone(), value, *style, role, context);
            }
            Value::Map(entries) => {
                for (key, value) in entries {
                    let head = key.range.start.max(self.done);
                    self.node(key, Role::Key, inner);
                    self.node(value, Role::Value(head), inner);
                }
            }
            Value::List(items) => self.list(node, items, role, own),
        }
        if flow {
            self.skip_to(node.range.end);
        }
    }

    fn list(&mut self, node: &Node, items: &[Node], role: Role, context: Context) {
        let bracketed = context == Context::Flow;
        let row = self.document.lists.len();
        let first = self.document.scalars.len();
        let head = match role {
            Role::Value(head) => Some(head),
            _ => bracketed.then_some(node.range.start),
        };
        self.document.lists.extend(head.map(|head| List {
            head,
            range: node.range.clone(),
            bracketed,
            items: None,
        }));
        for item in items {
            self.node(item, Role::Item, context);
        }
        let scalars = first..self.document.scalars.len();
        let flat = scalars.len() == items.len() && items.iter().all(|item| item.text().is_some());
        if head.is_some() {
            let list = &mut self.document.lists[row];
            list.items = flat.then_some(scalars);
            if !bracketed {
                list.range.end = self.done.max(list.range.start);
            }
        }
    }

    fn scalar(
        &mut self,
        range: Range<usize>,
        value: &str,
        style: ScalarStyle,
        role: Role,
        context: Context,
    ) {
        let is_block = style == ScalarStyle::Block;
        // An empty block's span may hold its header, with a comment in it.
        let Some(written) = self
            .document
            .text
            .get(range.clone())
            .filter(|_| !is_block || !value.trim().is_empty())
        else {
            return;
        };
        let range =
            range.start..range.start + written.trim_end_matches([' ', '\t', '\r', '\n']).len();
        let quoting = match style {
            ScalarStyle::Plain => Quoting::Plain(context),
            ScalarStyle::Block => Quoting::Block,
            ScalarStyle::Quoted if written.starts_with('\'') => Quoting::Single,
            ScalarStyle::Quoted => Quoting::Double,
        };
        self.skip_to(range.start);
        self.done = range.end;
        let head = match role {
            Role::Key => return,
            Role::Value(head) => head,
            _ if is_block => {
                self.document
                    .line(self.document.header_of(range.start))
                    .start
            }
            _ => range.start,
        };
        self.document.scalars.push(Scalar {
            head,
            range,
            value: value.to_owned(),
            quoting,
            is_item: role == Role::Item,
        });
    }

    /// Records a key or dash with nothing after it. The parser does not say where the value would stand.
    fn absent(&mut self, role: Role, context: Context) {
        let (sign, head) = match role {
            _ if context == Context::Flow => return,
            Role::Value(head) => (':', Some(head)),
            Role::Item => ('-', None),
            Role::Root | Role::Key => return,
        };
        let document = &*self.document;
        let from = self.done;
        let mut lines = (document.line_of(from)..=document.line_count()).map(|line| {
            let line = document.line(line);
            let start = line.start.max(from).min(line.end);
            let text = &document.text[start..line.end];
            (start, text.split('#').next().unwrap_or_default().trim_end())
        });
        // An item's dash follows the colon of its list's key.
        let Some((start, code)) =
            lines.find(|(_, code)| !matches!((sign, code.trim_start()), (_, "") | ('-', ":")))
        else {
            return;
        };
        let properties = code.trim_start().strip_prefix(sign);
        if properties.is_some_and(|rest| {
            rest.split_whitespace()
                .all(|word| word.starts_with(['&', '!']))
        }) {
            let end = start + code.len();
            self.skip_to(end);
            self.document.scalars.push(Scalar {
                head: head.unwrap_or(end - 1),
                range: end..end,
                value: String::new(),
                quoting: Quoting::Absent,
                is_item: role == Role::Item,
            });
        }
    }

    /// Moves on to `end`, and records the comments on the way. Between scalars, every `#` after a space starts one.
    fn skip_to(&mut self, end: usize) {
        let document = &mut *self.document;
        while let Some(found) = document
            .text
            .get(self.done..end)
            .and_then(|gap| gap.find('#'))
        {
            let start = self.done + found;
            let line = document.line_at(self.done + found);
            self.done = start + 1;
            if start == line.start || document.text[..start].ends_with([' ', '\t']) {
                document.comments.push(start..line.end);
                self.done = line.end;
            }
        }
        self.done = self.done.max(end);
    }
}
