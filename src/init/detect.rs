//! Gathers what a repository tells about its environments.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::repository::Repository;
use super::setup::Setup;
use super::{accounts, helmfile, workflow};
use crate::base::diagnostic::Diagnostic;
use crate::base::names::EnvironmentName;
use crate::base::patterns::Patterns;
use crate::base::repo_path::{self, RepoPath};
use crate::config::FileSettings;
use crate::workspace::MARKED_EXTENSIONS;
use crate::workspace::layout::{self, ENVIRONMENT, is_template};

/// Works out as much of a configuration as the files under `root` tell.
/// `only` names the environments; if it is empty, they are detected.
pub fn detect(root: &Path, only: &[EnvironmentName]) -> Setup {
    let matters = |path: &RepoPath| {
        MARKED_EXTENSIONS.contains(&path.extension())
            || ["json", "gotmpl", "tera", "tmpl", "tpl"].contains(&path.extension())
    };
    let repository = Repository {
        root,
        files: repo_path::visible_files(root).filter(matters).collect(),
    };
    let mut setup = Setup::default();
    let imported = workflow::import(&repository, &mut setup);

    let mut names: BTreeSet<EnvironmentName> = only.iter().cloned().collect();
    if names.is_empty() {
        names.extend(setup.environments.keys().cloned());
    }
    if names.is_empty() {
        names = layout::names(&repository.files);
    }
    if setup.path.is_empty() {
        setup.path = layout::patterns(&repository.files, &names);
    }
    setup.exclude.extend(helmfile::references(&repository));
    setup.environments.retain(|name, _| names.contains(name));

    let mut owned = BTreeSet::new();
    for name in names {
        let path = patterns(&setup.path, &name);
        let is_own = |file: &&RepoPath| {
            let stem = file.as_str().rsplit_once('.').map_or("", |(stem, _)| stem);
            path.matches(file.as_str()) || is_template(file) && path.matches(stem)
        };
        let files: Vec<&RepoPath> = repository.files.iter().filter(is_own).collect();
        let found = setup.environments.entry(name).or_default();
        found.region = found.region.take().or(imported.region.clone());
        found.account = found.account.take().or(imported.account.clone());
        accounts::infer(found, files.iter().filter_map(|file| repository.read(file)));
        owned.extend(files);
    }
    let templates: Vec<&RepoPath> = owned.into_iter().filter(|file| is_template(file)).collect();
    setup.drop_unused_excludes(&templates);
    setup.import_vars(&repository, &templates, &imported.variables);
    setup
}

fn patterns(texts: &[String], name: &EnvironmentName) -> Patterns {
    let mut patterns = Patterns::default();
    for text in texts {
        // The finished configuration is parsed as a whole, which reports a bad pattern.
        let _ = patterns.add(&text.replace(ENVIRONMENT, name.as_str()));
    }
    patterns
}

impl Setup {
    /// Which files the environment would own.
    pub fn files_of(&self, name: &EnvironmentName) -> FileSettings {
        FileSettings {
            path: patterns(&self.path, name),
            ..FileSettings::default()
        }
    }

    /// Drops the patterns of `exclude` that match no template.
    fn drop_unused_excludes(&mut self, templates: &[&RepoPath]) {
        self.exclude.retain(|pattern| {
            self.environments.keys().any(|name| {
                let exclude = patterns(std::slice::from_ref(pattern), name);
                templates
                    .iter()
                    .any(|template| exclude.matches(template.as_str()))
            })
        });
    }

    /// `getenv` reads `vars`, so those of the workflow's variables that templates use have to move there.
    fn import_vars(
        &mut self,
        repository: &Repository,
        templates: &[&RepoPath],
        variables: &BTreeMap<String, String>,
    ) {
        static READ: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?:[gG]etenv\s+["`]|\.Env\.)(\w+)"#).expect("the pattern is valid")
        });
        let mut seen = BTreeSet::new();
        for template in templates {
            let text = repository.read(template).unwrap_or_default();
            for (_, [name]) in READ.captures_iter(&text).map(|found| found.extract()) {
                if !seen.insert(name.to_owned()) {
                    continue;
                }
                if let Some(value) = variables.get(name) {
                    self.vars.insert(name.to_owned(), value.clone());
                    continue;
                }
                let message =
                    format!("this template reads the variable `{name}`, whose value is not known");
                let fix = "unless the template has a default, add it to `vars`";
                self.warnings
                    .push(Diagnostic::new(template, message).fix(fix));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};

    use crate::marker::tests::properties::seeded;

    const WORKFLOW: &str = "
env: {AWS_REGION: eu-west-1, DIR: 'e/${{ matrix.env }}'}
jobs:
  a:
    strategy: {matrix: {include: [{env: dev, account: 111111111111}]}}
    steps:
      - uses: configure-aws-credentials
        with:
          role-to-assume: arn:aws:iam::${{ matrix.account }}:role/r
      - run: gomplate --input-dir $DIR/v --include '*.gotmpl' --exclude=../x.gotmpl
      - uses: create-pull-request
        with:
          title: Update ${{ matrix.env }}
          labels: a, b
          base: main
";
    const PIECES: [&str; 14] = [
        "é", "$", "${{", "}}", "{", "[", "/", "..", "'", "\"", "\\", " ", "\n", "$DIR",
    ];

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn a_damaged_workflow_gives_a_configuration_or_an_error(
            insertions in prop::collection::vec((select(&PIECES[..]), any::<Index>()), 0..4)
        ) {
            let mut text = WORKFLOW.to_owned();
            for (piece, at) in &insertions {
                text.insert_str(text.floor_char_boundary(at.index(text.len())), piece);
            }
            let root = tempfile::tempdir().unwrap();
            for file in [".github/workflows/a.yml", "helmfile.yaml"] {
                crate::base::files::write(&root.path().join(file), &text, None).unwrap();
            }
            match super::detect(root.path(), &[]).text() {
                Ok(written) => prop_assert!(written.contains("account: \"111111111111\""), "{}", written),
                Err(error) => prop_assert!(!insertions.is_empty() && error.file == ".arnsync.yaml", "{}", error),
            }
        }
    }
}
