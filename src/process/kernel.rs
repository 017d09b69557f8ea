//! Confinement on Linux: Landlock for files, and seccomp for the network and other processes.

use std::path::Path;

use anyhow::Context;
use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

/// The newest Landlock whose rights are asked for. An older kernel enforces those that it knows.
const LANDLOCK: ABI = ABI::V6;

/// Landlock covers only TCP, and only on newer kernels, so no socket may be made at all.
const REFUSED_CALLS: [libc::c_long; 11] = [
    libc::SYS_socket,
    libc::SYS_socketpair,
    // A ring can open a socket without the call above.
    libc::SYS_io_uring_setup,
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    // With these a process could leave the group that is killed when its time is up.
    libc::SYS_setsid,
    libc::SYS_setpgid,
];

/// On x86-64, each call has a second number with this bit set.
const X32_BIT: libc::c_long = 0x4000_0000;

/// Allows reading below `read`, running what is below `execute`, and nothing else.
pub(super) fn restrict_files(read: &[&Path], execute: &[&Path]) -> anyhow::Result<()> {
    let reading = AccessFs::ReadFile | AccessFs::ReadDir;
    let running = AccessFs::ReadFile | AccessFs::Execute;
    let status = Ruleset::default()
        .handle_access(AccessFs::from_all(LANDLOCK))?
        .scope(Scope::from_all(LANDLOCK))?
        .create()?
        .add_rules(path_beneath_rules(read, reading))?
        .add_rules(path_beneath_rules(execute, running))?
        .restrict_self()?;
    anyhow::ensure!(
        status.ruleset != RulesetStatus::NotEnforced,
        "this kernel does not offer Landlock, which came with Linux 5.13"
    );
    Ok(())
}

/// Makes each of the refused system calls fail with "operation not permitted".
pub(super) fn restrict_calls() -> anyhow::Result<()> {
    let numbers = REFUSED_CALLS
        .iter()
        .flat_map(|call| [*call, call | X32_BIT]);
    let filter = SeccompFilter::new(
        numbers.map(|number| (number as _, Vec::new())).collect(),
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM.cast_unsigned()),
        std::env::consts::ARCH.try_into()?,
    )?;
    let program = BpfProgram::try_from(filter)?;
    seccompiler::apply_filter(&program).context("this kernel does not offer seccomp")
}
