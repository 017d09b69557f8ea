//! Moves findings to the line that a person edits, and applies `checks` and comments to them.

use std::collections::{BTreeMap, HashMap};

use super::builds::trace::Tracer;
use super::document::Origin;
use super::documents::Documents;
use super::finding::{Finding, Findings, Level};
use super::template_lines::{LineOrigin, Template};
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::config::{Rule, RuleSetting};
use crate::workspace::Workspace;
use crate::workspace::directive::{self, Directive};

/// Longer messages and fixes are cut: they quote users' text.
const MAX_MESSAGE: usize = 1000;

/// Gives each finding its final place and level.
///
/// `in_documents` point into `documents`, and move to the template where there is one. `in_saved_files`
/// point at files as they are saved, and stay there.
pub(super) fn locate(
    workspace: &Workspace,
    documents: &Documents,
    in_documents: Vec<Finding>,
    in_saved_files: Vec<Finding>,
) -> Findings {
    let mut placed = Placed {
        workspace,
        findings: Findings::default(),
    };
    for (path, findings) in by_file(in_saved_files) {
        placed.add_in_place(findings, &placed.saved_text(&path));
    }
    let in_files = placed.out_of_builds(documents, in_documents);
    for (path, findings) in by_file(in_files) {
        let Some(document) = documents.get(&path) else {
            placed.add_in_place(findings, &placed.saved_text(&path));
            continue;
        };
        match &document.origin {
            Origin::File | Origin::Build(_) => placed.add_in_place(findings, &document.text),
            Origin::Template(template) => {
                placed.add_at_template(findings, &document.text, template)
            }
        }
    }
    placed.findings
}

fn by_file(findings: Vec<Finding>) -> BTreeMap<String, Vec<Finding>> {
    let mut groups: BTreeMap<String, Vec<Finding>> = BTreeMap::new();
    for finding in findings {
        let file = finding.diagnostic.file.clone();
        groups.entry(file).or_default().push(finding);
    }
    groups
}

/// A text's lines, and what their comments say.
struct Lines<'a> {
    lines: Vec<&'a str>,
    /// A minified file has all its findings on one line, which must not be read again for each.
    directives: HashMap<(usize, Rule), Directive>,
}

impl<'a> Lines<'a> {
    fn of(text: &'a str) -> Self {
        Self {
            lines: text.lines().collect(),
            directives: HashMap::new(),
        }
    }

    /// What the comments at a finding's line say about its rule.
    fn directive(&mut self, finding: &Finding) -> Directive {
        // A hand edit must not be able to excuse itself, nor a broken template.
        if matches!(finding.rule, Rule::OutputEdited | Rule::RenderFailed) {
            return Directive::Absent;
        }
        let line = finding.diagnostic.line.unwrap_or_default();
        let known = self.directives.entry((line, finding.rule));
        let read = || directive::at(&self.lines, line, finding.rule);
        known.or_insert_with(read).clone()
    }
}

struct Placed<'a> {
    workspace: &'a Workspace<'a>,
    findings: Findings,
}

impl Placed<'_> {
    /// A file's normalized text, which is empty if it cannot be read.
    fn saved_text(&self, path: &str) -> String {
        let path = RepoPath::new(path).ok();
        let saved = path.and_then(|path| self.workspace.read(&path).ok().flatten());
        text::normalize(&saved.unwrap_or_default()).into_owned()
    }

    /// Moves the findings in built manifests to the files that those were made from.
    fn out_of_builds(&self, documents: &Documents, findings: Vec<Finding>) -> Vec<Finding> {
        let read = |source: &RepoPath| match documents.get(source.as_str()) {
            Some(document) => document.text.clone(),
            None => self.saved_text(source.as_str()),
        };
        let mut moved = Vec::new();
        for (path, mut findings) in by_file(findings) {
            if let Some(document) = documents.get(&path)
                && let Some(built) = document.built()
            {
                let tracer = Tracer::new(document, built, read);
                findings
                    .iter_mut()
                    .for_each(|finding| tracer.relocate(finding));
            }
            moved.extend(findings);
        }
        moved
    }

    fn add_in_place(&mut self, findings: Vec<Finding>, text: &str) {
        let mut text = Lines::of(text);
        for finding in findings {
            let directive = text.directive(&finding);
            self.add(finding, &text.lines, directive);
        }
    }

    /// Moves each finding in an output to the template's line that gave it, where that can be told.
    fn add_at_template(&mut self, findings: Vec<Finding>, output: &str, template: &RepoPath) {
        let source = self.saved_text(template.as_str());
        let origins = Template::parse(template, &source).origins(output);
        let mut source = Lines::of(&source);
        let mut output = Lines::of(output);
        for mut finding in findings {
            let in_output = output.directive(&finding);
            let at = &mut finding.diagnostic;
            let row = at.line.and_then(|line| line.checked_sub(1));
            let origin = row.and_then(|row| Some((output.lines.get(row)?, *origins.get(row)?)));
            let Some((output_line, LineOrigin::Line(line) | LineOrigin::Action(line))) = origin
            else {
                self.add(finding, &output.lines, in_output);
                continue;
            };
            if source.lines.get(line - 1) != Some(output_line) {
                at.column = None;
            }
            at.line = Some(line);
            finding.output = Some(std::mem::replace(&mut at.file, template.to_string()));
            let directive = match in_output {
                Directive::Absent => source.directive(&finding),
                found => found,
            };
            self.add(finding, &source.lines, directive);
        }
    }

    fn add(&mut self, mut finding: Finding, lines: &[&str], directive: Directive) {
        let environment = self.workspace.environment;
        let configured = environment.checks.get(&finding.rule).copied();
        if configured == Some(RuleSetting::Off) {
            return;
        }
        finding.environments = vec![environment.name.to_string()];
        let mut at = finding.diagnostic;
        if at.source_line.is_none() {
            let line = at.line.and_then(|line| lines.get(line.checked_sub(1)?));
            at = at.quoting(line.copied());
        }
        at.message = text::truncate(&at.message, MAX_MESSAGE).into_owned();
        let mut fixes = Vec::from_iter(at.help.take());
        let mut setting = configured;
        match directive {
            Directive::Absent => {}
            Directive::Set(commented) => setting = Some(commented),
            Directive::Misspelled { fix } => fixes.push(fix),
        }
        let fixes: Vec<_> = fixes
            .iter()
            .map(|fix| text::truncate(fix, MAX_MESSAGE))
            .collect();
        at.help = (!fixes.is_empty()).then(|| fixes.join("; "));
        finding.diagnostic = at;

        match setting {
            Some(RuleSetting::Off) => return self.findings.ignored.push(finding),
            Some(RuleSetting::Warning) => finding.level = Level::Warning,
            Some(RuleSetting::Error) => finding.level = Level::Error,
            None => {}
        }
        self.findings.findings.push(finding);
    }
}
