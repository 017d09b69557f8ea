//! `arnsync ids`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

use strum::VariantArray;

use super::answers::AnswerArgs;
use super::exit::Exit;
use super::output::{self, BOLD, DIM, Format, GREEN, RED, YELLOW, one_line};
use super::project::ProjectArgs;
use crate::base::text;
use crate::flow::{self, IdList, ListedId};
use crate::watch::{Coverage, IdRow, IdState};

/// Without `--all`, these keep the text to one screen.
const MAX_KINDS: usize = 10;
const MAX_TROUBLED: usize = 6;
const MAX_MATCHES: usize = 20;
const MAX_GAPS: usize = 4;

#[derive(clap::Args)]
pub struct Args {
    /// Only ids, resource names and files that hold this text
    #[arg(value_name = "TEXT")]
    text: Option<String>,
    #[command(flatten)]
    project: ProjectArgs,
    #[command(flatten)]
    answers: AnswerArgs,
    /// Ask nothing of AWS, so that every id is unchecked
    #[arg(long, conflicts_with_all = ["inventory", "no_assume_role"])]
    offline: bool,
    /// Print every row, and not only the troubled ones
    #[arg(long)]
    all: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let answers = (!args.offline).then(|| args.answers.open()).transpose()?;
    let ProjectArgs {
        directory,
        environments,
    } = &args.project;
    let mut list = flow::list_ids(directory, environments, answers.as_ref())?;
    let is_nameless = |row: &IdRow| row.name.is_none() && row.state != IdState::Live;
    let searched = Searched {
        ids: list.ids.len(),
        nameless: list
            .ids
            .iter()
            .filter(|listed| is_nameless(&listed.row))
            .count(),
    };
    if let Some(text) = &args.text {
        list.ids.retain(|listed| listed.row.matches(text));
    }
    match args.format {
        Format::Json => output::json(&serde_json::json!({
            "ids": list.ids,
            "notSearched": list.unsearched,
        }))?,
        Format::Text => {
            let mut screen = Screen {
                args,
                list: &list,
                text: String::new(),
            };
            screen.write(searched)?;
            output::print(screen.text)?;
        }
    }
    let has_dead = list
        .ids
        .iter()
        .any(|listed| listed.row.state == IdState::Dead);
    Ok(if has_dead {
        Exit::Failed
    } else {
        Exit::Success
    })
}

/// What the filter was applied to.
struct Searched {
    ids: usize,
    /// The ids whose resource's name was not read, so that no name can find them.
    nameless: usize,
}

/// The text output in the making.
struct Screen<'a> {
    args: &'a Args,
    list: &'a IdList,
    text: String,
}

impl<'a> Screen<'a> {
    fn write(&mut self, searched: Searched) -> fmt::Result {
        let all: Vec<&ListedId> = self.list.ids.iter().collect();
        match &self.args.text {
            Some(text) if all.is_empty() => writeln!(
                self.text,
                "Searched {}: no id, resource name or file holds `{}`.",
                text::count(searched.ids, "id"),
                output::plain(text)
            )?,
            None if all.is_empty() => writeln!(self.text, "No ids were found.")?,
            Some(_) => self.rows(all, MAX_MATCHES)?,
            None if self.args.all => {
                self.rows(all, usize::MAX)?;
                self.kinds()?;
            }
            None => {
                self.kinds()?;
                let troubled = all.into_iter().filter(|listed| is_troubled(&listed.row));
                self.rows(troubled.collect(), MAX_TROUBLED)?;
            }
        }
        if self.args.text.is_some() && searched.nameless > 0 {
            let ids = text::count(searched.nameless, "id");
            writeln!(
                self.text,
                "Not searched by name: {ids} that AWS gave no name for"
            )?;
        }
        self.footer()
    }

    /// How many of something to show.
    fn limit(&self, usual: usize) -> usize {
        if self.args.all { usize::MAX } else { usual }
    }

    /// A table of counts, with a line for each kind and a column for each state.
    fn kinds(&mut self) -> fmt::Result {
        let mut by_kind: BTreeMap<&str, Vec<IdState>> = BTreeMap::new();
        for listed in &self.list.ids {
            by_kind
                .entry(&listed.row.kind)
                .or_default()
                .push(listed.row.state);
        }
        let mut lines: Vec<(String, Vec<IdState>)> = by_kind
            .into_iter()
            .map(|(kind, states)| (kind.to_owned(), states))
            .collect();
        lines.sort_by_key(|(_, states)| std::cmp::Reverse(states.len()));
        if lines.len() > self.limit(MAX_KINDS) {
            let rest = lines.split_off(MAX_KINDS - 1);
            let label = format!("{} other kinds", rest.len());
            lines.push((
                label,
                rest.into_iter().flat_map(|(_, states)| states).collect(),
            ));
        }
        write!(self.text, "{BOLD}{:<20}", "Kind")?;
        for state in IdState::VARIANTS {
            write!(self.text, "{:>11}", state.label())?;
        }
        writeln!(self.text, "{BOLD:#}")?;
        for (kind, states) in lines {
            write!(self.text, "{kind:<20}")?;
            for state in IdState::VARIANTS {
                let colour = colour(*state);
                match states.iter().filter(|own| *own == state).count() {
                    0 => write!(self.text, "{DIM}{:>11}{DIM:#}", "-")?,
                    count => write!(self.text, "{colour}{count:>11}{colour:#}")?,
                }
            }
            writeln!(self.text)?;
        }
        writeln!(self.text)
    }

