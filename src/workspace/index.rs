//! The one index of ids: which stand in an environment's files, and at which line and column.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use regex::{Match, Regex};

use super::directive::{self, Directive};
use super::escapes::Unescaped;
use super::files::Files;
use super::inputs::is_in_links_folder;
use super::texts::Texts;
use super::{comments, placeholders};
use crate::base::arn::{AccountId, Region};
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::{text, threads};
use crate::catalog::{self, Class, Origin, Shape, Token};
use crate::config::{CONFIG_FILE, Rule, RuleSetting};

/// The most ids that one file may hold. Each costs memory in every step after this one.
const MAX_IDS_IN_FILE: usize = 50_000;
/// The most ids that one index may hold.
const MAX_IDS: usize = 200_000;

/// The pattern of a region's name.
pub(super) const REGION: &str =
    r"(?:af|ap|ca|cn|eu|il|me|mx|sa|us)(?:-gov)?-(?:north|south|east|west|central){1,2}-[0-9]";

/// One place where an id stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occurrence {
    pub id: String,
    pub class: Class,
    /// The account and region that the id itself states.
    pub origin: Origin,
    /// Its bytes in the text that was scanned.
    pub range: Range<usize>,
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// Whether a comment on or above its line says `arnsync-ignore: id-dead`.
    pub is_ignored: bool,
}

impl Occurrence {
    /// Its shape, if it is a well-formed id of a kind in the catalog.
    pub fn shape(&self) -> Option<Shape> {
        match self.class {
            Class::Known(shape) => Some(shape),
            Class::Unknown | Class::Malformed => None,
        }
    }

    pub fn token(&self) -> Option<Token<'_>> {
        Some(Token {
            shape: self.shape()?,
            text: &self.id,
            range: self.range.clone(),
        })
    }
}

/// The ids of one file.
#[derive(Debug, Default)]
pub struct FileIds {
    /// In the order of the text.
    pub ids: Vec<Occurrence>,
    /// The regions that the file names anywhere. An id that states no region may be in one of them.
    pub regions: BTreeSet<Region>,
    /// For a file that may hold ids and was not searched, the reason.
    pub refusal: Option<Diagnostic>,
}

impl FileIds {
    /// Finds the ids in a file's text. Comments, patterns, placeholders and binary data hold none.
    ///
    /// `account` is the environment's own, which is real even if it looks like an example's.
    pub fn scan(path: &RepoPath, text: &str, account: Option<&AccountId>) -> Self {
        if text.contains('\0') {
            return Self::default();
        }
        let unescaped = Unescaped::of(text);
        let Some(found) = catalog::scan_at_most(&unescaped.text, MAX_IDS_IN_FILE) else {
            let message = format!("this file holds more than {MAX_IDS_IN_FILE} ids");
            return Self {
                refusal: Some(
                    Diagnostic::new(path, message).fix("split it, or list it under `exclude`"),
                ),
                ..Self::default()
            };
        };
        if found.is_empty() {
            return Self::default();
        }
        let comments = comments::find(path, text);
        let ignored_lines = ignored_lines(text);
        let mut position = Position::start_of(text);
        let mut ids = Vec::new();
        for found in found {
            let origin = found.origin();
            let range = unescaped.original(&found.range);
            if text::is_within(&comments, range.start)
                || placeholders::is_one(found.text, &origin, account)
            {
                continue;
            }
            position.advance(text, range.start);
            ids.push(Occurrence {
                id: found.text.to_owned(),
                class: found.class,
                origin,
                range,
                line: position.line,
                column: position.column,
                is_ignored: ignored_lines.contains(&position.line),
            });
        }
        Self {
            ids,
            regions: regions_named_in(text),
            refusal: None,
        }
    }
}

/// The ids of a set of files.
#[derive(Debug, Default)]
pub struct IdIndex {
    /// Only files that hold an id.
    pub files: BTreeMap<RepoPath, FileIds>,
    /// The files that may hold ids, but could not be read as text or are past a limit.
    pub unreadable: Vec<Diagnostic>,
}

