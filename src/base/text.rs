//! Text as people save it, and small helpers for messages.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use aws_lc_rs::digest;

use crate::base::diagnostic::Diagnostic;

/// The largest file that is read or written.
pub const MAX_FILE_BYTES: usize = 16 << 20;

const BOM: char = '\u{feff}';

/// Reads a text file of at most [`MAX_FILE_BYTES`], as it was saved. Errors call it `name`.
pub fn read(path: &Path, name: &str) -> Result<String, Diagnostic> {
    let file = File::open(path).map_err(|error| unreadable(name, &error))?;
    read_open(&file, name)
}

/// As [`read`], for a file that is open.
pub fn read_open(file: &File, name: &str) -> Result<String, Diagnostic> {
    decode(
        bytes_of(file).map_err(|error| unreadable(name, &error))?,
        name,
    )
}

pub fn unreadable(name: &str, error: &std::io::Error) -> Diagnostic {
    Diagnostic::new(name, format!("cannot read this file: {error}"))
}

/// What can be made out of a file that [`read`] refuses.
pub struct Glimpse {
    /// The ASCII characters of its start, be it Latin-1 or UTF-16.
    pub ascii: String,
    /// False if there is more to the file: it is too large or unreadable, or an LFS pointer.
    pub is_whole: bool,
}

/// Reads as much of a file as can be searched for ASCII words.
pub fn glimpse(path: &Path) -> Glimpse {
    let bytes = read_bytes(path).ok();
    let ascii = bytes
        .iter()
        .flatten()
        .filter(|byte| (1..128).contains(*byte));
    Glimpse {
        ascii: ascii.copied().map(char::from).collect(),
        is_whole: bytes
            .is_some_and(|bytes| bytes.len() <= MAX_FILE_BYTES && !is_lfs_pointer(&bytes)),
    }
}

/// Reads a file, but no more than one byte past [`MAX_FILE_BYTES`].
pub fn read_bytes(path: &Path) -> std::io::Result<Vec<u8>> {
    bytes_of(&File::open(path)?)
}

fn bytes_of(file: &File) -> std::io::Result<Vec<u8>> {
    // Room for most files, so that one read takes them whole.
    let mut bytes = Vec::with_capacity(4096);
    file.take(MAX_FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    bytes.shrink_to_fit();
    Ok(bytes)
}

/// Turns the bytes of a file into text. It refuses what is too large, not UTF-8, or an LFS pointer.
pub fn decode(bytes: Vec<u8>, name: &str) -> Result<String, Diagnostic> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(too_large(name));
    }
    if is_lfs_pointer(&bytes) {
        let error = Diagnostic::new(
            name,
            "this file is a Git LFS pointer, not the text that it stands for",
        );
        return Err(error.fix("take it out of LFS: remove its `filter=lfs` from .gitattributes, and run `git add --renormalize` on it"));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        Diagnostic::new(name, "this file is not UTF-8 text")
            .line(valid.split(|byte| *byte == b'\n').count())
            .fix("save it as UTF-8")
    })
}

/// Whether these bytes are what git holds in place of a file that Git LFS stores.
pub fn is_lfs_pointer(bytes: &[u8]) -> bool {
    bytes.len() < 1024 && bytes.starts_with(b"version https://git-lfs.github.com/spec/")
}

/// The error for a file that is past [`MAX_FILE_BYTES`].
pub fn too_large(name: &str) -> Diagnostic {
    Diagnostic::new(
        name,
        format!("this file is larger than {} MiB", MAX_FILE_BYTES >> 20),
    )
    .fix("split it into smaller files")
}

/// The text without a BOM, and with LF line ends. A second pass changes nothing, even where a careless
/// conversion has doubled the BOM or the CR.
pub fn normalize(text: &str) -> Cow<'_, str> {
    let text = text.trim_start_matches(BOM);
    if !text.contains("\r\n") {
        return text.into();
    }
    let lines = text
        .split_inclusive('\n')
        .flat_map(|line| match line.strip_suffix('\n') {
            Some(line) => [line.trim_end_matches('\r'), "\n"],
            None => [line, ""],
        });
    Cow::Owned(lines.collect())
}

/// Whether an offset lies in one of these ranges, which are in order.
pub fn is_within(ranges: &[Range<usize>], offset: usize) -> bool {
    let next = ranges.partition_point(|range| range.end <= offset);
    ranges
        .get(next)
        .is_some_and(|range| range.contains(&offset))
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix(BOM).unwrap_or(text)
}

/// How a file was saved: what [`normalize`] takes away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    bom: bool,
    crlf: bool,
}

impl Style {
    /// The style of a text. The first line end decides for a file that mixes them.
    pub fn of(text: &str) -> Self {
        let crlf = text
            .split_once('\n')
            .is_some_and(|(line, _)| line.ends_with('\r'));
        Self {
            bom: text.starts_with(BOM),
            crlf,
        }
    }

    pub fn apply(self, text: &str) -> String {
        let text = normalize(text);
        let text = if self.crlf {
            text.replace('\n', "\r\n")
        } else {
            text.into_owned()
        };
        if self.bom {
            format!("{BOM}{text}")
        } else {
            text
        }
    }
}

/// Up to three candidates that `word` may be a typo for, closest first.
pub fn near<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    // Edit distance is quadratic, and no name is this long.
    if word.len() > 256 {
        return Vec::new();
    }
    let word = word.to_lowercase();
    let reach = (word.len() / 3).clamp(1, 4);
    let mut close: Vec<(usize, &str)> = candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= reach)
        .map(|candidate| {
            (
                strsim::osa_distance(&word, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(distance, _)| *distance <= reach)
        .collect();
    close.sort_unstable();
    close.dedup();
    close
        .into_iter()
        .take(3)
        .map(|(_, candidate)| candidate)
        .collect()
}

/// Suggests the nearest of a short list of valid words, or else lists them.
pub fn suggest(word: &str, valid: &[&str]) -> String {
    match near(word, valid.iter().copied()).first() {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None if valid.is_empty() => "none is valid here".to_owned(),
        None => format!("use one of {}", quoted_list(valid)),
    }
}

/// Lists words in backticks with commas between them, cut short after thirty.
pub fn quoted_list(words: &[impl AsRef<str>]) -> String {
    const MOST: usize = 30;
    let shown: Vec<String> = words
        .iter()
        .take(MOST)
        .map(|word| format!("`{}`", word.as_ref()))
        .collect();
    match words.len().saturating_sub(MOST) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A number with its noun: `1 file`, `2 files`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// Shortens a text to at most `max` bytes, with `…` where it was cut.
pub fn truncate(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max {
        return text.into();
    }
    format!(
        "{}…",
        &text[..text.floor_char_boundary(max.saturating_sub('…'.len_utf8()))]
    )
    .into()
}

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(digest::digest(&digest::SHA256, bytes.as_ref()))
}
