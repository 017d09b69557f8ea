//! The one scanner that finds ids in text.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::hints::{Hints, Windows, matches_in};
use super::pattern::compile;
use super::shape::{MATCHERS, Matcher, Origin, Shape};
use super::typos;
use crate::base::arn::{Arn, Region};

/// The characters that start a wildcard or a variable.
const WILDCARDS: [char; 4] = ['*', '$', '{', '%'];

/// A value of one of the catalog's shapes, where it stands in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub shape: Shape,
    pub text: &'a str,
    pub range: Range<usize>,
}

/// Something that is meant as an AWS id, where it stands in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found<'a> {
    pub class: Class,
    pub text: &'a str,
    pub range: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    /// An id of a kind in the catalog.
    Known(Shape),
    /// An id of a kind that has no lookup.
    Unknown,
    /// It can only be meant as an id, but AWS would not accept it.
    Malformed,
}

/// How the ids of EC2 and EFS start.
const EC2_PREFIXES: [&str; 19] = [
    "ami", "eipalloc", "eni", "fs", "fsap", "i", "igw", "lt", "nat", "pcx", "pl", "rtb", "sg",
    "snap", "subnet", "tgw", "vol", "vpc", "vpce",
];

/// Tells where each of the [`MATCHERS`] is worth running, and after them [`LOOKALIKES`]. Hashes are left
/// out, since their hint is everywhere.
static HINTS: LazyLock<Hints> = LazyLock::new(|| {
    let numbered = MATCHERS.iter().enumerate();
    let mut hints: Vec<(String, usize)> = numbered
        .filter(|(_, matcher)| !matcher.is_hash)
        .map(|(number, matcher)| (matcher.pattern.hint.to_owned(), number))
        .collect();
    let ec2_ids = EC2_PREFIXES.map(|prefix| format!("{prefix}-"));
    let others = ["arn:aws", ".amazonaws."].map(str::to_owned);
    let lookalikes = ec2_ids.into_iter().chain(others);
    hints.extend(lookalikes.map(|hint| (hint, MATCHERS.len())));
    Hints::new(hints, MATCHERS.len() + 1)
});

/// Whatever looks like an ARN, an EC2 id or a resource's host name. [`classify`] sorts the matches.
static LOOKALIKES: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) (?-u:\b) (?:
        {arn}:[a-z0-9-]+:[a-z0-9-]*:[0-9]*(?:\.[0-9]+e\+[0-9]+)?:[A-Za-z0-9_+=.@:/!-]*
        | (?:{prefixes})-[0-9a-f]{8,19} (?-u:\b)
        | https://sqs\.[a-z0-9-]+\.{domain}/[0-9]+(?:\.[0-9]+e\+[0-9]+)?
        | [0-9]\.[0-9]+e\+[0-9]+\.dkr\.ecr\.[a-z0-9-]+\.{domain}
        | (?:{label}\.)+
          (?: [a-z0-9-]+\.(?:rds|docdb|neptune|cache|es|aoss|eks|redshift)
            | (?:dkr\.ecr|execute-api|kafka|mq)\.[a-z0-9-]+ )
          \.{domain}
    )";
    compile(&pattern.replace("{prefixes}", &EC2_PREFIXES.join("|")))
});

impl Shape {
    /// The shape that the whole of `text` has. A value that is an id only in its context has none.
    pub fn of(text: &str) -> Option<Shape> {
        with_hashes(text)
            .map(|(matcher, _)| matcher)
            .filter(|matcher| matcher.pattern.context.is_none())
            .find(|matcher| matcher.fits(text))
            .map(|matcher| matcher.shape)
    }
}

impl Found<'_> {
    /// The account and region that the id states.
    pub fn origin(&self) -> Origin {
        if let Class::Known(shape) = self.class {
            return shape.origin(self.text);
        }
        if let Some(arn) = Arn::parse(self.text) {
            return Origin {
                account: arn.account.parse().ok(),
                region: arn.region.parse().ok(),
            };
        }
        let registry = self.text.split_once(".dkr.");
        Origin {
            account: registry.and_then(|(account, _)| account.parse().ok()),
            region: self.text.rsplit('.').find_map(Region::from_host_label),
        }
    }
}

