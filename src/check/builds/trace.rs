//! Moves a finding in built manifests to the values file, patch or template that a person would edit.
//!
//! Neither program says where a value came from, so it is searched for, in the order in which files override
//! each other.

use crate::base::repo_path::RepoPath;
use crate::base::yaml::{self, Node, Value};
use crate::catalog;
use crate::check::document::{Built, ChartTemplate, Document};
use crate::check::finding::Finding;

/// A value at least this long is no coincidence when another file holds it too.
const DISTINCTIVE: usize = 12;

/// A key with its value, or an item of a list.
struct Entry {
    key: String,
    /// Empty for a list or a map.
    value: String,
    line: usize,
    /// The kind and name of its object, which are empty in a values file.
    kind: String,
    name: String,
}

/// One build's output and sources.
pub(in crate::check) struct Tracer<'a> {
    document: &'a Document,
    built: &'a Built,
    /// In the order of their lines.
    output: Vec<Entry>,
    sources: Vec<Source<'a>>,
}

struct Source<'a> {
    path: &'a RepoPath,
    text: String,
    entries: Vec<Entry>,
}

impl<'a> Tracer<'a> {
    /// `read` gives the text of a source, in the same state as the build.
    pub fn new(
        document: &'a Document,
        built: &'a Built,
        read: impl Fn(&RepoPath) -> String,
    ) -> Self {
        let sources = built.sources.iter().map(|path| {
            let text = read(path);
            let entries = entries(&yaml::parse(path.as_str(), &text).unwrap_or_default());
            Source {
                path,
                text,
                entries,
            }
        });
        let mut output = entries(document.yaml.as_deref().unwrap_or_default());
        output.sort_by_key(|entry| entry.line);
        Self {
            document,
            built,
            output,
            sources: sources.collect(),
        }
    }

    pub fn relocate(&self, finding: &mut Finding) {
        let at = &mut finding.diagnostic;
        let entry = at.line.and_then(|line| self.entry_at(line, &at.message));
        let found = entry.and_then(|entry| self.source_of(entry, &at.message));
        if found.is_none() && self.built.is_stream {
            let lines = &mut self.document.text.lines();
            let line = at.line.and_then(|line| lines.nth(line.checked_sub(1)?));
            *at = at.clone().quoting(line);
            return at.file.clone_from(&self.built.entry);
        }
        at.file = found.map_or(self.built.entry.clone(), |(path, _)| path.to_string());
        at.line = found.map(|(_, line)| line);
        at.column = None;
        at.source_line = None;
        if at.file != self.built.entry && !self.built.is_stream {
            at.message += &format!(", as built for `{}`", self.built.entry);
        }
    }

    /// The entry on or before a line of the output. Of several on one line, the message tells which is meant.
    fn entry_at(&self, line: usize, message: &str) -> Option<&Entry> {
        let before = &self.output[..self.output.partition_point(|entry| entry.line <= line)];
        let last = before.last()?;
        let mut on_line = before
            .iter()
            .rev()
            .take_while(|entry| entry.line == last.line);
        let is_named = |entry: &&Entry| message.contains(&format!("`{}`", entry.key));
        Some(on_line.find(is_named).unwrap_or(last))
    }

    fn source_of(&self, built: &Entry, message: &str) -> Option<(&RepoPath, usize)> {
        let by_id = || {
            let mut ids = catalog::tokens(&built.value).map(|token| token.text);
            self.line_with(ids.find(|id| message.contains(id))?)
        };
        let by_value =
            || self.line_with(Some(&built.value).filter(|value| value.len() >= DISTINCTIVE)?);
        // Kustomize may have added a prefix or a suffix to the name.
        let is_same_object = |entry: &Entry| {
            entry.kind == built.kind && !entry.name.is_empty() && built.name.contains(&entry.name)
        };
        let in_object = |entry: &Entry| is_same_object(entry) && entry.key == built.key;
        let as_written = || self.find(|entry| in_object(entry) && entry.value == built.value);
        if self.built.is_stream {
            return by_id().or_else(|| self.line_with(catalog::tokens(&built.value).next()?.text));
        }
        if self.built.chart.is_none() {
            return as_written()
                .or_else(by_id)
                .or_else(by_value)
                .or_else(|| self.line_with(&format!("value: {}", built.value)))
                .or_else(|| self.find(in_object))
                .or_else(|| self.find(is_same_object));
        }

        let template = self.built.template_at(&self.document.text, built.line);
        let in_template =
            template.and_then(|template| Some((template, line_of_key(template, &built.key)?)));
        let code = in_template.map_or("", |(_, (_, code))| code);
        let is_literal = !code.is_empty() && !code.contains("{{");
        let in_values = |entry: &Entry| {
            let is_named = entry.key == built.key || code.contains(&format!(".{}", entry.key));
            !is_literal && is_named && entry.value == built.value
        };
        let in_template = in_template.map(|(template, (line, _))| (&template.path, line));
        self.find(in_values)
            .or_else(by_id)
            .or_else(|| by_value().filter(|_| !is_literal))
            .or(in_template)
    }

    fn find(&self, is_wanted: impl Fn(&Entry) -> bool) -> Option<(&RepoPath, usize)> {
        self.sources.iter().find_map(|source| {
            let entry = source.entries.iter().find(|entry| is_wanted(entry))?;
            Some((source.path, entry.line))
        })
    }

    /// The first line that holds this text outside a comment.
    fn line_with(&self, text: &str) -> Option<(&RepoPath, usize)> {
        let mut sources = self
            .sources
            .iter()
            .filter(|source| source.text.contains(text));
        sources.find_map(|source| {
            let mut lines = source.text.lines();
            let row = lines
                .position(|line| line.contains(text) && !line.trim_start().starts_with('#'))?;
            Some((source.path, row + 1))
        })
    }
}

/// The number and text of the first line of a template that sets this key.
fn line_of_key<'a>(template: &'a ChartTemplate, key: &str) -> Option<(usize, &'a str)> {
    (1..).zip(template.text.lines()).find(|(_, line)| {
        let rest = line.trim_start_matches([' ', '-', '"']).strip_prefix(key);
        rest.is_some_and(|rest| rest.trim_start_matches('"').starts_with(':'))
    })
}

fn entries(roots: &[Node]) -> Vec<Entry> {
    let mut entries = Vec::new();
    for root in roots {
        let kind = root.get("kind").and_then(Node::text).unwrap_or_default();
        let name = root
            .get("metadata")
            .and_then(|metadata| metadata.get("name")?.text());
        visit(root, "", root.line, &mut |key, value, line| {
            entries.push(Entry {
                key: key.to_owned(),
                value: value.to_owned(),
                line,
                kind: kind.to_owned(),
                name: name.unwrap_or_default().to_owned(),
            });
        });
    }
    entries
}

/// Calls `on_entry` with the key, the text and the line of everything at and below `node`.
fn visit(node: &Node, key: &str, line: usize, on_entry: &mut impl FnMut(&str, &str, usize)) {
    if !key.is_empty() {
        on_entry(key, node.text().unwrap_or_default(), line);
    }
    if let Value::List(items) = &*node.value {
        for item in items {
            visit(item, key, item.line, on_entry);
        }
    }
    for (name, value) in node.entries() {
        visit(value, name.text().unwrap_or_default(), name.line, on_entry);
    }
}
