//! A file with pasted ids, and whether it can take markers or follow links.

use serde::de::IgnoredAny;

use super::style::CommentStyle;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::marker::Marked;
use crate::workspace::Workspace;

pub(super) struct Candidate {
    /// Its markers so far, if markers count in it.
    pub marked: Option<Marked>,
    pub obstacle: Option<Obstacle>,
    pub style: CommentStyle,
}

/// Why a file gets no new marker.
pub(super) enum Obstacle {
    /// A comment is impossible or unsafe, but a link works.
    NoComments(String),
    /// Neither a marker nor a link is the answer.
    NoEdits(String),
}

impl Candidate {
    pub fn read(
        workspace: &Workspace,
        path: &RepoPath,
        text: String,
        yaml_style: CommentStyle,
    ) -> Self {
        let mut obstacle = obstacle(workspace, path, &text);
        let mut marked = None;
        if workspace.takes_markers(path) && !workspace.is_shared(path) {
            match workspace.markers(path, text) {
                Ok(markers) => marked = Some(markers),
                Err(error) => obstacle = obstacle.or(Some(Obstacle::NoComments(error.message))),
            }
        }
        let style = match path.extension() {
            "yaml" | "yml" => yaml_style,
            _ => CommentStyle::FREE,
        };
        Self {
            marked,
            obstacle,
            style,
        }
    }
}

fn obstacle(workspace: &Workspace, path: &RepoPath, text: &str) -> Option<Obstacle> {
    let no_edits = |why: &str| Some(Obstacle::NoEdits(why.to_owned()));
    let no_comments = |why: &str| Some(Obstacle::NoComments(why.to_owned()));
    if workspace.is_template(path) {
        no_edits("in a template: write the lookup in its place")
    } else if let Some(writer) = workspace.foreign_writer(path, text) {
        no_edits(writer)
    } else if workspace.is_shared(path) {
        no_comments("environments share this file")
    } else if let Some(refusal) = workspace.write_guard(path) {
        no_edits(&refusal.message)
    } else if path.extension() == "json" || is_json(text) {
        no_comments("JSON has no comments")
    } else if !workspace.takes_markers(path) {
        no_comments("markers do not count in this file")
    } else {
        None
    }
}

/// Whether a text is JSON, whatever its file is called. Kubernetes reads such a text as JSON.
fn is_json(text: &str) -> bool {
    let mut documents = text::without_bom(text).split("\n---");
    documents.any(|document| {
        let document = document.trim_start_matches("---").trim_start();
        document.starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(document).is_ok()
    })
}
