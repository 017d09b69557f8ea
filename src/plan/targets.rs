//! Finds the files that arnsync looks after, and refuses those that it must not write.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::Draft;
use super::format;
use super::workspace::{Entry, Workspace};
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::config::CONFIG_FILE;
use crate::marker::{self, Document, Marked};
use crate::render::Gomplate;

#[derive(Debug)]
pub(super) struct Target {
    pub path: RepoPath,
    pub origin: Origin,
}

#[derive(Debug)]
pub(super) enum Origin {
    Template(RepoPath),
    /// Its header names this template, which is gone.
    Orphan(RepoPath),
    /// An ordinary file with markers, or why they cannot be read.
    Markers(Box<Result<Marked, Diagnostic>>),
}

impl Target {
    pub fn template(&self) -> Option<&RepoPath> {
        match &self.origin {
            Origin::Template(template) | Origin::Orphan(template) => Some(template),
            Origin::Markers(_) => None,
        }
    }
}

pub(super) struct Found {
    pub targets: Vec<Target>,
    /// Failed before any rendering.
    pub refused: Vec<Draft>,
}

pub(super) fn find(workspace: &Workspace) -> Found {
    let outputs = workspace.outputs();
    let templates: BTreeSet<&RepoPath> = outputs.values().flatten().collect();
    let mut found = Found {
        targets: Vec::new(),
        refused: Vec::new(),
    };
    let mut admit = |target: Target, problem: Option<Diagnostic>| match problem
        .or_else(|| workspace.write_guard(&target.path))
    {
        Some(problem) => found
            .refused
            .push(Draft::failed(workspace, &target, problem)),
        None => found.targets.push(target),
    };

    for (output, sources) in outputs {
        let template = &sources[0];
        let problem = if let Some(second) = sources.get(1) {
            Some(
                Diagnostic::new(template, format!("`{second}` renders `{output}` too"))
                    .fix("remove or exclude one of them"),
            )
        } else if templates.contains(output) {
            Some(
                Diagnostic::new(template, format!("its output `{output}` is a template"))
                    .fix("give it another name"),
            )
        } else {
            unreadable(workspace, template)
        };
        admit(
            Target {
                path: output.clone(),
                origin: Origin::Template(template.clone()),
            },
            problem,
        );
    }
    for path in workspace
        .owned_files()
        .filter(|path| !outputs.contains_key(*path) && !templates.contains(path))
    {
        if let Some(origin) = classify(workspace, path) {
            admit(
                Target {
                    path: path.clone(),
                    origin,
                },
                None,
            );
        }
    }
    found
}

/// What an owned file is to us, if it is neither a template nor the output of one.
fn classify(workspace: &Workspace, path: &RepoPath) -> Option<Origin> {
    let takes_markers = workspace.takes_markers(path);
    if !takes_markers {
        format::comment_sign(path)?;
    }
    let text = match workspace.read(path) {
        Ok(text) => text?,
        // Markers that were silently passed over would let their ids go stale.
        Err(error) => {
            let glimpse = text::glimpse(&path.under(workspace.checkout.root()));
            return (takes_markers && marker::mentioned(&glimpse))
                .then(|| Origin::Markers(Box::new(Err(error))));
        }
    };
    if let Some(template) = format::header_template(path, &text) {
        return (!workspace.checkout.has(&template)).then_some(Origin::Orphan(template));
    }
    if !takes_markers || !marker::mentioned(&text) {
        return None;
    }
    let marked = workspace.markers(path, text);
    (!marked.as_ref().is_ok_and(Marked::is_empty)).then(|| Origin::Markers(Box::new(marked)))
}

fn unreadable(workspace: &Workspace, template: &RepoPath) -> Option<Diagnostic> {
    match workspace.entries.get(template) {
        Some(Entry::File) => None,
        Some(_) => Some(
            Diagnostic::new(template, "this template is not a regular file")
                .fix("to share a template, use `render`"),
        ),
        None => Some(
            Diagnostic::new(template, "there is no such template")
                .fix(format!("correct `render` in {CONFIG_FILE}")),
        ),
    }
}

