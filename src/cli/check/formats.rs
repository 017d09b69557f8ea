//! Findings for a terminal and for a GitHub Actions log.

use std::fmt::Write;

use crate::check::{Findings, manual};
use crate::cli::output::{self, BOLD, DIM, command_data as data, command_property as property};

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
    for rule in findings.rules() {
        let _ = writeln!(
            text,
            "{DIM}About {rule}: {}{DIM:#}",
            manual::pointer(rule, None)
        );
    }
    for reason in &findings.not_checked {
        let _ = writeln!(text, "Not checked: {}", output::one_line(reason));
    }
    text + &format!("{BOLD}{}{BOLD:#}\n", findings.summary())
}

/// Workflow commands. Users' text is escaped, so that it cannot start a command of its own.
pub fn github(findings: &Findings) -> String {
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
