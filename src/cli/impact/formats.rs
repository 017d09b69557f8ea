//! A plan's impact for a terminal, a comment and a GitHub Actions log.

use std::cmp::Reverse;
use std::fmt::Write;

use strum::VariantArray;

use crate::base::text;
use crate::cli::output::{self, BOLD, DIM, GREEN, RED, YELLOW, command_data, command_property};
use crate::impact::{Action, Effect, Gap, Impact, ImpactReport};
use crate::proposal::markdown;

/// GitHub takes 65,536 characters in a comment. These leave room for the rest of it.
const MAX_TABLE_BYTES: usize = 40_000;
const MAX_GAP_BYTES: usize = 400;
const MAX_GAPS: usize = 30;

pub struct Formats<'a> {
    pub report: &'a ImpactReport,
    /// How many resources with a lookup the plan deletes or replaces.
    pub destroyed: usize,
}

impl Formats<'_> {
    /// The rows of each resource, with the worst-hit resource first.
    fn by_resource(&self) -> Vec<&[Impact]> {
        let same = |a: &Impact, b: &Impact| {
            (&a.address, a.action, &a.reason) == (&b.address, b.action, &b.reason)
        };
        let mut groups: Vec<&[Impact]> = self.report.impacts.chunk_by(same).collect();
        groups.sort_by_key(|rows| Reverse(rows[0].effect));
        groups
    }

    /// The result in a sentence. It says "not affected" only of what was searched.
    fn summary(&self) -> String {
        let report = self.report;
        let counts = Effect::VARIANTS.iter().rev().filter_map(|effect| {
            match report
                .impacts
                .iter()
                .filter(|row| row.effect == *effect)
                .count()
            {
                0 => None,
                1 => Some(format!("1 {}", effect.word())),
                count => Some(format!("{count} {}", effect.word().trim_end_matches('s'))),
            }
        });
        let counts: Vec<String> = counts.collect();
        let searched = match report.environments {
            0 => "the files that were searched".to_owned(),
            count => text::count(count, "environment"),
        };
        let found = match report.impacts.len() {
            0 if report.is_incomplete() => {
                "Nothing was found, but the search is incomplete.".to_owned()
            }
            0 => format!("No place in {searched} is affected."),
            places if report.is_incomplete() => {
                format!(
                    "{}: {}. The search is incomplete.",
                    text::count(places, "place"),
                    counts.join(", ")
                )
            }
            places => format!("{}: {}.", text::count(places, "place"), counts.join(", ")),
        };
        let destroyed = text::count(self.destroyed, "resource");
        format!("{found} The plan deletes or replaces {destroyed} that arnsync can look up.")
    }

    pub fn text(&self) -> String {
        let line = output::one_line;
        let mut text = String::new();
        for rows in self.by_resource() {
            let _ = writeln!(
                text,
                "{BOLD}{}{BOLD:#} {}",
                line(&rows[0].address),
                line(&what_happens(&rows[0]))
            );
            for row in rows {
                let colour = match row.effect {
                    Effect::Breaks => RED,
                    Effect::Waits => YELLOW,
                    Effect::Heals | Effect::Survives => GREEN,
                };
                let _ = write!(
                    text,
                    "  {colour}{:<9}{colour:#}{}:{}",
                    row.effect.word(),
                    row.file,
                    row.line
                );
                text.extend(owner(row).map(|owner| format!(" {DIM}({owner}){DIM:#}")));
                let _ = writeln!(text, "\n{:11}{}", "", line(&row.note));
                for warning in &row.warnings {
                    let _ = writeln!(
                        text,
                        "{:11}{YELLOW}warning{YELLOW:#}: {}",
                        "",
                        line(warning)
                    );
                }
            }
            text.push('\n');
        }
        for gap in &self.report.not_searched {
            let _ = writeln!(text, "Not searched: {}", line(&describe(gap)));
        }
        text + &format!("{BOLD}{}{BOLD:#}\n", self.summary())
    }

    pub fn markdown(&self) -> String {
        let mut text = format!(
            "## What this plan does to the ids in git\n\n**{}**\n",
            self.summary()
        );
        let mut shown = 0;
        for rows in self.by_resource() {
            let mut heading = Some(format!(
                "\n{} {}\n\n| Effect | Place | What to do |\n|---|---|---|\n",
                markdown::code(&rows[0].address),
                prose(&what_happens(&rows[0]))
            ));
            for row in rows {
                if text.len() > MAX_TABLE_BYTES {
                    break;
                }
                text.extend(heading.take());
                text += &table_row(row);
                shown += 1;
            }
        }
        let hidden = self.report.impacts.len() - shown;
        if hidden > 0 {
            let _ = writeln!(
                text,
                "\nAnd {hidden} more, which `--format text` and the job's log list."
            );
        }
        let mut gaps: Vec<&Gap> = self.report.not_searched.iter().collect();
        gaps.sort_by_key(|gap| !gap.is_failure);
        if !gaps.is_empty() {
            let short = |gap: &&Gap| text::truncate(&describe(gap), MAX_GAP_BYTES).into_owned();
            let mut lines: Vec<String> = gaps.iter().take(MAX_GAPS).map(short).collect();
            lines.extend(
                (gaps.len() > MAX_GAPS).then(|| format!("and {} more", gaps.len() - MAX_GAPS)),
            );
            let _ = writeln!(text, "\n### Not searched\n\n{}", markdown::block(&lines));
        }
        text
    }

    /// Workflow commands for the rows that need a person.
    pub fn annotations(&self) -> String {
        let mut text = String::new();
        for row in self.by_resource().into_iter().flatten() {
            let level = match row.effect {
                Effect::Breaks => "error",
                Effect::Waits => "warning",
                Effect::Heals | Effect::Survives if !row.warnings.is_empty() => "warning",
                Effect::Heals | Effect::Survives => continue,
            };
            // A file of another repository has no place in this job's diff.
            let place = match row.repository {
                Some(_) => String::new(),
                None => format!(
                    "file={},line={},",
                    command_property(row.file.as_str()),
                    row.line
                ),
            };
            let title = format!("{} {}", row.address, what_happens(row));
            let owner = owner(row)
                .map(|owner| format!(" ({owner})"))
                .unwrap_or_default();
            let mut message = format!(
                "{}:{}{owner} {}: {}",
                row.file,
                row.line,
                row.effect.word(),
                row.note
            );
            message.extend(
                row.warnings
                    .iter()
                    .map(|warning| format!("\nWarning: {warning}")),
            );
            let _ = writeln!(
                text,
                "::{level} {place}title={}::{}",
                command_property(&title),
                command_data(&message)
            );
        }
        for gap in &self.report.not_searched {
            let level = if gap.is_failure { "error" } else { "notice" };
            let _ = writeln!(
                text,
                "::{level} title=Not searched::{}",
                command_data(&describe(gap))
            );
        }
        text
    }
}