/// Every id in a text, in order: of known kinds, of unknown kinds, and malformed.
///
/// Hashes are left out, and so are patterns such as `role/app-*`. Comments are the caller's concern.
pub fn scan(text: &str) -> Vec<Found<'_>> {
    scan_at_most(text, usize::MAX).unwrap_or_default()
}

/// As [`scan`], but gives up on a text with more than `limit` ids, before they fill the memory.
pub fn scan_at_most(text: &str, limit: usize) -> Option<Vec<Found<'_>>> {
    let mut windows = HINTS.windows(text);
    let lookalike_windows = windows.pop().unwrap_or_default();
    let matched = MATCHERS
        .iter()
        .zip(windows)
        .filter(|(_, windows)| !windows.is_empty());
    let mut matched = matched.flat_map(|(matcher, windows)| matches(matcher, text, windows));
    // Several patterns may match parts of one id.
    let known = without_overlaps(matched.by_ref().take(limit.saturating_mul(3)).collect());
    if matched.next().is_some() {
        return None;
    }
    let overlaps_known = |range: &Range<usize>| {
        let next = known.partition_point(|token| token.range.end <= range.start);
        known
            .get(next)
            .is_some_and(|token| token.range.start < range.end)
    };
    let mut found = Vec::new();
    for lookalike in matches_in(&LOOKALIKES, text, lookalike_windows) {
        if found.len() > limit {
            return None;
        }
        // A full stop or a colon at the end belongs to the sentence.
        let id = lookalike.as_str().trim_end_matches(['.', ':', '!']);
        let range = lookalike.start()..lookalike.start() + id.len();
        let after = &text[lookalike.end()..];
        let is_partial = after.starts_with(WILDCARDS)
            || after.starts_with('?')
            || id.ends_with(['/', '-', '_'])
            || is_inside_a_name(&text[..range.start]);
        if !is_partial
            && !overlaps_known(&range)
            && let Some(class) = classify(&text[..range.start], id, after)
        {
            found.push(Found {
                class,
                text: id,
                range,
            });
        }
    }
    let complete = known
        .into_iter()
        .filter(|token| !text[token.range.end..].starts_with(WILDCARDS));
    found.extend(complete.map(|token| Found {
        class: Class::Known(token.shape),
        text: token.text,
        range: token.range,
    }));
    for id in &mut found {
        if typos::wrong_region(id.text).is_some() {
            id.class = Class::Malformed;
        }
    }
    found.sort_by_key(|found| found.range.start);
    (found.len() <= limit).then_some(found)
}

/// Sorts a lookalike that has none of the catalog's shapes. `None` means that it is no id after all.
fn classify(before: &str, id: &str, after: &str) -> Option<Class> {
    if let Some(arn) = Arn::parse(id) {
        return classify_arn(arn);
    }
    // A variable before the number may supply the missing digits.
    if typos::has_wrong_account(id) && !before.ends_with(['}', ')', '*']) {
        return Some(Class::Malformed);
    }
    if id.starts_with("https:") {
        return None;
    }
    if id.contains('.') {
        // The rest of the path would have made it a repository, had it not been a pattern.
        let is_partial = id.contains(".dkr.") && after.starts_with('/');
        let is_shared = id.starts_with("truststore.") || id.starts_with("oidc.");
        return (!is_partial && !is_shared).then_some(Class::Unknown);
    }
    let (_, digits) = id.rsplit_once('-')?;
    let goes_on = after.strip_prefix(['-', '.']);
    if goes_on.is_some_and(|rest| rest.starts_with(char::is_alphanumeric)) {
        return None;
    }
    match digits.len() {
        8 | 17 => Some(Class::Unknown),
        15..=19 => Some(Class::Malformed),
        _ => None,
    }
}

