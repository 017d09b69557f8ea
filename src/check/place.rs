//! Moves findings to the line that a person edits, and applies `checks` and comments to them.

use std::collections::BTreeMap;

use super::origin::{Origin, Template};
use super::tree::Tree;
use super::{Finding, Findings, Level, comments};
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::config::{Rule, RuleSetting};
use crate::workspace::Workspace;

/// Longer messages and fixes are cut: they quote users' text.
const MAX_MESSAGE: usize = 1000;

/// `found` point into the files of `tree`. `direct` point at files as they are saved, and stay there.
pub(super) fn settle(
    workspace: &Workspace,
    tree: &Tree,
    found: Vec<Finding>,
    direct: Vec<Finding>,
) -> Findings {
    let saved = |path: &str| {
        let text = workspace.read(&RepoPath::new(path).ok()?).ok()??;
        Some(text::normalize(&text).into_owned())
    };
    let mut placed = Placed {
        workspace,
        findings: Findings::default(),
    };
    for (path, findings) in by_file(direct) {
        let text = saved(&path).unwrap_or_default();
        let lines: Vec<&str> = text.lines().collect();
        for finding in findings {
            let said = said(&lines, &finding);
            placed.add(finding, &lines, said);
        }
    }
    for (path, findings) in by_file(found) {
        let file = tree.files.get(path.as_str());
        let text = file.map_or("", |file| &file.text);
        let lines: Vec<&str> = text.lines().collect();
        let template = file.and_then(|file| file.template.as_ref());
        let source = template
            .and_then(|path| saved(path.as_str()))
            .unwrap_or_default();
        let source_lines: Vec<&str> = source.lines().collect();
        let origins = template
            .map(|path| Template::parse(&source, path.extension() == "tera").origins(text))
            .unwrap_or_default();
        for mut finding in findings {
            let in_output = said(&lines, &finding);
            let at = &mut finding.diagnostic;
            let row = at.line.and_then(|line| line.checked_sub(1));
            let origin = row.and_then(|row| Some((lines.get(row)?, *origins.get(row)?)));
            let (Some(template), Some((text, Origin::Line(line) | Origin::Action(line)))) =
                (template, origin)
            else {
                placed.add(finding, &lines, in_output);
                continue;
            };
            at.column = at
                .column
                .filter(|_| source_lines.get(line - 1) == Some(text));
            at.line = Some(line);
            finding.output = Some(std::mem::replace(&mut at.file, template.to_string()));
            let said = match in_output {
                Ok(None) => said(&source_lines, &finding),
                said => said,
            };
            placed.add(finding, &source_lines, said);
        }
    }
    placed.findings
}

type Said = Result<Option<RuleSetting>, String>;

fn said(lines: &[&str], finding: &Finding) -> Said {
    // A hand edit must not be able to excuse itself, nor a broken template.
    if matches!(finding.rule, Rule::OutputEdited | Rule::RenderFailed) {
        return Ok(None);
    }
    let line = finding.diagnostic.line.unwrap_or_default();
    comments::setting(lines, line, finding.rule)
}

fn by_file(findings: Vec<Finding>) -> BTreeMap<String, Vec<Finding>> {
    let mut groups: BTreeMap<String, Vec<Finding>> = BTreeMap::new();
    for finding in findings {
        let file = finding.diagnostic.file.clone();
        groups.entry(file).or_default().push(finding);
    }
    groups
}

struct Placed<'a> {
    workspace: &'a Workspace<'a>,
    findings: Findings,
}

impl Placed<'_> {
    fn add(&mut self, mut finding: Finding, lines: &[&str], said: Said) {
        let environment = self.workspace.environment;
        finding.environments = vec![environment.name.to_string()];
        let mut at = finding.diagnostic;
        if at.source_line.is_none() {
            let line = at.line.and_then(|line| lines.get(line.checked_sub(1)?));
            at = at.quoting(line.copied());
        }
        at.message = text::truncate(&at.message, MAX_MESSAGE).into_owned();
        let fixes = at.help.iter().chain(said.as_ref().err());
        let fixes: Vec<_> = fixes.map(|fix| text::truncate(fix, MAX_MESSAGE)).collect();
        at.help = (!fixes.is_empty()).then(|| fixes.join("; "));
        finding.diagnostic = at;

        let configured = environment.checks.get(&finding.rule).copied();
        match said.unwrap_or_default().or(configured) {
            _ if configured == Some(RuleSetting::Off) => return,
            Some(RuleSetting::Off) => return self.findings.ignored.push(finding),
            Some(RuleSetting::Warning) => finding.level = Level::Warning,
            Some(RuleSetting::Error) => finding.level = Level::Error,
            None => {}
        }
        self.findings.findings.push(finding);
    }
}