impl Workspace<'_> {
    /// Each output with the templates that render it; more than one is a mistake.
    pub fn outputs(&self) -> &BTreeMap<RepoPath, Vec<RepoPath>> {
        self.outputs.get_or_init(|| self.find_outputs())
    }

    fn find_outputs(&self) -> BTreeMap<RepoPath, Vec<RepoPath>> {
        let environment = self.environment;
        let mut outputs: BTreeMap<RepoPath, Vec<RepoPath>> = BTreeMap::new();
        for render in &environment.renders {
            outputs
                .entry(render.output.clone())
                .or_default()
                .push(render.template.clone());
        }
        let files: BTreeSet<RepoPath> = self.files().cloned().collect();
        let ignored = self.inputs.gomplate.ignored(self.checkout.root(), &files);
        for (path, _) in self
            .entries
            .iter()
            .filter(|(_, entry)| **entry != Entry::Folder)
        {
            let is_template = environment.include.matches(path.as_str())
                && environment.owns(path.as_str())
                && !environment.exclude.matches(path.as_str())
                && !environment
                    .renders
                    .iter()
                    .any(|render| render.template == *path)
                && !is_helmfile(path)
                && !self.in_chart_templates(path)
                && !ignored(path);
            if is_template {
                // A name with no extension to drop gives itself, which is refused later.
                let stem = path
                    .as_str()
                    .strip_suffix(path.extension())
                    .and_then(|rest| rest.strip_suffix('.'));
                let output = stem
                    .filter(|stem| !stem.ends_with('/'))
                    .and_then(|stem| RepoPath::new(stem).ok());
                outputs
                    .entry(output.unwrap_or_else(|| path.clone()))
                    .or_default()
                    .push(path.clone());
            }
        }
        outputs
    }

    /// Whether markers count in this file, provided that it is owned and neither a template nor an output.
    pub fn takes_markers(&self, path: &RepoPath) -> bool {
        marker::EXTENSIONS.contains(&path.extension()) || self.environment.path.names(path.as_str())
    }

    /// The markers of a file's text, with this environment's values in their arguments.
    pub fn markers(&self, path: &RepoPath, text: String) -> Result<Marked, Diagnostic> {
        let expand = |argument: &str| self.environment.expand(argument);
        Ok(Marked::read(Document::parse(path, text)?, &expand))
    }

    /// Why arnsync must not write this path, if it must not.
    pub fn write_guard(&self, path: &RepoPath) -> Option<Diagnostic> {
        let refuse = |why: String, fix: &str| {
            Some(Diagnostic::new(path, format!("this file is not written: {why}")).fix(fix))
        };
        let is_configuration = [CONFIG_FILE]
            .iter()
            .chain(&Gomplate::FILES)
            .any(|name| path.as_str().eq_ignore_ascii_case(name));
        if is_configuration
            || path
                .as_str()
                .split('/')
                .any(|part| part.eq_ignore_ascii_case(".github"))
        {
            return refuse(
                "it configures arnsync or GitHub".into(),
                "write the ids to another file",
            );
        }
        if !self.environment.owns(path.as_str()) {
            return refuse(
                format!("`{}` does not own it", self.environment.name),
                "add it to `path`",
            );
        }
        if let Some(rival) = self.rivals.iter().find(|rival| rival.owns(path.as_str())) {
            let why = format!(
                "`{}` and `{}` both own it",
                self.environment.name, rival.name
            );
            return refuse(why, "narrow the `path` of one of them");
        }
        let in_the_way = |step: &&str| {
            let fitting = if *step == path.as_str() {
                Entry::File
            } else {
                Entry::Folder
            };
            self.entries
                .get(*step)
                .is_some_and(|entry| *entry != fitting)
        };
        let step = [path.as_str()]
            .into_iter()
            .chain(path.folders())
            .find(in_the_way)?;
        let what = match self.entries[step] {
            Entry::Link => "a symbolic link",
            Entry::Folder => "a folder",
            Entry::File => "a file",
        };
        refuse(
            format!("`{step}` is {what}"),
            "remove it, or write the ids to another file",
        )
    }
}

/// helmfile renders these itself, with functions of its own.
fn is_helmfile(path: &RepoPath) -> bool {
    path.extension() == "gotmpl"
        && (path.file_name().starts_with("helmfile")
            || path
                .folders()
                .next()
                .is_some_and(|folder| folder.ends_with("helmfile.d")))
}
