//! Runs another program, such as `helm`, confined to one folder.
//!
//! arnsync starts a copy of itself, which confines itself and then becomes that program. So the program
//! never runs unless all of the confinement is in place.

use std::convert::Infallible;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::Context;
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process_group, setrlimit};

use super::confine::{Access, confine, limit_memory};
use crate::base::text;

/// The first argument with which arnsync confines itself, and runs the rest of its arguments.
pub const CHILD_ARGUMENT: &str = "__confine";

/// Processor time for one run. Unlike the time on the clock, it does not grow with the load.
const CPU_TIME: Duration = Duration::from_secs(20);
const CLOCK_TIME: Duration = Duration::from_secs(90);
const MEMORY: u64 = 768 << 20;
const MAX_OUTPUT: usize = text::MAX_FILE_BYTES;
const MAX_MESSAGE: u64 = 16 << 10;

/// A dynamically linked program needs its loader and libraries from these.
const LIBRARIES: [&str; 4] = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];

/// A program that was found on `PATH`.
pub struct Program(PathBuf);

/// How a run ended.
pub enum Ended {
    /// With what it printed.
    Success(String),
    /// With its own message.
    Failure(String),
    /// The text completes "it ", such as "used more than 768 MiB of memory".
    PastLimit(String),
}

impl Program {
    pub fn find(name: &str) -> Option<Self> {
        let folders = std::env::var_os("PATH")?;
        // A relative folder would let the repository supply the program.
        let folders = std::env::split_paths(&folders).filter(|folder| folder.is_absolute());
        let mut candidates = folders.filter_map(|folder| folder.join(name).canonicalize().ok());
        let is_executable = |path: &PathBuf| {
            path.metadata()
                .is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
        };
        candidates.find(is_executable).map(Self)
    }

    /// Asks the confined program for its version. The error says why it cannot run that way.
    pub fn version(&self) -> anyhow::Result<String> {
        let folder = tempfile::TempDir::with_prefix("arnsync-")?;
        match self.run(&["version".to_owned()], folder.path())? {
            Ended::Success(version) => Ok(version.trim().to_owned()),
            Ended::Failure(reason) | Ended::PastLimit(reason) => Err(anyhow::Error::msg(reason)),
        }
    }

    /// Runs the program in `folder`, which is all that it can read. It gets none of our variables.
    pub fn run(&self, arguments: &[String], folder: &Path) -> io::Result<Ended> {
        let mut child = own_command(CHILD_ARGUMENT)?
            .arg(&self.0)
            .args(arguments)
            .current_dir(folder)
            .env("HOME", "/nonexistent")
            // Go then collects its garbage before the limit is reached, and starts few threads.
            .env("GOMEMLIMIT", (MEMORY / 2).to_string())
            .env("GOMAXPROCS", "2")
            .stdin(Stdio::null())
            .spawn()?;
        let printed = collect(&mut child);
        let status = child.wait()?;
        let Some(Printed { output, message }) = printed? else {
            let limit = format!("ran for more than {} seconds", CLOCK_TIME.as_secs());
            return Ok(Ended::PastLimit(limit));
        };
        let message = String::from_utf8_lossy(&message).trim().to_owned();
        let lacks_memory = message.contains("fatal error: ")
            && (message.contains("out of memory") || message.contains("cannot allocate memory"));
        Ok(if output.len() > MAX_OUTPUT {
            Ended::PastLimit(format!("printed more than {} MiB", MAX_OUTPUT >> 20))
        } else if status.success() {
            Ended::Success(String::from_utf8_lossy(&output).into_owned())
        } else if lacks_memory {
            Ended::PastLimit(format!("used more than {} MiB of memory", MEMORY >> 20))
        } else if status.signal() == Some(Signal::KILL.as_raw()) {
            Ended::PastLimit(format!(
                "used more than {} seconds of processor time, or more memory than the machine has",
                CPU_TIME.as_secs()
            ))
        } else if message.is_empty() {
            Ended::Failure(status.to_string())
        } else {
            Ended::Failure(message)
        })
    }
}

struct Printed {
    output: Vec<u8>,
    message: Vec<u8>,
}

/// Reads what a child prints until it ends. Returns `None` if it had to be killed because its time was up.
fn collect(child: &mut Child) -> io::Result<Option<Printed>> {
    let group = Pid::from_child(child);
    let kill = || {
        // The group is still ours, since the child has not been waited for.
        let _ = kill_process_group(group, Signal::KILL);
    };
    let pipes = child.stdout.take().zip(child.stderr.take());
    let (stdout, mut stderr) = pipes.ok_or_else(|| io::Error::other("it has no pipes"))?;
    let (finished, watched) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let watchdog = scope.spawn(move || {
            let overran = watched.recv_timeout(CLOCK_TIME) == Err(RecvTimeoutError::Timeout);
            if overran {
                kill();
            }
            overran
        });
        let reader = scope.spawn(move || {
            let mut message = Vec::new();
            let _ = (&mut stderr).take(MAX_MESSAGE).read_to_end(&mut message);
            // The rest is read too, or a child with many warnings would block.
            let _ = io::copy(&mut stderr, &mut io::sink());
            message
        });
        let mut output = Vec::new();
        let read = stdout.take(MAX_OUTPUT as u64 + 1).read_to_end(&mut output);
        if read.is_err() || output.len() > MAX_OUTPUT {
            kill();
        }
        let message = reader.join().unwrap_or_default();
        drop(finished);
        let overran = watchdog.join().unwrap_or(true);
        read.map(|_| (!overran).then_some(Printed { output, message }))
    })
}

/// A path to this executable. On Linux, it still works after an upgrade has replaced the file.
pub fn own_path() -> io::Result<PathBuf> {
    match Path::new("/proc/self/exe") {
        own if own.exists() => Ok(PathBuf::from(own)),
        _ => std::env::current_exe(),
    }
}

/// Prepares another process of this executable, with no variables and with pipes for its three streams.
pub fn own_command(argument: &str) -> io::Result<Command> {
    let mut command = Command::new(own_path()?);
    command
        .arg0("arnsync")
        .arg(argument)
        .env_clear()
        // Ctrl-C lets the server finish its runs, so it must not end their children.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    Ok(command)
}

/// Confines this process to its folder, and replaces it by the program that its arguments name.
pub fn serve_child() -> ExitCode {
    let Err(error) = become_program();
    let _ = writeln!(io::stderr(), "{error:#}");
    ExitCode::FAILURE
}

fn become_program() -> anyhow::Result<Infallible> {
    let mut arguments = std::env::args_os().skip(2);
    let program = PathBuf::from(arguments.next().context("no program is named")?);
    limit_memory(MEMORY)?;
    // Go ignores the signal of the soft limit, so the hard one is set too.
    let seconds = Some(CPU_TIME.as_secs());
    let cpu_time = Rlimit {
        current: seconds,
        maximum: seconds,
    };
    setrlimit(Resource::Cpu, cpu_time)?;
    let mut execute = Vec::from(LIBRARIES.map(Path::new));
    execute.push(&program);
    confine(&Access {
        read: &[Path::new("."), Path::new("/etc/ld.so.cache")],
        execute: &execute,
    })?;
    let error = Command::new(&program).args(arguments).exec();
    Err(error).context("it does not start, and must be the program itself and no script")
}
