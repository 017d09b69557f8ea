//! Finds, in one pass over a text, the few lines on which each pattern is worth running.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::{Match, Regex};

/// The parts of a text where one pattern may match, in order.
pub(super) type Windows = Vec<Range<usize>>;

/// The texts that the matches of some numbered patterns hold, in any case.
pub(super) struct Hints {
    searcher: AhoCorasick,
    /// The number of each hint's pattern.
    owners: Vec<usize>,
    patterns: usize,
}

impl Hints {
    /// Takes each hint with the number of its pattern, which is below `patterns`.
    pub fn new(hints: Vec<(String, usize)>, patterns: usize) -> Self {
        let (texts, owners): (Vec<String>, Vec<usize>) = hints.into_iter().unzip();
        let searcher = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .kind(Some(AhoCorasickKind::DFA))
            .build(texts)
            .expect("the hints are few and short");
        Self {
            searcher,
            owners,
            patterns,
        }
    }

    /// The windows of each pattern. A window is a line with a hint and the line after it, where a
    /// container's variable has its value.
    pub fn windows(&self, text: &str) -> Vec<Windows> {
        let line_end = |from: usize| text[from..].find('\n').map_or(text.len(), |at| from + at);
        let mut all = vec![Windows::new(); self.patterns];
        let mut window = 0..0;
        let mut hinted_line_end = 0;
        for hint in self.searcher.find_overlapping_iter(text) {
            if hint.start() >= hinted_line_end {
                // It starts with the line break, which a pattern may need as its context.
                let start = text[..hint.start()].rfind('\n').unwrap_or(0);
                hinted_line_end = line_end(hint.end());
                window = start..line_end(text.len().min(hinted_line_end + 1));
            }
            let windows = &mut all[self.owners[hint.pattern().as_usize()]];
            match windows.last_mut() {
                Some(last) if last.end >= window.start => last.end = window.end,
                _ => windows.push(window.clone()),
            }
        }
        all
    }
}

/// The matches of an expression in these windows. If it has a group `id`, that is given in their place.
pub(super) fn matches_in<'a>(
    expression: &'static Regex,
    text: &'a str,
    windows: Windows,
) -> impl Iterator<Item = Match<'a>> {
    let has_context = expression.capture_names().any(|name| name == Some("id"));
    windows.into_iter().flat_map(move |window| {
        let text = &text[..window.end];
        let mut from = window.start;
        std::iter::from_fn(move || {
            if !has_context {
                return expression.find_at(text, from).inspect(|id| from = id.end());
            }
            let parts = expression.captures_at(text, from)?;
            from = parts.get(0)?.end();
            parts.name("id")
        })
    })
}
