//! What depends on an output's file format: whether it is valid, and which differences matter.

use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::yaml;

/// Checks that a YAML or JSON text parses. Other formats are taken as they are.
pub(super) fn validate(path: &RepoPath, text: &str) -> Result<(), Diagnostic> {
    match path.extension() {
        "yaml" | "yml" => yaml::parse(path.as_str(), text).map(drop),
        "json" => serde_json::from_str::<serde::de::IgnoredAny>(text)
            .map(drop)
            .map_err(|error| {
                let message = error.to_string();
                let cause = message.split(" at line ").next().unwrap_or_default();
                Diagnostic::new(path, format!("not valid JSON: {cause}"))
                    .line(error.line())
                    .column(error.column())
                    .source(text)
            }),
        _ => Ok(()),
    }
}

/// The lines that are not blank.
pub(super) fn filled_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim().is_empty())
}

/// Whether two contents differ at most in what a formatter changes. Proposing to undo that would start a
/// fight with the formatter that never ends.
pub(super) fn equivalent(path: &RepoPath, old: &str, new: &str) -> bool {
    if old == new {
        return true;
    }
    match path.extension() {
        "yaml" | "yml" => yaml::same_meaning(old, new),
        // JSON is YAML too, and read as such its numbers keep their spelling.
        "json" => validate(path, old).is_ok() && yaml::same_meaning(old, new),
        "tfvars" | "tf" | "hcl" | "toml" => {
            !has_text_of_several_lines(new)
                && filled_lines(old)
                    .map(without_alignment)
                    .eq(filled_lines(new).map(without_alignment))
        }
        "env" | "properties" => {
            !has_text_of_several_lines(new) && filled_lines(old).eq(filled_lines(new))
        }
        _ => false,
    }
}

/// Whether a value may go on over several lines, so that blank lines and indentation may be data.
fn has_text_of_several_lines(text: &str) -> bool {
    let goes_on = |line: &str| line.matches('"').count() % 2 == 1 || line.ends_with('\\');
    text.contains("<<") || text.contains("'''") || text.lines().any(goes_on)
}

/// A line's key and value without the spaces that `terraform fmt` puts around them.
fn without_alignment(line: &str) -> (&str, Option<&str>) {
    match line.split_once('=') {
        Some((key, value)) if !key.contains(['"', '\'']) => (key.trim(), Some(value.trim())),
        _ => (line.trim(), None),
    }
}
