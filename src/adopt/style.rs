//! How a marker has to be laid out to pass the repository's yamllint.

use std::path::Path;

use crate::base::text;
use crate::base::yaml::{self, Node};

const CONFIGURATIONS: [&str; 3] = [".yamllint", ".yamllint.yaml", ".yamllint.yml"];
/// yamllint's own limit, in both of its presets.
const DEFAULT_MAX_LINE: usize = 80;
const DEFAULT_GAP: usize = 2;

#[derive(Clone, Copy)]
pub(super) struct CommentStyle {
    /// The longest that a line may be, in characters.
    pub max_line: usize,
    /// The spaces between a value and its comment.
    pub gap: usize,
}

impl CommentStyle {
    /// For a repository without yamllint, and for files that it does not read.
    pub const FREE: Self = Self {
        max_line: usize::MAX,
        gap: 1,
    };

    /// The style that the yamllint configuration under `root` asks for, if there is one.
    pub fn of_yaml(root: &Path) -> Self {
        let mut found = CONFIGURATIONS.iter();
        let Some(text) = found.find_map(|name| text::read(&root.join(name), name).ok()) else {
            return Self::FREE;
        };
        let settings = yaml::parse_one("", &text::normalize(&text)).ok();
        let rule = |name: &str| settings.as_ref()?.get("rules")?.get(name);
        let number = |name: &str, key: &str| rule(name)?.get(key)?.text()?.parse::<usize>().ok();
        let max_line = match rule("line-length").and_then(Node::text) {
            Some("disable" | "false") => usize::MAX,
            _ => number("line-length", "max").unwrap_or(DEFAULT_MAX_LINE),
        };
        let gap = number("comments", "min-spaces-from-content").unwrap_or(DEFAULT_GAP);
        Self {
            max_line,
            gap: gap.clamp(DEFAULT_GAP, DEFAULT_MAX_LINE),
        }
    }
}
