//! Keeps output from steering a GitHub Actions job.
//!
//! The runner reads both output streams, and obeys a line that starts with `::` or holds `##[`. Tags,
//! parameters, file names and diffs can all put such text there, so everything that is printed under
//! GitHub Actions passes through here.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

static IN_ACTIONS: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true"));

/// Either form of a command, up to its last character. The runner passes over spaces and invisible
/// characters, and colours are dropped later, so only visible ASCII counts as standing in between.
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let colour = r"\x1b\[[0-9;]*m";
    let blank = format!(r"(?:{colour}|[^!-~\r\n])*");
    let hidden = format!(r"(?:{colour}|[^ -~\r\n])*");
    let pattern = format!(r"(?mR)(^{blank}:{hidden})(:)|(#{hidden}#{hidden})(\[)");
    Regex::new(&pattern).expect("the pattern is constant and valid")
});

/// Breaks each command with a space, as in `: :error` and `## [error]`.
pub fn defuse(text: &str) -> Cow<'_, str> {
    if *IN_ACTIONS {
        COMMAND.replace_all(text, "${1}${3} ${2}${4}")
    } else {
        text.into()
    }
}

/// Does the same for JSON, without changing its value. No line of it starts with a colon, and a `#`
/// stands only in a string, where it can be escaped.
pub fn defuse_json(json: &str) -> Cow<'_, str> {
    if *IN_ACTIONS {
        COMMAND.replace_all(json, |command: &regex::Captures| {
            command[0].replace('#', r"\u0023")
        })
    } else {
        json.into()
    }
}
