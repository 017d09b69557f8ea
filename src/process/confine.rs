//! The limits that a child process puts on itself. None of them can be lifted by a template or a chart.

use std::io;
use std::path::Path;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The files that a confined process may still use. It can write to none.
#[derive(Default)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Access<'a> {
    pub read: &'a [&'a Path],
    pub execute: &'a [&'a Path],
}

/// Takes the network, other processes and all other files away from this thread and from whatever it starts.
///
/// It fails where the kernel cannot do all of that, and may have done a part by then.
#[cfg(target_os = "linux")]
pub fn confine(access: &Access) -> anyhow::Result<()> {
    let files = super::kernel::restrict_files(access.read, access.execute);
    let calls = super::kernel::restrict_calls();
    files.and(calls)
}

#[cfg(not(target_os = "linux"))]
pub fn confine(_: &Access) -> anyhow::Result<()> {
    anyhow::bail!("only Linux has Landlock and seccomp")
}

/// Limits this process's heap and stacks to `bytes`, so that it cannot take the machine down.
pub fn limit_memory(bytes: u64) -> io::Result<()> {
    set_limit(Resource::Core, 0)?;
    // macOS refuses this limit, and does not enforce it.
    if cfg!(target_os = "linux") {
        set_limit(Resource::Data, bytes)?;
        // On a machine with less memory than that, this process should be the one to go.
        let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    }
    Ok(())
}

/// Sets a soft limit, as far as the hard one allows.
pub fn set_limit(resource: Resource, wanted: u64) -> io::Result<()> {
    let maximum = getrlimit(resource).maximum;
    let current = Some(maximum.map_or(wanted, |maximum| maximum.min(wanted)));
    Ok(setrlimit(resource, Rlimit { current, maximum })?)
}
