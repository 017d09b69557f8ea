//! Reads and extends the links file.

use std::ops::Range;

use serde::Deserialize;

use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::base::yaml::{self, Node};
use crate::lookup::Query;
use crate::marker;
use crate::workspace::Workspace;

const VERSION: &str = "1";
const MAX_LINKS: usize = 10_000;
const NEW_FILE: &str = "# arnsync keeps each of these ids true, in every file of this environment.\nversion: 1\nlinks:\n";

/// An environment's links file.
#[derive(Debug)]
pub struct Links {
    pub path: RepoPath,
    /// As it was saved, or `None` if there is no such file.
    pub text: Option<String>,
    entries: Vec<Link>,
    /// The links whose lookup is mistaken: the id of each, and why. The others still count.
    pub mistaken: Vec<(String, Diagnostic)>,
}

/// One id, and the lookup that keeps it true.
#[derive(Debug)]
pub struct Link {
    pub query: Query,
    /// The lookup as it is written, placeholders and all.
    pub lookup: String,
    pub id: String,
    /// The line of its lookup.
    pub line: usize,
    /// The bytes of its id in the file.
    pub(super) id_range: Range<usize>,
}

/// The keys of the file. Only mistakes are learned from these types: the values are read from the nodes,
/// which know their places.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawFile {
    #[serde(rename = "version")]
    _version: String,
    #[serde(default)]
    links: Vec<RawLink>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawLink {
    lookup: String,
    id: String,
}

impl Links {
    /// Reads an environment's links. Without a file, it has none.
    pub fn read(workspace: &Workspace) -> Result<Self, Diagnostic> {
        let path = workspace.links_file();
        if workspace.entry(&path).is_some()
            && let Some(error) = workspace.write_guard(&path)
        {
            return Err(error);
        }
        let text = workspace.read(&path)?;
        Self::parse(path, text, &|argument| {
            workspace.environment.expand(argument)
        })
    }

