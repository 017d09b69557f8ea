//! The process that renders: it reads a job from its input and writes one line of JSON per template.
//!
//! It cannot outlive its parent for long: a template ends within its processor time, and the next
//! write then fails.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use rustix::process::Resource;
use serde::Deserialize;

use super::files::Files;
use super::job::{Rendered, Scope, Task};
use super::lookups::Lookups;
use super::{go, limits, tera};
use crate::base::repo_path::RepoPath;
use crate::lookup::{Inventory, Query};
use crate::process::{self, Access};
use crate::workspace::gomplate::Gomplate;

/// The first argument with which this program becomes the renderer.
pub const CHILD_ARGUMENT: &str = "__render";

/// The second argument of a renderer that needs no files.
pub(super) const WITHOUT_FILES: &str = "--without-files";

/// Address space that is no heap: the program itself, and what the allocator merely reserves.
const OTHER_ADDRESS_SPACE: u64 = 512 << 20;

/// A [`super::job::Job`] as it arrives.
#[derive(Deserialize)]
pub struct Request {
    pub readable: BTreeSet<RepoPath>,
    pub rewritten: BTreeMap<RepoPath, String>,
    pub scope: Scope,
    pub gomplate: Gomplate,
    pub inventory: Inventory,
    pub assumed: Vec<(Query, String)>,
    pub templates: Vec<RepoPath>,
}

impl Request {
    /// Renders each template when it is asked for.
    pub fn render(self, root: PathBuf) -> impl Iterator<Item = Rendered> {
        let files = Rc::new(Files::new(root, self.readable, self.rewritten));
        let lookups = Arc::new(Lookups::new(self.inventory, self.assumed));
        let tera = tera::Engine::new(files.clone(), lookups.clone(), &self.scope);
        let mut go = go::Engine::new(files.clone(), lookups.clone(), self.scope, self.gomplate);
        self.templates.into_iter().map(move |path| {
            let text = files
                .template(&path)
                .and_then(|source| match path.extension() {
                    "tera" => tera.render(&source),
                    _ => go.render(&source),
                });
            Rendered {
                text: text.map_err(|error| error.into_diagnostic(&path)),
                lookups: lookups.take(),
            }
        })
    }
}

/// Runs this process as the renderer, within its limits, until the job on its input is done.
pub fn serve_child() -> ExitCode {
    let worker = confine().and_then(|()| {
        thread::Builder::new()
            .stack_size(limits::STACK)
            .spawn(serve)
    });
    match worker.and_then(|worker| {
        worker
            .join()
            .map_err(|_| io::Error::other("the renderer panicked"))?
    }) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "{error}");
            ExitCode::FAILURE
        }
    }
}

fn serve() -> io::Result<()> {
    let started = Instant::now();
    let mut buffer = Vec::new();
    io::stdin().read_to_end(&mut buffer)?;
    let mut results: Box<dyn Iterator<Item = Rendered>> =
        match serde_json::from_slice::<Task<Request>>(&buffer)? {
            Task::Job(request) => Box::new(request.render(PathBuf::new())),
            Task::Snippet(snippet) => Box::new(std::iter::once_with(move || Rendered {
                text: tera::snippet(&snippet).map_err(|error| error.into_diagnostic("")),
                lookups: Vec::new(),
            })),
        };
    let mut out = io::stdout().lock();
    let mut allowed = 0;
    loop {
        // The kernel counts the whole process's time. One thread cannot have used more than has
        // passed, so this leaves the next template at least its share.
        let seconds = started.elapsed().as_secs() + 1 + limits::CPU_TIME.as_secs();
        if seconds > allowed {
            process::set_limit(Resource::Cpu, seconds)?;
            allowed = seconds;
        }
        let Some(rendered) = results.next() else {
            return Ok(());
        };
        buffer.clear();
        serde_json::to_writer(&mut buffer, &rendered)?;
        buffer.push(b'\n');
        // Each result leaves at once, so that the parent knows which template ended the process.
        out.write_all(&buffer)?;
    }
}

/// Limits this process's memory, and lets it read only its own folder.
fn confine() -> io::Result<()> {
    let memory = limits::MEMORY + limits::STACK as u64;
    process::limit_memory(memory)?;
    if cfg!(target_os = "linux") {
        // For kernels that count only `brk` as data, such as gVisor.
        process::set_limit(Resource::As, memory + OTHER_ADDRESS_SPACE)?;
    }
    let mut access = Access::default();
    let own_folder = [Path::new(".")];
    if !std::env::args_os().any(|argument| argument == WITHOUT_FILES) {
        access.read = &own_folder;
    }
    // Templates have no function that reaches further, so they may also run where the kernel cannot help.
    let _ = process::confine(&access);
    Ok(())
}
