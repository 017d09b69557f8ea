//! Whether the programs of an environment's `builds` can be run.

use std::collections::BTreeSet;

use super::examination::{Examination, Verdict};
use crate::check::BuildAccess;
use crate::config::{BuildSetting, Environment};
use crate::process::Program;

/// Checks each program that these environments need. `owner` starts the name of each check, and may be empty.
pub(super) fn examine<'a>(
    examination: &Examination,
    owner: &str,
    environments: impl Iterator<Item = &'a Environment>,
    access: BuildAccess,
) {
    let settings = environments.flat_map(|environment| &environment.files.builds);
    let programs: BTreeSet<&str> = settings.map(BuildSetting::program).collect();
    for program in programs {
        let name = format!("{owner} builds, {program}");
        let name = name.trim_start();
        if matches!(access, BuildAccess::NotGranted) {
            let message = "they are not checked; add `builds: true` to the repository's grant";
            examination.record(name, Verdict::Warning, message);
            continue;
        }
        match Program::find(program).map(|found| found.version()) {
            Some(Ok(version)) => {
                let number = version.split('"').nth(1).unwrap_or(&version);
                examination.record(name, Verdict::Ok, format!("{number} runs confined"));
            }
            Some(Err(error)) => {
                examination.fail(name, format!("it cannot run confined: {error:#}"))
            }
            None => examination.fail(
                name,
                "it is not on PATH; install it, or use arnsync's image",
            ),
        }
    }
}
