//! Turns a workflow's `${{ … }}` and `$NAME` into text and arnsync's placeholders, where that is certain enough.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::workspace::layout::ENVIRONMENT;

/// Variables that refer to each other further than this are taken for a cycle.
const MAX_DEPTH: usize = 4;
const MAX_BYTES: usize = 4096;

/// A workflow's expression without its `$`. A Go template's actions never look like this.
const BARE: &str =
    r"\{\{\s*((?:matrix|env|steps|inputs|vars|secrets|needs|github)\.[\w.-]+)\s*\}\}";

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let written = r"\$\{\{\s*(.*?)\s*\}\}|\$\{(\w+)\}|\$([A-Za-z_]\w*)";
    Regex::new(&format!("{written}|{BARE}")).expect("the pattern is valid")
});

/// A warning for each line of a workflow where an expression lacks its `$`.
pub(super) fn missing_dollars(file: &RepoPath, text: &str) -> Vec<Diagnostic> {
    static FOUND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(BARE).expect("the pattern is valid"));
    let warning = |(index, line): (usize, &str)| {
        let mut found = FOUND.find_iter(line);
        let found = found.find(|found| !line[..found.start()].ends_with('$'))?;
        let written = found.as_str();
        let message = format!("`{written}` lacks its `$`, so GitHub does not fill it in");
        let warning = Diagnostic::new(file, message)
            .line(index + 1)
            .column(line[..found.start()].chars().count() + 1)
            .fix(format!("write `${written}`"));
        Some(warning.quoting(Some(line)))
    };
    let lines = text.lines().enumerate();
    let code = lines.filter(|(_, line)| !line.trim_start().starts_with('#'));
    code.filter_map(warning).collect()
}

/// The `env` of a workflow, a job and a step together, as written.
#[derive(Clone, Default)]
pub(super) struct Variables(pub BTreeMap<String, String>);

impl Variables {
    /// Fills in every reference. It gives `None` if a part of it is known only when the workflow runs.
    pub fn resolve(&self, text: &str) -> Option<String> {
        Some(self.substitute(text))
            .filter(|text| !REFERENCE.is_match(text) && text.len() <= MAX_BYTES)
    }

    /// Fills in the references that are known, and leaves the others as they are.
    pub fn substitute(&self, written: &str) -> String {
        let mut text = written.to_owned();
        for _ in 0..MAX_DEPTH {
            let mut room = 16 * MAX_BYTES;
            let replace = |found: &Captures| {
                let value = self.value(found).filter(|value| value.len() <= room);
                room -= value.map_or(0, str::len);
                value.unwrap_or(&found[0]).to_owned()
            };
            text = REFERENCE.replace_all(&text, replace).into_owned();
        }
        text
    }

    fn value(&self, found: &Captures) -> Option<&str> {
        let reference = found.iter().skip(1).flatten().next()?.as_str();
        let defined = self
            .0
            .get(reference.strip_prefix("env.").unwrap_or(reference));
        // A secret's value is not here, and its name must not make it pass for anything else.
        if defined.is_some() || reference.contains("secrets.") || reference.contains([' ', '(']) {
            return defined.map(String::as_str);
        }
        match reference.rsplit('.').next()? {
            word if names_environment(word) => Some(ENVIRONMENT),
            word if is_one_of(
                word,
                &["account", "accountid", "awsaccount", "awsaccountid"],
            ) =>
            {
                Some("{account}")
            }
            _ => None,
        }
    }
}

/// Whether workflows use this word for the environment's name.
pub(super) fn names_environment(word: &str) -> bool {
    is_one_of(
        word,
        &["environment", "env", "envname", "environmentname", "stage"],
    )
}

fn is_one_of(word: &str, words: &[&str]) -> bool {
    words.contains(
        &text::truncate(word, 40)
            .to_ascii_lowercase()
            .replace(['-', '_'], "")
            .as_str(),
    )
}

/// The values of a command's flag, as in `--include a` or `--include='a'`.
pub(super) fn flag(script: &str, name: &str) -> Vec<String> {
    static FLAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"--([a-z-]+)[= ] *((?:"[^"]*"|'[^']*'|\$\{\{.*?\}\}|[^\s"';\\-])(?:"[^"]*"|'[^']*'|\$\{\{.*?\}\}|[^\s"';\\])*)"#)
            .expect("the pattern is valid")
    });
    let flags = FLAG.captures_iter(script).filter(|found| &found[1] == name);
    flags
        .map(|found| found[2].replace(['"', '\''], ""))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_certain_is_resolved() {
        let pairs = [
            ("DIR", "envs/${{ matrix.env }}"),
            ("LOOP", "$LOOP$LOOP"),
            ("ENV", "${{ secrets.ENV }}"),
        ];
        let variables = Variables(
            pairs
                .map(|(name, value)| (name.into(), value.into()))
                .into(),
        );
        for (written, expected) in [
            (
                "${{ env.DIR }}/a ${DIR} $DIR",
                Some("envs/{environment}/a envs/{environment} envs/{environment}"),
            ),
            ("${{steps.ids.outputs.account-id}}", Some("{account}")),
            ("${{ github.sha }}", None),
            ("$LOOP", None),
            ("$ENV", None),
        ] {
            assert_eq!(variables.resolve(written).as_deref(), expected, "{written}");
        }
    }

    #[test]
    fn flags_take_either_spelling() {
        let script =
            "gomplate --verbose --include a --include='b c' \\\n --include \"x\"/${{ y }}/z";
        assert_eq!(flag(script, "include"), ["a", "b c", "x/${{ y }}/z"]);
    }
}
