//! Finds the template line that an output line came from, by the text around the template's actions.

use std::collections::HashMap;

use crate::base::repo_path::RepoPath;

/// How many template lines are tried for one output line, in each direction.
const MAX_TRIES: usize = 64;

/// The actions that print nothing themselves.
const SILENT: [&str; 9] = [
    "if", "else", "end", "range", "with", "define", "break", "continue", "/*",
];

/// The literal pieces of a template line. An action stands between each two.
#[derive(Debug)]
struct Pattern(Vec<String>);

impl Pattern {
    fn is_only_actions(&self) -> bool {
        self.0.len() > 1 && self.0.iter().all(|piece| piece.is_empty())
    }

    fn matches(&self, line: &str) -> bool {
        let [first, middle @ .., last] = &self.0[..] else {
            return self.0.first().is_some_and(|only| only == line);
        };
        let inner = line.strip_prefix(first.as_str());
        let inner = inner.and_then(|rest| rest.strip_suffix(last.as_str()));
        let found = middle.iter().try_fold(inner, |rest, piece| {
            Some(Some(rest?.split_once(piece.as_str())?.1))
        });
        found.flatten().is_some()
    }

    /// What every line that matches has before its first colon, if no action stands there.
    fn key(&self) -> Option<&str> {
        let first = self.0.first()?;
        (self.0.len() == 1 || first.contains(':')).then(|| key(first))
    }
}

fn key(line: &str) -> &str {
    line.split(':').next().unwrap_or_default()
}

pub(super) struct Template {
    patterns: Vec<Pattern>,
    /// The rows whose actions may print whole lines.
    open: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LineOrigin {
    /// This line, counted from 1, spells it.
    Line(usize),
    /// An action on this line may have printed it.
    Action(usize),
    Unknown,
}

impl Template {
    pub fn parse(path: &RepoPath, source: &str) -> Self {
        let signs: &[(&str, &str)] = match path.extension() {
            "tera" => &[("{{", "}}"), ("{%", "%}"), ("{#", "#}")],
            _ => &[("{{", "}}")],
        };
        let mut patterns = Vec::new();
        let mut open = Vec::new();
        let mut closer = None;
        for (row, line) in source.lines().enumerate() {
            let mut pieces = vec![String::new()];
            let mut rest = line;
            let mut prints = false;
            let mut indents = false;
            loop {
                if let Some(close) = closer {
                    let (action, after) = rest.split_once(close).unwrap_or((rest, ""));
                    indents |= action.contains("indent");
                    pieces.push(String::new());
                    if action.len() == rest.len() {
                        break;
                    }
                    closer = None;
                    rest = after;
                }
                let opening = rest.match_indices('{').find_map(|(at, _)| {
                    let sign = signs
                        .iter()
                        .find(|(open, _)| rest[at..].starts_with(open))?;
                    Some((at, sign.1))
                });
                let literal = &rest[..opening.map_or(rest.len(), |(at, _)| at)];
                pieces.pop();
                pieces.push(literal.trim().to_owned());
                let Some((at, close)) = opening else { break };
                closer = Some(close);
                rest = &rest[at + 2..];
                prints |= may_print(rest, close);
            }
            let pattern = Pattern(pieces);
            if indents || prints && pattern.is_only_actions() {
                open.push(row);
            }
            patterns.push(pattern);
        }
        Self { patterns, open }
    }

    /// Whether each line of its output must be spelled by one of its own.
    pub fn is_closed(&self) -> bool {
        self.open.is_empty()
    }

    /// The origin of each line of the output. It follows the template downwards, and goes back up for loops.
    pub fn origins(&self, output: &str) -> Vec<LineOrigin> {
        let mut rows: HashMap<Option<&str>, Vec<usize>> = HashMap::new();
        for (row, pattern) in self.patterns.iter().enumerate() {
            if !pattern.is_only_actions() {
                rows.entry(pattern.key()).or_default().push(row);
            }
        }
        let mut next = 0;
        let origin = |line: &str| {
            let line = line.trim();
            if line.is_empty() {
                return LineOrigin::Unknown;
            }
            let fits = |row: &&usize| self.patterns[**row].matches(line);
            let halves = [Some(key(line)), None].map(|key| {
                let rows = rows.get(&key).map_or(&[][..], Vec::as_slice);
                rows.split_at(rows.partition_point(|row| *row < next))
            });
            let below =
                (halves.iter()).filter_map(|(_, below)| below.iter().take(MAX_TRIES).find(fits));
            let above = (halves.iter())
                .filter_map(|(above, _)| above.iter().rev().take(MAX_TRIES).find(fits));
            if let Some(row) = below.min().or_else(|| above.max()) {
                next = row + 1;
                return LineOrigin::Line(next);
            }
            let ahead = self.open.partition_point(|row| row + 1 < next);
            let action = self.open.get(ahead).or(self.open.last());
            action.map_or(LineOrigin::Unknown, |row| LineOrigin::Action(row + 1))
        };
        output.lines().map(origin).collect()
    }
}

/// Whether the action that `rest` starts just inside of can print anything.
fn may_print(rest: &str, close: &str) -> bool {
    let rest = rest.trim_start_matches(['-', ' ']);
    let mut words = rest.split([' ', '}']);
    let first = words.next().unwrap_or_default();
    match close {
        "}}" => {
            let assigns = first.starts_with('$') && matches!(words.next(), Some(":=" | "="));
            !assigns && !SILENT.contains(&first)
        }
        "%}" => matches!(first, "include" | "extends" | "filter"),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::LineOrigin::{Action, Line, Unknown};
    use super::*;

    #[test]
    fn loops_branches_and_printed_blocks() {
        let go = "{{- range $n := .names }}\n---\nname: {{ $n }}-tg\n{{- if\n  .ip }}\ntype: ip\n\
                  {{- else }}\ntype: instance\n{{- end }}\n{{- end }}\nmore:\n{{ toYAML .more }}\n";
        let output = "---\nname: a-tg\ntype: instance\n---\nname: b-tg\ntype: ip\nmore:\nx: 1\n";
        assert_eq!(
            Template::parse(&RepoPath::new("a.gotmpl").unwrap(), go).origins(output),
            [
                Line(2),
                Line(3),
                Line(8),
                Line(2),
                Line(3),
                Line(6),
                Line(11),
                Action(12)
            ]
        );

        let tera = "{# a note #}\n{% for n in names %}\n{{ n }}: \"é{{ n }}\"\n{% endfor %}\n";
        let template = Template::parse(&RepoPath::new("a.tera").unwrap(), tera);
        assert!(template.is_closed());
        assert_eq!(
            template.origins("a: \"éa\"\nb: \"éb\"\nc: 1\n"),
            [Line(3), Line(3), Unknown]
        );
    }
}
