//! Chooses the builds that a check needs, and runs each of them once.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::output;
use super::program::{self, Outcome};
use super::revision::Revision;
use super::stream::{self, Manifests};
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::check::document::Built;
use crate::check::documents::Documents;
use crate::check::finding::Finding;
use crate::check::outputs::Planned;
use crate::config::Rule;
use crate::workspace::Workspace;
use crate::workspace::builds::Build;

/// After this long, or this much output, one environment's check starts no further build.
const TOTAL_TIME: Duration = Duration::from_secs(300);
const TOTAL_OUTPUT: usize = 64 << 20;

/// Where a check gets built manifests from.
#[derive(Clone, Copy)]
pub enum BuildAccess<'a> {
    /// It runs the environment's `builds`.
    Run,
    /// The repository's grant on the server does not say `builds: true`.
    NotGranted,
    /// The caller has rendered them.
    Given(&'a Manifests),
}

/// Which of a change's two revisions some documents belong to.
#[derive(Clone, Copy)]
pub(in crate::check) enum Side {
    Base,
    Head,
}

/// The builds of one environment's check.
pub(in crate::check) struct Builder<'a> {
    access: BuildAccess<'a>,
    /// The keys of the builds that a change touches. `None` stands for all.
    touched: Option<HashSet<String>>,
    /// By the digest of the build's arguments and files.
    outcomes: HashMap<String, Rc<Outcome>>,
    time_used: Duration,
    bytes_printed: usize,
}

impl<'a> Builder<'a> {
    pub fn new(access: BuildAccess<'a>) -> Self {
        Self {
            access,
            touched: None,
            outcomes: HashMap::new(),
            time_used: Duration::ZERO,
            bytes_printed: 0,
        }
    }

    /// Limits the builds to those that differ between two states. Further calls add to them.
    pub fn select_changed(&mut self, before: Planned, after: Planned) {
        let digests = |planned| {
            let mut revision = Revision::new(planned);
            let builds = revision.builds().into_iter();
            let digests = builds.map(|build| (build.key(), revision.digest(build)));
            digests.collect::<HashSet<_>>()
        };
        let old = digests(before);
        let new = digests(after);
        let changed = old.symmetric_difference(&new).map(|(key, _)| key.clone());
        self.touched.get_or_insert_default().extend(changed);
    }

    /// Adds the builds' objects to the documents of the same state, in place of the files that they are made from.
    pub fn add_to(&mut self, documents: &mut Documents, planned: Planned, side: Side) {
        if let BuildAccess::Given(manifests) = self.access {
            add_stream(documents, planned.workspace, manifests, side);
        } else {
            let mut revision = Revision::new(planned);
            for build in revision.builds() {
                let touched = self.touched.as_ref();
                if touched.is_none_or(|touched| touched.contains(&build.key())) {
                    let outcome = self.outcome(build, &mut revision);
                    add_outcome(documents, build, &outcome, &revision);
                }
            }
        }
        documents.finish_builds(planned.workspace);
    }

    fn outcome<'r>(&mut self, build: &'r Build, revision: &mut Revision<'r>) -> Rc<Outcome> {
        let refusal = match self.access {
            BuildAccess::NotGranted => {
                Some("the repository's grant does not say `builds: true`".to_owned())
            }
            _ => build.obstacle.clone().or_else(|| revision.gap(build)),
        };
        if let Some(reason) = refusal {
            return Rc::new(Outcome::Skipped(reason));
        }
        let digest = revision.digest(build);
        if let Some(known) = self.outcomes.get(&digest) {
            return known.clone();
        }
        if self.time_used > TOTAL_TIME || self.bytes_printed > TOTAL_OUTPUT {
            return Rc::new(Outcome::Skipped(format!(
                "the environment's builds took more than {} seconds or printed more than {} MiB",
                TOTAL_TIME.as_secs(),
                TOTAL_OUTPUT >> 20
            )));
        }
        let started = Instant::now();
        let outcome = Rc::new(program::run(build, revision));
        self.time_used += started.elapsed();
        if let Outcome::Built(text) = &*outcome {
            self.bytes_printed += text.len();
        }
        self.outcomes.insert(digest, outcome.clone());
        outcome
    }
}

fn add_outcome(documents: &mut Documents, build: &Build, outcome: &Outcome, revision: &Revision) {
    let skip = |documents: &mut Documents, reason: &str| {
        documents.unbuilt.extend(build.sources.iter().cloned());
        let entries = documents.skipped_builds.entry(reason.to_owned());
        entries.or_default().insert(build.entry.clone());
    };
    let (path, printed) = match (outcome, output::path(build)) {
        (Outcome::Skipped(reason), _) => return skip(documents, reason),
        (_, Err(reason)) => return skip(documents, &reason),
        (Outcome::Built(printed), Ok(path)) => (path, text::normalize(printed).into_owned()),
        (Outcome::Failed(how), Ok(path)) => {
            documents.unbuilt.extend(build.sources.iter().cloned());
            documents.failed_builds.push(failure(build, how));
            // A document that does not parse tells the rules that its objects were not removed.
            let origin = output::origin(build, "", revision);
            return documents.add_built(path, String::new(), None, origin);
        }
    };
    match stream::objects(path.as_str(), &printed) {
        Ok(objects) => {
            let origin = output::origin(build, &printed, revision);
            documents.add_built(path, printed, Some(objects), origin);
        }
        Err(error) => skip(
            documents,
            &format!("its output cannot be read: {}", error.message),
        ),
    }
}

fn failure(build: &Build, how: &str) -> Finding {
    let program = build.program();
    let command = program::arguments(build).join(" ");
    let mut fix = format!("run `{program} {command}`, and correct the cause");
    if build
        .release
        .as_ref()
        .is_some_and(|release| release.values.is_empty())
    {
        fix += ". If the chart is deployed with further values, name their files in `builds`";
    }
    let diagnostic = Diagnostic::new(&build.entry, format!("the {program} build {how}"));
    Finding::error(Rule::BuildFailed, diagnostic.fix(fix))
}

/// Puts a stream in place of all of the environment's own objects.
fn add_stream(documents: &mut Documents, workspace: &Workspace, manifests: &Manifests, side: Side) {
    documents.hide_objects(
        workspace
            .files()
            .cloned()
            .chain(workspace.outputs().keys().cloned()),
    );
    let stream = match side {
        Side::Head => Some(&manifests.head),
        Side::Base => manifests.base.as_ref(),
    };
    let (Some(stream), Ok(path)) = (stream, RepoPath::new("--manifests/built.yaml")) else {
        return;
    };
    let with_ids = documents
        .owned()
        .filter(|document| !document.ids.is_empty());
    let origin = Built {
        entry: stream.name.clone(),
        sources: with_ids.map(|document| document.path.clone()).collect(),
        is_stream: true,
        chart: None,
    };
    let objects = stream::objects(&stream.name, &stream.text).ok();
    documents.add_built(path, stream.text.clone(), objects, origin);
}