impl IdIndex {
    /// Indexes the files that an environment owns, and those of `sharedPaths`.
    pub fn of(files: &Files, account: Option<&AccountId>) -> Self {
        Self::of_texts(&files.texts, files.watched_files(), account)
    }

    /// Indexes regular files below `root`. arnsync's own configuration and links are left out.
    pub fn of_paths<'a>(
        root: &Path,
        paths: impl IntoIterator<Item = &'a RepoPath>,
        account: Option<&AccountId>,
    ) -> Self {
        Self::of_texts(&Texts::read_once(root.to_owned()), paths, account)
    }

    pub(super) fn of_texts<'a>(
        texts: &Texts,
        paths: impl IntoIterator<Item = &'a RepoPath>,
        account: Option<&AccountId>,
    ) -> Self {
        let is_ours = |path: &str| path == CONFIG_FILE || is_in_links_folder(path);
        let paths = Vec::from_iter(paths.into_iter().filter(|path| !is_ours(path.as_str())));
        // Threads read ahead only while there is room. Which files fit is then decided in their order.
        let ids_read = AtomicUsize::new(0);
        let read_ahead = threads::map_files(&paths, |path| {
            let has_room = ids_read.load(Ordering::Relaxed) <= MAX_IDS;
            let file = has_room.then(|| read(texts, path, account))?;
            ids_read.fetch_add(file.ids.len(), Ordering::Relaxed);
            Some(file)
        });
        let mut index = Self::default();
        let mut room = MAX_IDS;
        for (path, file) in paths.into_iter().zip(read_ahead) {
            let file = file.unwrap_or_else(|| read(texts, path, account));
            if let Some(refusal) = file.refusal {
                index.unreadable.push(refusal);
            } else if file.ids.len() > room {
                let message = format!("with this file there are more than {MAX_IDS} ids");
                let error = Diagnostic::new(path, message).fix("list files under `exclude`");
                index.unreadable.push(error);
            } else if !file.ids.is_empty() {
                room -= file.ids.len();
                index.files.insert(path.clone(), file);
            }
        }
        index
    }

    /// Every id, by file and position.
    pub fn occurrences(&self) -> impl Iterator<Item = (&RepoPath, &Occurrence)> {
        self.files
            .iter()
            .flat_map(|(path, file)| file.ids.iter().map(move |id| (path, id)))
    }
}

fn read(texts: &Texts, path: &RepoPath, account: Option<&AccountId>) -> FileIds {
    match texts.read(path) {
        Ok(text) => FileIds::scan(path, &text, account),
        Err(error) => FileIds {
            refusal: may_hold_ids(&path.under(&texts.root)).then_some(error),
            ..FileIds::default()
        },
    }
}

/// Whether a file that cannot be read as text is worth a warning. An image is not, unless it is too
/// large to tell, or git LFS holds it.
fn may_hold_ids(file: &Path) -> bool {
    let glimpse = text::glimpse(file);
    !glimpse.is_whole || catalog::scan_at_most(&glimpse.ascii, 1).is_none_or(|ids| !ids.is_empty())
}

/// A line and column, which only moves forward so that a minified file costs no more than its length.
struct Position {
    offset: usize,
    line: usize,
    column: usize,
}

impl Position {
    fn start_of(text: &str) -> Self {
        Self {
            offset: text.len() - text::without_bom(text).len(),
            line: 1,
            column: 1,
        }
    }

    fn advance(&mut self, text: &str, offset: usize) {
        for passed in text[self.offset..offset].chars() {
            self.column += 1;
            if passed == '\n' {
                self.line += 1;
                self.column = 1;
            }
        }
        self.offset = offset;
    }
}

