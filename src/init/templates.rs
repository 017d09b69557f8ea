//! Keeps arnsync from rendering the templates of other tools, and carries over the variables of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::repository::Repository;
use super::setup::Setup;
use crate::base::diagnostic::Diagnostic;
use crate::base::names::EnvironmentName;
use crate::base::patterns::Patterns;
use crate::workspace::helmfile;
use crate::workspace::layout::{self, Basis, ENVIRONMENT, File};

/// A template that an environment owns.
struct Template<'a> {
    file: &'a File,
    environment: &'a EnvironmentName,
    basis: Basis,
}

/// Sets `include`, `exclude` and `vars` for the templates that the environments own.
/// `variables` is what the workflow gave gomplate.
pub(super) fn settle(
    setup: &mut Setup,
    repository: &Repository,
    variables: &BTreeMap<String, String>,
) {
    let layout = std::mem::take(&mut setup.layout);
    let mut templates = Vec::new();
    for (environment, found) in &layout.environments {
        let paths = found.files.iter();
        let paths =
            paths.filter(|path| matches!(path.extension(), "gotmpl" | "tera" | "tmpl" | "tpl"));
        templates.extend(paths.filter_map(|path| {
            Some(Template {
                file: repository.file(path)?,
                environment,
                basis: found.basis,
            })
        }));
    }
    let mut ours = set_others_aside(setup, repository, &templates);
    ours.retain(|file| setup.workflow.is_some() || is_rendered_by_default(file));
    import_vars(setup, repository, &ours, variables);
    setup.exclude.extend(layout.exclude.iter().cloned());
    setup.layout = layout;
}

/// Leaves in `exclude` what keeps other tools' templates from being rendered, and gives the rest.
fn set_others_aside<'a>(
    setup: &mut Setup,
    repository: &Repository,
    templates: &[Template<'a>],
) -> Vec<&'a File> {
    let mut listed = std::mem::take(&mut setup.exclude);
    if !templates.is_empty() {
        listed.extend(helmfile_templates(repository));
    }
    let listed = Listed::new(listed);
    let mut exclude = BTreeSet::new();
    let mut ours = Vec::new();
    let mut others_hold_ids = false;
    for template in templates {
        let path = &template.file.path;
        let is_imported = setup.include.is_some();
        let pattern = listed.pattern_for(template).or_else(|| {
            let is_other = !is_imported && is_another_tools(repository, template);
            is_other.then(|| layout::literal(path.as_str()))
        });
        match pattern {
            Some(pattern) => {
                others_hold_ids |= template.file.ids > 0;
                exclude.insert(pattern);
            }
            None => ours.push(template.file),
        }
    }
    // An excluded file is not watched either, so `include` is the better means once one holds an id.
    if others_hold_ids && setup.include.is_none() {
        let rendered = ours.iter().filter(|file| is_rendered_by_default(file));
        let patterns = rendered.map(|file| layout::literal(file.path.as_str()));
        setup.include = Some(patterns.collect());
    } else {
        setup.exclude = exclude.into_iter().collect();
    }
    ours
}

fn is_rendered_by_default(file: &File) -> bool {
    matches!(file.path.extension(), "gotmpl" | "tera")
}

fn helmfile_templates(repository: &Repository) -> BTreeSet<String> {
    let files = repository.files.iter().filter(|file| file.is_helmfile);
    let references = files.flat_map(|file| {
        helmfile::references(&file.path, &repository.text(&file.path).unwrap_or_default())
    });
    references
        .filter(|pattern| pattern.ends_with(".gotmpl"))
        .collect()
}

/// Whether a template that no helmfile names is still not meant for arnsync.
fn is_another_tools(repository: &Repository, template: &Template) -> bool {
    static HELM: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r#"\.(?:Values|StateValues|Release|Environment)\b|\brequiredEnv\b|template "chart\."#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    let file = template.file;
    // A whole repository has all sorts of templates, so there only a lookup shows that one is ours.
    let is_other = || {
        template.basis == Basis::Whole
            || HELM.is_match(&repository.text(&file.path).unwrap_or_default())
    };
    is_rendered_by_default(file) && !file.has_lookups && is_other()
}

/// The patterns that a workflow excludes or a helmfile names.
struct Listed {
    literals: BTreeSet<String>,
    /// Each with `*` for the environment's name.
    globs: Vec<(String, Patterns)>,
}

impl Listed {
    /// Globs beyond these are ignored, since each is tried on every template.
    const MAX_GLOBS: usize = 200;

    fn new(patterns: Vec<String>) -> Self {
        let is_glob = |pattern: &String| {
            let pattern = pattern.replace(ENVIRONMENT, "");
            pattern.contains(['*', '?', '[', '{']) || !pattern.ends_with(".gotmpl")
        };
        let (globs, literals): (BTreeSet<_>, BTreeSet<_>) = patterns.into_iter().partition(is_glob);
        let compile = |pattern: String| {
            let mut compiled = Patterns::default();
            compiled.add(&pattern.replace(ENVIRONMENT, "*")).ok()?;
            Some((pattern, compiled))
        };
        let globs = globs.into_iter().filter_map(compile);
        Self {
            literals,
            globs: globs.take(Self::MAX_GLOBS).collect(),
        }
    }

    fn pattern_for(&self, template: &Template) -> Option<String> {
        let path = template.file.path.as_str();
        let general = path.replace(template.environment.as_str(), ENVIRONMENT);
        let literal = self.literals.get(path).or(self.literals.get(&general));
        let glob = || {
            let mut globs = self.globs.iter();
            let (pattern, _) = globs.find(|(_, compiled)| compiled.matches(path))?;
            Some(pattern)
        };
        let pattern = literal.or_else(glob)?;
        // helmfile's environments need not be ours.
        let mut own = Patterns::default();
        own.add(&pattern.replace(ENVIRONMENT, template.environment.as_str()))
            .ok()?;
        Some(if own.matches(path) {
            pattern.clone()
        } else {
            pattern.replace(ENVIRONMENT, "*")
        })
    }
}

/// `getenv` reads `vars`, so those of the workflow's variables that templates use have to move there.
fn import_vars(
    setup: &mut Setup,
    repository: &Repository,
    templates: &[&File],
    variables: &BTreeMap<String, String>,
) {
    static READ: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:[gG]etenv\s+["`]|\.Env\.)(\w+)"#).expect("the pattern is valid")
    });
    let mut seen = BTreeSet::new();
    for template in templates {
        let text = repository.text(&template.path).unwrap_or_default();
        for (_, [name]) in READ.captures_iter(&text).map(|found| found.extract()) {
            if !seen.insert(name.to_owned()) {
                continue;
            }
            if let Some(value) = variables.get(name) {
                setup.vars.insert(name.to_owned(), value.clone());
                continue;
            }
            let message =
                format!("this template reads the variable `{name}`, whose value is not known");
            let fix = "unless the template has a default, add it to `vars`";
            let warning = Diagnostic::new(&template.path, message).fix(fix);
            setup.warnings.push(warning);
        }
    }
}
