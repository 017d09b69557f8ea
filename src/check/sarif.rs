//! Findings as SARIF 2.1.0, for code scanning.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::finding::{Finding, Findings};
use super::manual;
use crate::config::Rule;

/// The log of one run. `failures` are what kept the check from running in full.
pub fn log(findings: &Findings, failures: &[anyhow::Error]) -> Value {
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
    let errors = failures
        .iter()
        .map(|error| json!({"level": "error", "message": {"text": format!("{error:#}")}}));
    json!({
        "version": "2.1.0",
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "runs": [
            {
                "tool": {"driver": {
                "name": "arnsync",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(findings.rules().into_iter().map(describe)),
            }},
                "invocations": [
                    {
                        "executionSuccessful": failures.is_empty(),
                        "toolExecutionNotifications": Vec::from_iter(errors.chain(notes)),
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