    fn parse(
        path: RepoPath,
        text: Option<String>,
        expand: &dyn Fn(&str) -> String,
    ) -> Result<Self, Diagnostic> {
        let source = text.as_deref().unwrap_or_default();
        let lines: Vec<&str> = text::without_bom(source).lines().collect();
        let quote = |error: Diagnostic| {
            let line = error.line.and_then(|line| lines.get(line - 1));
            error.quoting(line.copied())
        };
        let root = yaml::parse_one(path.as_str(), source)?;
        let mut entries = Vec::new();
        let mut mistaken = Vec::new();
        for (raw, node) in items(path.as_str(), &root).map_err(quote)? {
            let id = raw.id.clone();
            match Link::read(path.as_str(), source, raw, node, expand) {
                Ok(link) => entries.push(link),
                Err(error) => mistaken.push((id, quote(error))),
            }
        }
        Ok(Self {
            path,
            text,
            entries,
            mistaken,
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Link> {
        self.entries.iter()
    }
}

/// Checks the version and the keys, and gives each link with its node.
fn items<'a>(file: &str, root: &'a Node) -> Result<Vec<(RawLink, &'a Node)>, Diagnostic> {
    if root.is_null() {
        return Ok(Vec::new());
    }
    // A later version may have other keys, so it is told apart before they are read.
    if let Some(version) = root
        .get("version")
        .filter(|version| version.text() != Some(VERSION))
    {
        let message = format!("this arnsync reads only version {VERSION} of the links file");
        return Err(version
            .error(file, message)
            .fix(format!("upgrade arnsync, or write `version: {VERSION}`")));
    }
    let raw: RawFile = yaml::deserialize(file, root)?;
    let Some(list) = root.get("links") else {
        return Ok(Vec::new());
    };
    if raw.links.len() > MAX_LINKS {
        let error = list.error(file, format!("there are more than {MAX_LINKS} links"));
        return Err(error.fix("split the environment"));
    }
    if list.is_map() {
        return Err(list
            .error(file, "`links` is a list")
            .fix("start each link with `- `"));
    }
    Ok(raw.links.into_iter().zip(list.items()).collect())
}

impl Link {
    fn read(
        file: &str,
        source: &str,
        raw: RawLink,
        node: &Node,
        expand: &dyn Fn(&str) -> String,
    ) -> Result<Self, Diagnostic> {
        let lookup_node = node.get("lookup").unwrap_or(node);
        let id_node = node.get("id").unwrap_or(node);
        let query = marker::parse_lookup(&raw.lookup, expand)
            .map_err(|error| lookup_node.error(file, error.message).help(error.help))?;
        if query.function.plural {
            let error = lookup_node.error(
                file,
                format!("`{query}` gives a list, and a link keeps one id"),
            );
            return Err(error.fix(
                "link each id with a lookup of its own, or use a marker or a template for the list",
            ));
        }
        let id = raw.id.trim();
        let written = source.get(id_node.range.clone()).unwrap_or_default();
        let Some(at) = written.rfind(id).filter(|_| !id.is_empty()) else {
            let error = id_node.error(
                file,
                "this id is empty, or is written with escapes or line breaks",
            );
            return Err(error.fix("write it as it stands in the files, on one line"));
        };
        let start = id_node.range.start + at;
        Ok(Self {
            query,
            id: id.to_owned(),
            lookup: raw.lookup,
            line: lookup_node.line,
            id_range: start..start + id.len(),
        })
    }
}

/// The text of a links file with more links after its last, each a lookup as it is to be written and an id.
/// Comments, indentation and line ends stay as they are. `existing` is `None` if there is no file yet.
pub fn append(
    path: &RepoPath,
    existing: Option<&str>,
    added: &[(String, String)],
) -> Result<String, Diagnostic> {
    let file = path.as_str();
    let mut text = text::normalize(existing.unwrap_or_default()).into_owned();
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    let root = yaml::parse_one(file, &text)?;
    let before = items(file, &root)?.len();
    let (at, indent) = make_room(&root, &mut text);
    let entries = added.iter().map(|(lookup, id)| {
        format!(
            "{indent}- lookup: {}\n{indent}  id: {}\n",
            scalar(lookup),
            scalar(id)
        )
    });
    text.insert_str(at, &entries.collect::<String>());

    let after = yaml::parse_one(file, &text).and_then(|root| Ok(items(file, &root)?.len()));
    if after != Ok(before + added.len()) {
        let error = Diagnostic::new(file, "cannot add links to this file as it is laid out");
        return Err(error.fix("write `links` as a list with one `- lookup:` on each line"));
    }
    Ok(text::Style::of(existing.unwrap_or_default()).apply(&text))
}

/// Sees to it that `text` has a `links` key that can take items. Returns where they go, and their indentation.
fn make_room(root: &Node, text: &mut String) -> (usize, String) {
    let next_line = |text: &str, offset: usize| {
        text[offset..]
            .find('\n')
            .map_or(text.len(), |at| offset + at + 1)
    };
    let Some((key, list)) = root.entry("links") else {
        text.push_str(if root.is_null() { NEW_FILE } else { "links:\n" });
        return (text.len(), "  ".to_owned());
    };
    let Some(last) = list.items().last() else {
        if !list.is_null()
            || list
                .text()
                .is_some_and(|word| text.get(list.range.clone()) == Some(word))
        {
            text.replace_range(list.range.clone(), "");
        }
        return (next_line(text, key.range.start), "  ".to_owned());
    };
    let values = last.entries().into_iter().map(|(_, value)| value.range.end);
    let end = values.max().unwrap_or(last.range.end);
    let mut lines_above = text[..last.range.start].lines().rev();
    let dash = lines_above
        .find(|line| line.trim_start().starts_with('-'))
        .unwrap_or_default();
    let indent = &dash[..dash.len() - dash.trim_start().len()];
    (next_line(text, end.saturating_sub(1)), indent.to_owned())
}

/// A text as a YAML value: bare where that is safe, and else in double quotes.
fn scalar(text: &str) -> String {
    let is_safe = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && yaml::is_always_text(text)
        && !text.ends_with([':', ' '])
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.contains(char::is_control);
    if is_safe {
        text.to_owned()
    } else {
        serde_json::Value::from(text).to_string()
    }
}
