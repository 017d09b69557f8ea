//! Runs another program, such as `helm`, confined to one folder.
//!
//! arnsync starts a copy of itself, which confines itself and then becomes that program. So the program
//! never runs unless all of the confinement is in place.

use std::convert::Infallible;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::Context;
use rustix::process::{Resource, Rlimit, Signal, setrlimit};

use super::confine::{Access, confine, limit_memory};
use super::watchdog::{Limits, Overrun, Printed, watch};
use crate::base::text;

/// The first argument with which arnsync confines itself, and runs the rest of its arguments.
pub const CHILD_ARGUMENT: &str = "__confine";

/// Processor time for one run. Unlike the time on the clock, it does not grow with the load.
const CPU_TIME: Duration = Duration::from_secs(20);
const LIMITS: Limits = Limits {
    clock_time: Duration::from_secs(90),
    memory: 768 << 20,
    output: text::MAX_FILE_BYTES,
};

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
            .env("GOMEMLIMIT", (LIMITS.memory / 2).to_string())
            .env("GOMAXPROCS", "2")
            .stdin(Stdio::null())
            .spawn()?;
        let watched = watch(&mut child, LIMITS);
        let status = child.wait()?;
        let Printed { output, message } = match watched? {
            Ok(printed) => printed,
            Err(overrun) => return Ok(past_limit(&overrun)),
        };
        let message = String::from_utf8_lossy(&message).trim().to_owned();
        let lacks_memory = lacks_memory(&message);
        Ok(if status.success() {
            Ended::Success(String::from_utf8_lossy(&output).into_owned())
        } else if lacks_memory {
            past_limit(&Overrun::Memory)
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

/// Whether these are the last words of a Go program to which the kernel refused memory.
fn lacks_memory(message: &str) -> bool {
    message.contains("fatal error: ")
        && (message.contains("out of memory") || message.contains("cannot allocate memory"))
}

fn past_limit(overrun: &Overrun) -> Ended {
    Ended::PastLimit(match overrun {
        Overrun::ClockTime => format!("ran for more than {} seconds", LIMITS.clock_time.as_secs()),
        Overrun::Memory => format!("used more than {} MiB of memory", LIMITS.memory >> 20),
        Overrun::Output => format!("printed more than {} MiB", LIMITS.output >> 20),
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
    limit_memory(LIMITS.memory)?;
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
