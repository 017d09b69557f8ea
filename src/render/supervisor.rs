//! Starts the renderer, collects its results, and replaces it when a template ends it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use anyhow::Context;
use rustix::process::Signal;

use super::child::{CHILD_ARGUMENT, WITHOUT_FILES};
use super::error::TemplateError;
use super::job::{Job, Rendered, Snippet, Task};
use super::limits;
use crate::base::diagnostic::Diagnostic;
use crate::process;

/// How much of a failed child's standard error is read to tell why it failed.
const MAX_STDERR_BYTES: u64 = 2000;

const NO_CHILD: &str = "cannot start the template renderer";

/// Renders a batch of templates, with one result for each, in order. It blocks, and fails only if no child
/// can be started.
pub fn render(job: &Job) -> anyhow::Result<Vec<Rendered>> {
    let mut batch = Batch::new();
    while let templates @ [first, ..] = &job.templates[batch.results.len()..] {
        let task = Task::Job(Job { templates, ..*job });
        let reason = batch
            .run_child(Some(job.root), &task, templates.len())
            .context(NO_CHILD)?;
        let unfinished = &job.templates[batch.results.len()..];
        let failed = match (&reason, unfinished.first()) {
            (_, None) => break,
            (ExitReason::TotalTime | ExitReason::TotalOutput, _) => unfinished,
            // Earlier templates may have left files in memory: this one gets a child of its own.
            (ExitReason::Memory, Some(template)) if template != first => continue,
            _ => &unfinished[..1],
        };
        batch.results.extend(
            failed
                .iter()
                .map(|template| reason.report(template.as_str())),
        );
    }
    Ok(batch.results)
}

/// Renders the Tera `source` that the setting `name` of `file` holds, with the keys of `context` as its
/// variables. It blocks, and the outer error means that no child can be started.
pub fn snippet(
    file: &str,
    name: &str,
    source: &str,
    context: &serde_json::Value,
) -> anyhow::Result<Result<String, Diagnostic>> {
    let task = Task::Snippet(Snippet {
        source: source.to_owned(),
        context: context.clone(),
    });
    let mut batch = Batch::new();
    let reason = batch.run_child(None, &task, 1).context(NO_CHILD)?;
    let rendered = batch.results.pop().unwrap_or_else(|| reason.report(file));
    Ok(rendered.text.map_err(|error| {
        // Its lines are the setting's, not the file's.
        let place = error
            .line
            .zip(error.column)
            .map(|(line, column)| format!(", at line {line}, column {column}"));
        let message = format!(
            "in `{name}`{}: {}",
            place.unwrap_or_default(),
            error.message
        );
        Diagnostic::new(file, message).help(error.help)
    }))
}

/// The results so far, and what is left of the limits that all templates of a job share.
struct Batch {
    results: Vec<Rendered>,
    /// Bytes that may still arrive.
    room: u64,
    deadline: Instant,
}

impl Batch {
    fn new() -> Self {
        Self {
            results: Vec::new(),
            room: limits::TOTAL_OUTPUT as u64,
            deadline: Instant::now() + limits::TOTAL_TIME,
        }
    }

    /// Takes results until the child ends. The answer matters only if some are missing.
    fn run_child(
        &mut self,
        root: Option<&Path>,
        task: &Task<Job>,
        expected: usize,
    ) -> io::Result<ExitReason> {
        let request = serde_json::to_vec(task)?;
        let mut child = spawn(root)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (mut input, output) = pipes.ok_or_else(|| io::Error::other("it has no pipes"))?;
        let (finished, watched) = mpsc::channel::<()>();
        let time_left = self.deadline.saturating_duration_since(Instant::now());

        let overran = thread::scope(|scope| {
            let child = &mut child;
            let watchdog = scope.spawn(move || {
                let overran = watched.recv_timeout(time_left) == Err(RecvTimeoutError::Timeout);
                // Harmless to a child that has ended: its status stands until it is waited for.
                let _ = child.kill();
                overran
            });
            // A child that does not take the job has died, and its status says why.
            let _ = input.write_all(&request);
            drop((input, request));
            self.collect(output, expected);
            drop(finished);
            watchdog.join().unwrap_or(true)
        });

        let status = child.wait()?;
        let mut stderr = Vec::new();
        if let Some(errors) = child.stderr.take() {
            errors.take(MAX_STDERR_BYTES).read_to_end(&mut stderr)?;
        }
        Ok(match (overran, self.room) {
            (true, _) => ExitReason::TotalTime,
            (_, 0) => ExitReason::TotalOutput,
            _ => ExitReason::of(status, &String::from_utf8_lossy(&stderr)),
        })
    }

    fn collect(&mut self, output: impl Read, expected: usize) {
        let mut lines = BufReader::with_capacity(64 << 10, output.take(self.room));
        let results = (&mut lines).split(b'\n').take(expected);
        self.results
            .extend(results.map_while(|line| serde_json::from_slice(&line.ok()?).ok()));
        self.room = lines.into_inner().limit();
    }
}

/// Starts a renderer that can read the files below `root`, or none.
fn spawn(root: Option<&Path>) -> io::Result<Child> {
    let mut command = process::own_command(CHILD_ARGUMENT)?;
    match root {
        Some(root) => command.current_dir(root),
        None => command.current_dir("/").arg(WITHOUT_FILES),
    };
    command.spawn()
}

/// Why a child ended before it had rendered everything.
enum ExitReason {
    CpuTime,
    Memory,
    Stack,
    TotalTime,
    TotalOutput,
    Other(String),
}

impl ExitReason {
    fn of(status: ExitStatus, stderr: &str) -> Self {
        let ended_by = |signal: Signal| status.signal() == Some(signal.as_raw());
        if ended_by(Signal::XCPU) {
            Self::CpuTime
        } else if stderr.contains("memory allocation") || stderr.contains("capacity overflow") {
            Self::Memory
        } else if stderr.contains("overflowed its stack") || ended_by(Signal::SEGV) {
            Self::Stack
        } else if stderr.trim().is_empty() {
            Self::Other(status.to_string())
        } else {
            Self::Other(stderr.split_whitespace().collect::<Vec<_>>().join(" "))
        }
    }

    fn report(&self, template: &str) -> Rendered {
        let (message, help) = match self {
            Self::CpuTime => (
                format!(
                    "this template used more than {} seconds of processor time",
                    limits::CPU_TIME.as_secs()
                ),
                "look for a loop that runs too long",
            ),
            Self::Memory => (
                format!(
                    "this template used more than {} MiB of memory",
                    limits::MEMORY >> 20
                ),
                "look for a string or list that grows in a loop",
            ),
            Self::Stack => (
                "this template or its data is nested too deeply".to_owned(),
                "look for a template that calls itself, or a value that contains itself",
            ),
            Self::TotalTime => (
                format!(
                    "not rendered: this environment's templates took more than {} seconds",
                    limits::TOTAL_TIME.as_secs()
                ),
                "fix the slow templates before this one, or split the environment",
            ),
            Self::TotalOutput => (
                format!(
                    "not rendered: this environment's templates produced more than {} MiB",
                    limits::TOTAL_OUTPUT >> 20
                ),
                "look for outputs that are too large, or split the environment",
            ),
            Self::Other(cause) => (
                format!("the renderer stopped at this template: {cause}"),
                "check that the machine has memory to spare; if it has, this is a bug in arnsync",
            ),
        };
        Rendered {
            text: Err(TemplateError::new(message)
                .help(help)
                .into_diagnostic(template)),
            lookups: Vec::new(),
        }
    }
}