    /// The most urgent rows first. The places of one id stand together below it.
    fn rows(&mut self, mut rows: Vec<&'a ListedId>, most: usize) -> fmt::Result {
        let key = |listed: &'a ListedId| (listed.row.state, &listed.row.id, &listed.row.note);
        rows.sort_by_key(|listed| key(listed));
        let hidden = rows.split_off(self.limit(most).min(rows.len())).len();
        for places in rows.chunk_by(|a, b| key(a) == key(b)) {
            let row = &places[0].row;
            let colour = colour(row.state);
            write!(
                self.text,
                "{colour}{:<9}{colour:#} {}",
                row.state.label(),
                row.id
            )?;
            match row.name.as_ref().filter(|name| !row.id.contains(*name)) {
                Some(name) => writeln!(self.text, " {DIM}({}){DIM:#}", one_line(name))?,
                None => writeln!(self.text)?,
            }
            for listed in places {
                writeln!(self.text, "{:<9} {}", "", place(listed))?;
            }
            if let Some(note) = row.note.as_ref().filter(|_| says_more_than_state(row)) {
                writeln!(self.text, "{:<9} {}", "", one_line(note))?;
            }
        }
        if hidden > 0 {
            writeln!(self.text, "… and {hidden} more; --all lists them")?;
        }
        if !rows.is_empty() {
            writeln!(self.text)?;
        }
        Ok(())
    }

    fn footer(&mut self) -> fmt::Result {
        let list = self.list;
        let rows = || list.ids.iter().map(|listed| &listed.row);
        let coverage = Coverage::of(rows(), list.unsearched.clone());
        let gaps = coverage.gaps();
        let shown = self.limit(MAX_GAPS).min(gaps.len());
        for gap in &gaps[..shown] {
            writeln!(self.text, "Not checked: {}", one_line(gap))?;
        }
        if gaps.len() > shown {
            writeln!(
                self.text,
                "Not checked: {} more reasons; --all lists them",
                gaps.len() - shown
            )?;
        }
        if !list.ids.is_empty() {
            let files: BTreeSet<_> = rows().map(|row| &row.file).collect();
            let ids = text::count(list.ids.len(), "id");
            let files = text::count(files.len(), "file");
            write!(self.text, "{BOLD}{ids} in {files}: {coverage}")?;
            for state in IdState::VARIANTS.iter().filter(|state| state.is_trouble()) {
                match rows().filter(|row| row.state == *state).count() {
                    0 => {}
                    count => write!(self.text, "; {count} {}", state.label())?,
                }
            }
            writeln!(self.text, "{BOLD:#}")?;
        }
        if rows().any(|row| row.state == IdState::Dead && row.kept_by.is_some()) {
            let hint = "`arnsync plan` shows the repairs for the dead ids that are kept.";
            writeln!(self.text, "{DIM}{hint}{DIM:#}")?;
        }
        if let Some(detected) = list.detected.as_ref().filter(|_| self.args.text.is_none()) {
            let found = text::count(detected.len(), "environment");
            let hint =
                format!("There is no .arnsync.yaml. `arnsync init` writes one, and finds {found}.");
            writeln!(self.text, "{DIM}{hint}{DIM:#}")?;
        }
        Ok(())
    }
}

fn is_troubled(row: &IdRow) -> bool {
    row.state.is_trouble() || row.expires.is_some() || row.is_malformed()
}

/// Whether a row's note adds to its state. The footer gives the other reasons for unchecked ids.
fn says_more_than_state(row: &IdRow) -> bool {
    row.successor.is_some()
        || row.expires.is_some()
        || row.state == IdState::Unusable
        || row.is_malformed()
}

/// `apps/web.yaml:12 (staging, kept by a marker)`.
fn place(ListedId { environment, row }: &ListedId) -> String {
    let mut remarks: Vec<String> = environment.iter().map(ToString::to_string).collect();
    remarks.extend(
        row.kept_by
            .map(|keeper| format!("kept by a {}", keeper.word())),
    );
    let location = format!("{}:{}", row.file, row.line);
    if remarks.is_empty() {
        location
    } else {
        format!("{location} {DIM}({}){DIM:#}", remarks.join(", "))
    }
}

fn colour(state: IdState) -> anstyle::Style {
    match state {
        IdState::Dead => RED,
        IdState::Unusable | IdState::NotFound => YELLOW,
        IdState::Unchecked => anstyle::Style::new(),
        IdState::Live => GREEN,
    }
}