/// The lines, counted from 1, for which a comment turns `id-dead` off.
fn ignored_lines(text: &str) -> BTreeSet<usize> {
    if !text.contains(directive::IGNORE) {
        return BTreeSet::new();
    }
    let lines: Vec<&str> = text::without_bom(text).lines().collect();
    let is_ignored = |line: &usize| {
        directive::at(&lines, *line, Rule::IdDead) == Directive::Set(RuleSetting::Off)
    };
    (1..=lines.len()).filter(is_ignored).collect()
}

/// The regions that stand in a text as words of their own, and not as part of an id.
fn regions_named_in(text: &str) -> BTreeSet<Region> {
    static REGION_OR_ZONE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("{REGION}[a-f]?")).expect("the pattern is valid"));
    let stands_alone = |found: &Match| {
        let before = text[..found.start()].chars().next_back();
        let after = text[found.end()..].chars().next();
        before.is_none_or(|c| c.is_whitespace() || "\"'=[,".contains(c))
            && after.is_none_or(|c| c.is_whitespace() || "\"',:]}".contains(c))
    };
    let named = REGION_OR_ZONE.find_iter(text).filter(stands_alone);
    let regions = named.map(|found| found.as_str().trim_end_matches(char::is_alphabetic));
    regions.filter_map(|region| region.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "sg-0a11b22c";

    fn places(name: &str, text: &str) -> Vec<(usize, usize)> {
        let path = RepoPath::new(name).unwrap();
        let found = FileIds::scan(&path, &text.replace("ID", ID), None);
        found.ids.iter().map(|id| (id.line, id.column)).collect()
    }

    #[test]
    fn an_id_has_its_line_and_column_however_the_file_was_saved() {
        let text = "é: ID\nb: [ID, ID]\n";
        let expected = [(1, 4), (2, 5), (2, 18)];
        assert_eq!(places("a.yaml", text), expected);
        let on_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(places("a.yaml", &on_windows), expected);
    }

    #[test]
    fn comments_hold_no_ids() {
        for (name, text) in [
            ("a.yaml", "# ID\na: it's # ID\nb: \"x\" # ID"),
            (".env", "A=1 # ID"),
            ("a.tfvars", "// ID\n/* x\nID */ a = 1 # ID"),
            ("a.libsonnet", "{ a: 'x', // ID\n}"),
            ("a.properties", "! ID\n  # ID"),
            ("a.ini", "; ID"),
            ("a.xml", "<a/><!-- x\nID -->"),
            ("a.yaml.gotmpl", "a: {{- /* x\nID */ -}}"),
            ("a.json.tera", "{# ID #}{} // ID"),
            ("a.bin", "ID\0"),
        ] {
            assert_eq!(places(name, text), [], "{name}");
        }
    }

    #[test]
    fn a_comment_sign_in_a_value_hides_nothing() {
        for (name, text) in [
            ("a.yaml", "a: \"x # \\\" ID\""),
            ("a.yaml", "a: ['x # y', ID]"),
            ("a.yaml", "a: 'it''s # ID'"),
            ("a.yaml", "a: x#ID"),
            ("a.yaml", "a: /* x\nb: ID"),
            ("a.json", "{\"a\":\"x /* // #\",\"b\":\"ID\"}"),
            ("a.tf", "a = path/*.json\nb = \"ID\""),
            ("a.tf", "/* x */ b = \"ID\""),
            ("a.properties", "a = x # ID"),
        ] {
            assert_eq!(places(name, text).len(), 1, "{name}: {text}");
        }
    }

    #[test]
    fn a_region_counts_as_named_only_outside_ids() {
        let text =
            "region: eu-south-2\nzone: 'ap-southeast-1a'\nkey: arn:aws:kms:us-east-1:1:key/x";
        let named = regions_named_in(text);
        let named: Vec<&str> = named.iter().map(Region::as_str).collect();
        assert_eq!(named, ["ap-southeast-1", "eu-south-2"]);
        for list in ["[A, B]", "A,B", "A B"] {
            let list = list.replace('A', "us-east-1").replace('B', "eu-west-1");
            assert_eq!(regions_named_in(&list).len(), 2, "{list}");
        }
    }
}
