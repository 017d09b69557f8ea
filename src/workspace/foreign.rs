//! Files that another tool writes, so that an edit would break them or be lost.

use std::path::Path;
use std::sync::LazyLock;

use ignore::gitignore::GitignoreBuilder;
use regex::Regex;

use crate::base::repo_path::RepoPath;
use crate::base::text;

pub(super) const ATTRIBUTES_FILE: &str = ".gitattributes";

/// How far down a file the comment that calls it generated may stand.
const HEADER_LINES: usize = 10;

static GENERATED_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?ix) ^\s* (?: \# | // | /\* | \* | ; | <!-- | "(?://|_[a-z_]*)"\s*: ) .*
        (?: @generated | \b(?:auto-?|automatically\s|code\s|file\s(?:is\s|was\s)?)generated\b
          | (?:^|[\#/*;"-]\s*)generated\s(?:by|from|with|file)\b | \bdo\snot\s(?:edit|modify)\b )
        | ^\s* (?:\#|//) \s* generated\s(?:by|from|with|file)\b"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// sops leaves a checksum over all values, in each of its formats.
static SOPS_CHECKSUM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"mac"?\s*[:=]\s*"?ENC\[|(?ms)^sops:.*\bmac"?:"#).expect("the pattern is valid")
});

/// Why no tool but the file's own may edit it, if that is so.
pub fn writer(root: &Path, path: &RepoPath, text: &str) -> Option<&'static str> {
    let text = text::without_bom(text);
    let mut header = text.lines().take(HEADER_LINES);
    if SOPS_CHECKSUM.is_match(text) {
        Some("sops encrypts this file")
    } else if header.any(|line| GENERATED_HEADER.is_match(line)) {
        Some("its header says that another tool generates this file")
    } else if is_linguist_generated(root, path) {
        Some("`linguist-generated` says that another tool generates this file")
    } else {
        None
    }
}

fn is_linguist_generated(root: &Path, path: &RepoPath) -> bool {
    has_attribute(root, path, "linguist-generated", "true")
}

pub(super) fn is_under_lfs(root: &Path, path: &RepoPath) -> bool {
    has_attribute(root, path, "filter", "lfs")
}

/// As in git, the nearest attributes file that mentions the path decides, and in it the last line.
/// An attribute without a value counts as `true`.
fn has_attribute(root: &Path, path: &RepoPath, name: &str, wanted: &str) -> bool {
    let verdict = path.folders().find_map(|folder| {
        let file = root.join(folder).join(ATTRIBUTES_FILE);
        file.symlink_metadata()
            .ok()
            .filter(|found| found.is_file())?;
        let attributes = text::read(&file, ATTRIBUTES_FILE).ok()?;
        let mut patterns = GitignoreBuilder::new(".");
        for line in text::without_bom(&attributes).lines() {
            let mut words = line.split_whitespace();
            let pattern = words.next().unwrap_or_default();
            let negation = words.find_map(|word| {
                let (key, value) = word.split_once('=').unwrap_or((word, "true"));
                let is_set = key == name && value == wanted;
                (key.trim_start_matches(['-', '!']) == name).then_some(if is_set {
                    ""
                } else {
                    "!"
                })
            });
            if let Some(negation) = negation {
                // Like git, pass over a line that is no pattern.
                let _ = patterns.add_line(None, &format!("{negation}{pattern}"));
            }
        }
        let patterns = patterns.build().ok()?;
        let relative = path.as_str()[folder.len()..].trim_start_matches('/');
        let matched = patterns.matched(relative, false);
        (!matched.is_none()).then(|| matched.is_ignore())
    });
    verdict.unwrap_or(false)
}
