//! Gathers what a repository tells about its environments.

use std::collections::BTreeSet;

use super::accounts::Table;
use super::repository::Repository;
use super::setup::{Location, Setup};
use super::{templates, workflow};
use crate::base::diagnostic::Diagnostic;
use crate::base::names::EnvironmentName;
use crate::config::CONFIG_FILE;
use crate::workspace::layout::Layout;

impl Repository<'_> {
    /// Works out as much of a configuration as the files tell.
    /// `only` names the environments; if it is empty, they are detected.
    pub fn detect(&self, only: &[EnvironmentName]) -> Setup {
        let mut setup = Setup::default();
        let imported = workflow::import(self, &mut setup);
        let mut names: BTreeSet<EnvironmentName> = only.iter().cloned().collect();
        if names.is_empty() {
            names.extend(setup.environments.keys().cloned());
        }
        setup.layout = self.layout(&mut setup, names, imported.folder.as_deref());

        self.fill_from_tables(&mut setup.layout);
        let stated = std::mem::take(&mut setup.environments);
        for (name, found) in &mut setup.layout.environments {
            let own = stated.get(name).cloned().unwrap_or_default();
            let source = "the gomplate workflow";
            found
                .account
                .overrule(own.account.or(imported.account.clone()), source);
            found
                .region
                .overrule(own.region.or(imported.region.clone()), source);
            let location = Location {
                account: found.account.value.clone(),
                region: found.region.value.clone(),
            };
            setup.environments.insert(name.clone(), location);
            if found.files.is_empty() {
                let message =
                    format!("no folder or file is named after `{name}`, so it owns nothing");
                let fix = "add its files, or give it a `path` of its own";
                setup
                    .warnings
                    .push(Diagnostic::new(CONFIG_FILE, message).fix(fix));
            }
        }
        templates::settle(&mut setup, self, &imported.variables);
        setup
    }

    /// Divides the files by the workflow's `folder` if that matches any, and else by the evidence.
    fn layout(
        &self,
        setup: &mut Setup,
        mut names: BTreeSet<EnvironmentName>,
        folder: Option<&str>,
    ) -> Layout {
        let layout = if names.is_empty() {
            Layout::detect(&self.files)
        } else {
            Layout::named(&self.files, &names)
        };
        let (Some(folder), Some(workflow)) = (folder, &setup.workflow) else {
            return layout;
        };
        names.extend(layout.environments.keys().cloned());
        let in_folders = Layout::in_folders(&self.files, &names, folder);
        let mut found = in_folders.environments.values();
        if found.any(|found| !found.files.is_empty()) {
            return in_folders;
        }
        let message = format!("gomplate's `--input-dir` lies in `{folder}`, which matches no file");
        let fix = "`path` follows the repository's files instead; check it";
        setup
            .warnings
            .push(Diagnostic::new(workflow, message).fix(fix));
        setup.include = None;
        setup.exclude.clear();
        layout
    }

    /// Takes what the environments' own files leave open from a file that lists environments with
    /// their accounts.
    fn fill_from_tables(&self, layout: &mut Layout) {
        let mut found = layout.environments.values();
        if found.all(|found| found.account.value.is_some() && found.region.value.is_some()) {
            return;
        }
        for file in self.files.iter().filter(|file| file.has_bare_account) {
            let rows = Table::read(self, &file.path).unwrap_or_default().rows;
            let source = format!("its row in {}", file.path);
            for (name, row) in rows {
                let Some(found) = layout.environments.get_mut(&name) else {
                    continue;
                };
                let account = row.account.filter(|_| found.account.value.is_none());
                let region = row.region.filter(|_| found.region.value.is_none());
                found.account.overrule(account, &source);
                found.region.overrule(region, &source);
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
                crate::base::files::write(&root.path().join(file), &text).unwrap();
            }
            let paths = crate::workspace::files_in_clone(root.path()).unwrap();
            match super::Repository::read(root.path(), paths).detect(&[]).text() {
                Ok(written) => prop_assert!(written.contains("account: \"111111111111\""), "{}", written),
                Err(error) => prop_assert!(!insertions.is_empty() && error.file == ".arnsync.yaml", "{}", error),
            }
        }
    }
}
