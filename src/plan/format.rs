//! What depends on an output's file format: whether it is valid, and which differences matter.

use std::sync::LazyLock;

use regex::Regex;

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
        "tfvars" | "tf" | "hcl" | "toml" | "jsonnet" | "libsonnet" => {
            !has_text_of_several_lines(new)
                && filled_lines(old)
                    .map(words)
                    .eq(filled_lines(new).map(words))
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
    ["<<", "'''", "|||"]
        .iter()
        .any(|opening| text.contains(opening))
        || text.lines().any(goes_on)
}

/// A line's strings, words and signs, without the spaces between them and with one sort of quotes.
fn words(line: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        // An interpolation may hold quotes of its own, so the rest of its line is taken as it is.
        let pattern = r#"(?x) "[^"]*[$%]\{.* | "(?:[^"\\]|\\.)*" | '[^'\\]*' | (?:['"\#]|//).* | [\w.+-]+ | \S"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    let normalize = |word: &str| {
        let inner = word
            .strip_prefix('\'')
            .and_then(|rest| rest.strip_suffix('\''));
        match inner.filter(|inner| !inner.contains(['"', '\'', '\\'])) {
            Some(inner) => format!("\"{inner}\""),
            None => word.trim_end().to_owned(),
        }
    };
    WORD.find_iter(line)
        .map(|word| normalize(word.as_str()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spaces_and_quotes_count_only_inside_strings() {
        for (name, old, new, is_same) in [
            (
                "a.tfvars",
                "a   = [\"x\", \"y\"]",
                "a=[ \"x\",\"y\" ]",
                true,
            ),
            ("a.tfvars", "a = { b = 1 }", "a = {b=1}", true),
            ("a.toml", "a = 'x'", "a=\"x\"", true),
            ("a.jsonnet", "{\n  a: 'x',\n}", "{\na:\"x\",\n}", true),
            ("a.tfvars", "a = \"x y\"", "a = \"x  y\"", false),
            (
                "a.tf",
                "a = \"${f(\"x y\")}\"",
                "a = \"${f(\"x  y\")}\"",
                false,
            ),
            ("a.toml", "a = 'x\\n'", "a = \"x\\n\"", false),
            ("a.toml", "a = '1'", "a = 1", false),
            ("a.jsonnet", "|||\n  a\n|||", "|||\n  a \n|||", false),
        ] {
            assert_eq!(
                equivalent(&RepoPath::new(name).unwrap(), old, new),
                is_same,
                "{old}"
            );
        }
    }
}
