//! Finds what a new output takes back: the lines that change for another reason than a lookup.
//!
//! Either the template was changed, or someone edited the output itself, as Flux does when it raises an
//! image tag. A reviewer has to see which, because the second kind of edit is lost.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::draft::Edits;
use super::model::Undone;
use super::{header, words};
use crate::base::repo_path::RepoPath;
use crate::base::text;

const MAX_LINES: usize = 20;
const MAX_LINE_BYTES: usize = 300;
/// Past this the comparison is coarser, and names more lines than it need.
const DIFF_PATIENCE: Duration = Duration::from_millis(500);

/// The comments by which other tools mark a value that they edit, and the tool's name.
const OTHER_TOOLS: [(&str, &str); 6] = [
    ("$imagepolicy", "Flux"),
    ("$openapi", "Kustomize"),
    ("$kustomize", "Kustomize"),
    ("kpt-set:", "kpt"),
    ("renovate:", "Renovate"),
    ("x-release-please", "release-please"),
];

/// The tool whose marker stands in a comment on this line, if there is one.
pub fn other_tool(line: &str) -> Option<&'static str> {
    let comment = &line[line.find('#').or_else(|| line.find("//"))?..];
    let mut tools = OTHER_TOOLS.into_iter();
    tools
        .find(|(marker, _)| comment.contains(marker))
        .map(|(_, tool)| tool)
}

/// The first lines of the `committed` output that `new` rewrites or removes, apart from what `edits` explain.
pub(super) fn lines(path: &RepoPath, committed: &str, new: &str, edits: &Edits) -> Vec<Undone> {
    if words::is_too_long_to_diff(committed) || words::is_too_long_to_diff(new) {
        return Vec::new();
    }
    let successors = edits.successors();
    let repaired = words::replace(committed, &successors);
    let old = numbered(path, &repaired);
    let new = numbered(path, new);
    let as_committed: Vec<&str> = text::without_bom(committed).lines().collect();
    let old_lines: Vec<&str> = old.iter().map(|(_, line)| *line).collect();
    let new_lines: Vec<&str> = new.iter().map(|(_, line)| *line).collect();
    let deadline = Some(Instant::now() + DIFF_PATIENCE);
    let changes =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &new_lines, deadline);

    let mut undone = Vec::new();
    let shorten = |line: &str| text::truncate(line.trim(), MAX_LINE_BYTES).into_owned();
    for change in changes
        .iter()
        .filter(|change| change.tag() != DiffTag::Equal)
    {
        let mut in_its_place = new[change.new_range()].iter();
        for (number, line) in &old[change.old_range()] {
            let new = in_its_place.next().map(|(_, line)| shorten(line));
            let old = shorten(as_committed.get(number - 1).unwrap_or(line));
            let is_explained = || {
                edits
                    .dropped
                    .iter()
                    .any(|dropped| line.contains(&dropped.id))
            };
            if undone.len() < MAX_LINES && new.as_ref() != Some(&old) && !is_explained() {
                undone.push(Undone {
                    line: *number,
                    old,
                    new,
                    tool: other_tool(line).map(str::to_owned),
                });
            }
        }
    }
    undone
}

/// The lines that say something, each with its number: neither blank nor our header.
fn numbered<'a>(path: &RepoPath, text: &'a str) -> Vec<(usize, &'a str)> {
    (1..)
        .zip(text::without_bom(text).lines())
        .filter(|(_, line)| !line.trim().is_empty() && header::template_in(path, line).is_none())
        .collect()
}