fn classify_arn(arn: Arn) -> Option<Class> {
    /// The resource types whose ARNs end in a random part, so that a cut is easy to miss.
    const STRICT: [(&str, &str); 4] = [
        ("elasticloadbalancing", "targetgroup/"),
        ("elasticloadbalancing", "loadbalancer/app/"),
        ("elasticloadbalancing", "loadbalancer/net/"),
        ("acm", "certificate/"),
    ];
    let is_strict = STRICT
        .iter()
        .any(|(service, start)| arn.service == *service && arn.resource.starts_with(start));
    match arn.account.len() {
        _ if is_strict => Some(Class::Malformed),
        _ if arn.resource.is_empty() => None,
        0 => None,
        // Helm prints an account that it was given as a number in the form `1.23456789012e+11`.
        12 if !arn.account.contains('.') => Some(Class::Unknown),
        _ => Some(Class::Malformed),
    }
}

/// Every value of one of the catalog's shapes in a text, hashes included, in order.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let matched = with_hashes(text).flat_map(|(matcher, windows)| matches(matcher, text, windows));
    without_overlaps(matched.collect()).into_iter()
}

/// As [`tokens`], but quicker, since a hash has no hint and must be searched for everywhere.
pub fn tokens_without_hashes(text: &str) -> impl Iterator<Item = Token<'_>> {
    let hinted = MATCHERS.iter().zip(HINTS.windows(text));
    let hinted = hinted.filter(|(_, windows)| !windows.is_empty());
    let matched = hinted.flat_map(|(matcher, windows)| matches(matcher, text, windows));
    without_overlaps(matched.collect()).into_iter()
}

/// Of tokens that overlap, the first and longest counts: a host name may start like an id.
fn without_overlaps(mut tokens: Vec<Token>) -> Vec<Token> {
    tokens.sort_by_key(|token| (token.range.start, Reverse(token.range.end)));
    tokens.dedup_by(|later, kept| later.range.start < kept.range.end);
    tokens
}

/// The matchers that may match in the text, with their windows, in the order of the catalog.
fn with_hashes(text: &str) -> impl Iterator<Item = (&'static Matcher, Windows)> + use<> {
    let whole = 0..text.len();
    let hinted = MATCHERS.iter().zip(HINTS.windows(text));
    hinted.filter_map(move |(matcher, mut windows)| {
        windows.extend(matcher.is_hash.then(|| whole.clone()));
        (!windows.is_empty()).then_some((matcher, windows))
    })
}

fn matches<'a>(
    matcher: &'static Matcher,
    text: &'a str,
    windows: Windows,
) -> impl Iterator<Item = Token<'a>> {
    let Matcher { shape, pattern, .. } = *matcher;
    let is_id = move |id: &regex::Match| {
        let before = &text[..id.start()];
        // `my-sg-12345678` is a name, while `web-h1234567` is where a hash belongs.
        (matcher.is_hash || !is_inside_a_name(before))
            && !name_goes_on(pattern.separators, &text[id.end()..])
            && (pattern.accepts)(before, id.as_str())
    };
    let ids = matches_in(matcher.searching(), text, windows);
    ids.filter(is_id).map(move |id| Token {
        shape,
        text: id.as_str(),
        range: id.range(),
    })
}

fn is_inside_a_name(before: &str) -> bool {
    before
        .strip_suffix('-')
        .is_some_and(|before| before.ends_with(char::is_alphanumeric))
}

/// Whether the text after a name shows that the name is incomplete.
fn name_goes_on(separators: &str, after: &str) -> bool {
    if separators.is_empty() {
        return false;
    }
    // A full stop alone may end a sentence, or lead to the rest of a host name.
    let after = after.strip_prefix('.').unwrap_or(after);
    after.starts_with(WILDCARDS) || after.starts_with(|next| separators.contains(next))
}
