//! Findings for a terminal, for GitHub Actions, and as SARIF.

use std::collections::BTreeSet;
use std::fmt::Write;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::check::{Finding, Findings, manual};
use crate::cli::output::{self, BOLD, DIM};
use crate::config::Rule;

pub fn text(findings: &Findings) -> String {
    let mut text = String::new();
    for finding in &findings.findings {
        let mut diagnostic = finding.diagnostic.clone();
        let _ = write!(diagnostic.message, " [{}]", finding.rule);
        diagnostic.help = diagnostic.help.as_deref().map(output::plain);
        let label = if finding.existing {
            "already in the base"
        } else {
            finding.level.word()
        };
        let _ = writeln!(text, "{}", diagnostic.render(label));
        if finding.output.is_some() {
            let _ = writeln!(
                text,
                "{DIM}  rendered for {}{DIM:#}",
                finding.environments.join(", ")
            );
        }
        text.push('\n');
    }
    text + &footer(findings)
}

fn footer(findings: &Findings) -> String {
    let mut text = String::new();
    for rule in rules(findings) {
        let _ = writeln!(
            text,
            "{DIM}About {rule}: {}{DIM:#}",
            manual::pointer(rule, None)
        );
    }
    for reason in &findings.not_checked {
        let _ = writeln!(
            text,
            "Not checked: {}",
            output::plain(reason).replace('\n', " ")
        );
    }
    text + &format!("{BOLD}{}{BOLD:#}\n", findings.summary())
}

fn rules(findings: &Findings) -> BTreeSet<Rule> {
    findings
        .findings
        .iter()
        .map(|finding| finding.rule)
        .collect()
}

/// Workflow commands. Users' text is escaped, so that it cannot start a command of its own.
pub fn github(findings: &Findings) -> String {
    let data = |text: &str| output::plain(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let mut text = String::new();
    for finding in &findings.findings {
        let at = &finding.diagnostic;
        let level = if finding.existing {
            "notice"
        } else {
            finding.level.word()
        };
        let _ = write!(text, "::{level} file={}", property(&at.file));
        for (name, number) in [("line", at.line), ("col", at.column)] {
            text.extend(number.map(|number| format!(",{name}={number}")));
        }
        let _ = writeln!(
            text,
            ",title={}::{}",
            finding.rule,
            data(&finding.in_words(None))
        );
    }
    for reason in &findings.not_checked {
        let _ = writeln!(text, "::notice title=Not checked::{}", data(reason));
    }
    text + &findings.summary() + "\n"
}

/// `complete` says that nothing kept the check from running.
pub fn sarif(findings: &Findings, complete: bool) -> Value {
    let describe = |rule: Rule| {
        let section = manual::section(rule);
        let mut described = json!({
            "id": rule,
            "shortDescription": {"text": rule},
            "fullDescription": {"text": section.lines().next()},
            "help": {"text": section, "markdown": section},
        });
        if let Some(url) = manual::url(rule, None) {
            described["helpUri"] = url.into();
        }
        described
    };
    let notes = findings.not_checked.iter().map(
        |reason| json!({"level": "note", "message": {"text": format!("Not checked: {reason}")}}),
    );
    json!({
        "version": "2.1.0",
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "runs": [
            {
                "tool": {"driver": {
                "name": "arnsync",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(rules(findings).into_iter().map(describe)),
            }},
                "invocations": [
                    {
                        "executionSuccessful": complete,
                        "toolExecutionNotifications": Vec::from_iter(notes),
                    },
                ],
                "columnKind": "unicodeCodePoints",
                "results": Vec::from_iter(findings.findings.iter().map(result)),
            },
        ],
    })
}

fn result(finding: &Finding) -> Value {
    const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    let at = &finding.diagnostic;
    let mut result = json!({
        "ruleId": finding.rule,
        "level": finding.level,
        "message": {"text": finding.in_words(None)},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": utf8_percent_encode(&at.file, IN_A_PATH).to_string()},
            "region": {"startLine": at.line.unwrap_or(1), "startColumn": at.column.unwrap_or(1)},
        }}],
    });
    if finding.existing {
        result["baselineState"] = "unchanged".into();
    }
    result
}
