//! Says what was detected, and why.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use super::setup::Setup;
use crate::base::text;
use crate::workspace::layout::{Basis, Verdict};

/// How many of the files that nobody owns are named.
const MAX_UNOWNED: usize = 5;

impl Setup {
    /// A few lines for each environment: why it is one, what it owns, and where it is.
    pub fn evidence(&self) -> String {
        let mut text = String::new();
        for (name, found) in &self.layout.environments {
            let ids = text::count(found.ids, "id");
            let files = text::count(found.files.len(), "file");
            let _ = writeln!(text, "{name}: {}", found.basis.reason());
            let _ = writeln!(text, "  owns     {files} with {ids}");
            let _ = writeln!(text, "  account  {}", describe(&found.account));
            let _ = writeln!(text, "  region   {}", describe(&found.region));
            let builds = self.builds.count(name);
            if builds > 0 {
                let _ = writeln!(text, "  builds   {builds}, with Helm or Kustomize");
            }
        }
        text
    }

    /// The evidence, and then what was left out, for the person who runs `init`.
    pub fn summary(&self) -> String {
        let layout = &self.layout;
        let count = text::count(layout.environments.len(), "environment");
        let mut text = format!("Found {count}.\n\n{}", self.evidence());
        if layout
            .environments
            .values()
            .any(|found| found.basis == Basis::Whole)
        {
            text += "\n`arnsync init -e NAME` gives it another name.\n";
        }
        if !layout.left_out.is_empty() {
            let names: Vec<&str> = layout.left_out.iter().map(|name| name.as_str()).collect();
            let names = text::quoted_list(&names);
            let _ = writeln!(
                text,
                "\nLeft out, because their files show no sign of AWS: {names}"
            );
            text += "`--account NAME=ID` adds one.\n";
        }
        text += &self.unbuilt();
        if layout.unowned.is_empty() {
            return text + "\nNo id is without an environment.\n";
        }
        let ids = text::count(layout.unowned.iter().map(|(_, ids)| ids).sum(), "id");
        let files = text::count(layout.unowned.len(), "file");
        let _ = writeln!(text, "\nNobody owns {ids}, in {files}:");
        for (path, ids) in layout.unowned.iter().take(MAX_UNOWNED) {
            let _ = writeln!(text, "{ids:>6}  {path}");
        }
        if layout.unowned.len() > MAX_UNOWNED {
            text += "        … `arnsync ids --all` lists the others\n";
        }
        text + "To have a file watched, add it to a `path`, or to `sharedPaths` if environments share it.\n"
    }

    /// Names the charts and kustomizations that get no build: one line for each reason.
    pub fn unbuilt(&self) -> String {
        let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (folder, reason) in &self.builds.left_out {
            by_reason.entry(reason).or_default().push(folder);
        }
        let mut text = String::new();
        for (reason, folders) in by_reason {
            let more = match folders.len() {
                1 => String::new(),
                count => format!(" (and {} more)", count - 1),
            };
            let _ = write!(text, "\n`{}` is not built: {reason}{more}.", folders[0]);
        }
        if !text.is_empty() {
            text += "\n";
        }
        text
    }
}

fn describe<T: Display>(verdict: &Verdict<T>) -> String {
    match &verdict.value {
        Some(value) => format!("{value}, from {}", verdict.reason),
        None => format!("unknown: {}", verdict.reason),
    }
}
