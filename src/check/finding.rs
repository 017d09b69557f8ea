//! What a check found.

use std::collections::{BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::manual;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::config::Rule;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
}

impl Level {
    pub fn word(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub rule: Rule,
    pub level: Level,
    /// Points at the template where there is one. The message names no line, so that it is the same
    /// in two revisions.
    #[serde(flatten)]
    pub diagnostic: Diagnostic,
    /// The generated file that it was found in, if it points at the template.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    pub environments: Vec<String>,
    /// The base revision has it too, so it fails nothing.
    pub existing: bool,
}

impl Finding {
    pub fn error(rule: Rule, diagnostic: Diagnostic) -> Self {
        Self {
            rule,
            level: Level::Error,
            diagnostic,
            output: None,
            environments: Vec::new(),
            existing: false,
        }
    }

    /// Lowers the finding to a warning, which fails no check.
    pub(super) fn warning(mut self) -> Self {
        self.level = Level::Warning;
        self
    }

    pub fn fails(&self) -> bool {
        self.level == Level::Error && !self.existing
    }

    /// Plain text for an annotation: the message, the fix, and where the rule is described.
    pub fn in_words(&self, server: Option<&str>) -> String {
        let mut lines = vec![self.diagnostic.message.clone()];
        lines.extend(self.diagnostic.help.iter().map(|fix| format!("Fix: {fix}")));
        if self.output.is_some() {
            lines.push(format!("Rendered for: {}", self.environments.join(", ")));
        }
        lines.push(format!("More: {}", manual::pointer(self.rule, server)));
        lines.join("\n")
    }

    pub fn in_a_line(&self) -> String {
        format!("{}[{}]: {}", self.level.word(), self.rule, self.diagnostic)
    }

    /// The file that is deployed.
    pub fn deployed_file(&self) -> &str {
        self.output.as_ref().unwrap_or(&self.diagnostic.file)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    /// New before existing, errors before warnings, then by place.
    pub findings: Vec<Finding>,
    /// Those that a comment turns off.
    pub ignored: Vec<Finding>,
    /// Why something could not be checked.
    pub not_checked: BTreeSet<String>,
}

impl Findings {
    /// The result for a configuration that cannot be used.
    pub fn invalid_configuration(error: Diagnostic) -> Self {
        Self {
            findings: vec![Finding::error(Rule::ConfigInvalid, error)],
            ..Self::default()
        }
    }

    /// The result for something that was left out. `what` completes "Not checked: ".
    pub fn skipped(what: String) -> Self {
        Self {
            not_checked: [what].into(),
            ..Self::default()
        }
    }

    /// The rules that have a finding.
    pub fn rules(&self) -> BTreeSet<Rule> {
        self.findings.iter().map(|finding| finding.rule).collect()
    }

    pub fn fail(&self) -> bool {
        self.findings.iter().any(Finding::fails)
    }

    /// Joins the results of several environments. A shared template's finding is listed once.
    pub fn merge(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.findings.extend(part.findings);
            all.ignored.extend(part.ignored);
            all.not_checked.extend(part.not_checked);
        }
        all.findings = without_repeats(all.findings);
        all.ignored = without_repeats(all.ignored);
        all.findings.sort_by_cached_key(|finding| {
            let Diagnostic { file, line, .. } = &finding.diagnostic;
            (finding.existing, finding.level, file.clone(), *line)
        });
        all
    }

    /// `2 errors, 1 warning, 3 already in the base`.
    pub fn summary(&self) -> String {
        let (existing, new): (Vec<_>, Vec<_>) =
            self.findings.iter().partition(|finding| finding.existing);
        let errors = new.iter().filter(|finding| finding.fails()).count();
        let warnings = new.len() - errors;
        let mut parts = Vec::new();
        for (count, noun) in [(errors, "error"), (warnings, "warning")] {
            parts.extend((count > 0).then(|| text::count(count, noun)));
        }
        if parts.is_empty() {
            let new = if existing.is_empty() { "" } else { "new " };
            parts.push(format!("no {new}findings"));
        }
        for (count, what) in [
            (existing.len(), "already in the base"),
            (self.ignored.len(), "ignored"),
        ] {
            parts.extend((count > 0).then(|| format!("{count} {what}")));
        }
        parts.join(", ")
    }
}

/// Lists each finding once, with all the environments that have it.
fn without_repeats(findings: Vec<Finding>) -> Vec<Finding> {
    let mut listed: Vec<Finding> = Vec::new();
    let mut rows: HashMap<_, usize> = HashMap::new();
    for finding in findings {
        let key = (
            (finding.rule, finding.level, finding.existing),
            finding.diagnostic.to_string(),
        );
        let row = *rows.entry(key).or_insert(listed.len());
        match listed.get_mut(row) {
            Some(first) => {
                first.environments.extend(finding.environments);
                first.environments.dedup();
            }
            None => listed.push(finding),
        }
    }
    listed
}

/// Marks each finding that has a twin in the base: in the same file, or else in one that it moved from.
pub(super) fn mark_existing(findings: &mut [Finding], base: &[Finding]) {
    let in_same_file = |finding: &Finding| finding.deployed_file().to_owned();
    let unmatched = mark_twins(findings, base.iter().collect(), in_same_file);
    mark_twins(findings, unmatched, |_| String::new());
}

/// Marks each finding whose rule, level, message and `scope` one of `base` shares, and returns the rest of `base`.
fn mark_twins<'a>(
    findings: &mut [Finding],
    base: Vec<&'a Finding>,
    scope: impl Fn(&Finding) -> String,
) -> Vec<&'a Finding> {
    let key = |finding: &Finding| {
        let message = finding.diagnostic.message.clone();
        (finding.rule, finding.level, message, scope(finding))
    };
    let mut twins: HashMap<_, Vec<&Finding>> = HashMap::new();
    for old in base {
        twins.entry(key(old)).or_default().push(old);
    }
    for finding in findings.iter_mut().filter(|finding| !finding.existing) {
        let twin = twins.get_mut(&key(finding)).and_then(Vec::pop);
        finding.existing = twin.is_some();
    }
    twins.into_values().flatten().collect()
}