/// The rest of a sentence that starts with the resource's address.
fn what_happens(row: &Impact) -> String {
    let action = match row.action {
        Action::Delete => "is deleted",
        Action::Replace => "is replaced",
        Action::Update => "is updated",
        Action::Create => "is created",
        Action::NoOp => "stays",
    };
    match &row.reason {
        Some(reason) => format!("{action}, because {reason}"),
        None => action.to_owned(),
    }
}

/// The repository and the environment of a row, as far as it has them.
fn owner(row: &Impact) -> Option<String> {
    let repository = row.repository.iter().map(ToString::to_string);
    let names: Vec<String> = repository
        .chain(row.environment.iter().map(ToString::to_string))
        .collect();
    (!names.is_empty()).then(|| names.join(", "))
}

fn describe(gap: &Gap) -> String {
    match (&gap.repository, &gap.environment) {
        (Some(repository), Some(environment)) => {
            format!("{repository}, {environment}: {}", gap.reason)
        }
        (Some(repository), None) => format!("{repository}: {}", gap.reason),
        (None, Some(environment)) => format!("{environment}: {}", gap.reason),
        (None, None) => gap.reason.clone(),
    }
}

fn table_row(row: &Impact) -> String {
    let effect = match row.effect {
        Effect::Breaks | Effect::Waits => format!("**{}**", row.effect.word()),
        Effect::Heals | Effect::Survives => row.effect.word().to_owned(),
    };
    let mut place = markdown::code(&format!("{}:{}", row.file, row.line));
    place.extend(owner(row).map(|owner| format!(" in {}", markdown::code(&owner))));
    let mut advice = prose(&row.note);
    advice.extend(
        row.warnings
            .iter()
            .map(|warning| format!("<br>**Warning:** {}", prose(warning))),
    );
    let cells = [effect, place, advice].map(|cell| cell.replace('|', "\\|"));
    format!("| {} |\n", cells.join(" | "))
}

/// A sentence whose quoted parts become code spans. Outside them, only words and plain punctuation stay,
/// so that a name which breaks out of its quotes is still no link, mention or markup.
fn prose(sentence: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " ,;'()-.".contains(c);
    let parts = sentence.split('`').enumerate().map(|(position, part)| {
        if position % 2 == 1 || !part.chars().all(is_plain) || part.contains("www.") {
            markdown::code(part)
        } else {
            part.to_owned()
        }
    });
    parts.collect()
}
