//! Reads what a child prints, and kills it when it passes a limit that the kernel does not enforce.

use std::io::{self, Read};
use std::process::Child;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

const CHECK_EVERY: Duration = Duration::from_millis(20);
const MAX_MESSAGE: u64 = 16 << 10;

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub clock_time: Duration,
    pub memory: u64,
    pub output: usize,
}

/// The limit for which a child was killed.
#[derive(Debug, PartialEq)]
pub(super) enum Overrun {
    ClockTime,
    Memory,
    Output,
}

#[derive(Debug, PartialEq)]
pub(super) struct Printed {
    pub output: Vec<u8>,
    pub message: Vec<u8>,
}

/// Reads from a child until it ends. The child must lead its own process group, and print to pipes.
pub(super) fn watch(child: &mut Child, limits: Limits) -> io::Result<Result<Printed, Overrun>> {
    let pid = Pid::from_child(child);
    let kill = || {
        // The group is still ours, since the child has not been waited for.
        let _ = kill_process_group(pid, Signal::KILL);
    };
    let pipes = child.stdout.take().zip(child.stderr.take());
    let (stdout, mut stderr) = pipes.ok_or_else(|| io::Error::other("it has no pipes"))?;
    let (finished, watched) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let watchdog =
            scope.spawn(move || await_overrun(pid, limits, &watched).inspect(|_| kill()));
        let reader = scope.spawn(move || {
            let mut message = Vec::new();
            let _ = (&mut stderr).take(MAX_MESSAGE).read_to_end(&mut message);
            // The rest is read too, or a child with many warnings would block.
            let _ = io::copy(&mut stderr, &mut io::sink());
            message
        });
        let mut output = Vec::new();
        let read = stdout
            .take(limits.output as u64 + 1)
            .read_to_end(&mut output);
        let printed_too_much = output.len() > limits.output;
        if read.is_err() || printed_too_much {
            kill();
        }
        let message = reader.join().unwrap_or_default();
        drop(finished);
        let overrun = watchdog.join().unwrap_or(Some(Overrun::ClockTime));
        read?;
        Ok(match overrun {
            Some(overrun) => Err(overrun),
            None if printed_too_much => Err(Overrun::Output),
            None => Ok(Printed { output, message }),
        })
    })
}

/// Returns when the process has passed a limit, or with `None` when `finished` closes.
fn await_overrun(pid: Pid, limits: Limits, finished: &Receiver<()>) -> Option<Overrun> {
    let started = Instant::now();
    while finished.recv_timeout(CHECK_EVERY) == Err(RecvTimeoutError::Timeout) {
        if started.elapsed() > limits.clock_time {
            return Some(Overrun::ClockTime);
        }
        if memory_in_use(pid).is_some_and(|bytes| bytes > limits.memory) {
            return Some(Overrun::Memory);
        }
    }
    None
}

/// The bytes of heap and stack that a process has filled.
///
/// The kernel's limit is not enough. Go reserves addresses first and makes them writable later, and the kernel
/// lets that step through at any size as long as the process was within its limit before.
fn memory_in_use(pid: Pid) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", pid.as_raw_nonzero())).ok()?;
    let size = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:"))?;
    let kibibytes: u64 = size.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes << 10)
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    use super::*;

    const ROOMY: Limits = Limits {
        clock_time: Duration::from_secs(60),
        memory: 1 << 30,
        output: 100,
    };

    fn run(script: &str, limits: Limits) -> Result<Printed, Overrun> {
        let mut child = Command::new("/bin/sh")
            .args(["-c", script])
            .process_group(0)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let watched = watch(&mut child, limits).unwrap();
        child.wait().unwrap();
        watched
    }

    #[test]
    fn a_child_within_its_limits_is_heard_to_the_end() {
        let printed = run("echo a; echo b >&2", ROOMY).unwrap();
        assert_eq!([printed.output, printed.message], [b"a\n", b"b\n"]);
    }

    #[test]
    fn a_child_that_runs_or_prints_without_end_is_killed() {
        let brief = Limits {
            clock_time: Duration::ZERO,
            ..ROOMY
        };
        assert_eq!(run("while :; do :; done", brief), Err(Overrun::ClockTime));
        assert_eq!(run("while :; do echo a; done", ROOMY), Err(Overrun::Output));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_child_that_the_kernel_lets_past_its_memory_is_killed() {
        let tight = Limits {
            memory: 4 << 20,
            ..ROOMY
        };
        let script = "a=x; while [ ${#a} -lt 8000000 ]; do a=$a$a; done; while :; do :; done";
        assert_eq!(run(script, tight), Err(Overrun::Memory));
    }
}
