//! Weighs what files say about an account or a region.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use crate::base::text;

/// Where a file names an account or a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    /// A key such as `region` at the top level, which speaks for the whole file.
    MainKey,
    Key,
    Folder,
    /// An id of a kind in the catalog.
    Id,
    OtherId,
    /// An ECR image, whose registry often serves several accounts and regions.
    Image,
    Mention,
}

impl Source {
    fn weight(self) -> usize {
        match self {
            Self::MainKey | Self::Folder => 8,
            Self::Key | Self::Id => 3,
            Self::OtherId | Self::Image | Self::Mention => 1,
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::MainKey | Self::Key => "a key in",
            Self::Folder => "the path of",
            Self::Id | Self::OtherId => "ids in",
            Self::Image => "images in",
            Self::Mention => "other text in",
        }
    }
}

/// What was concluded about an account or a region, and why.
#[derive(Clone, Debug)]
pub struct Verdict<T> {
    /// `None` if no file tells it, or if the files disagree.
    pub value: Option<T>,
    pub reason: String,
}

impl<T> Verdict<T> {
    /// Puts a value that `source` states outright, if it states one, in place of what was inferred.
    pub fn overrule(&mut self, stated: Option<T>, source: &str) {
        if stated.is_some() {
            self.value = stated;
            self.reason = source.to_owned();
        }
    }
}

/// The support for each value that some files name.
pub(super) struct Tally<T>(BTreeMap<T, Support>);

#[derive(Default)]
struct Support {
    weight: usize,
    /// How many files name the value in each way.
    files: BTreeMap<&'static str, usize>,
}

impl<T> Default for Tally<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Clone + Ord + Display> Tally<T> {
    /// Tallies one file. Each vote has a value, a source and a kind of resource. A kind votes only once,
    /// so that a long list of a partner's roles cannot outvote a certificate and a key.
    pub fn of_file<K>(votes: BTreeSet<(T, Source, K)>) -> Self {
        let mut tally = Self::default();
        for (value, source, _) in votes {
            let support = tally.0.entry(value).or_default();
            support.weight += source.weight();
            support.files.insert(source.words(), 1);
        }
        tally
    }

    pub fn sum<'a>(tallies: impl IntoIterator<Item = &'a Self>) -> Self
    where
        T: 'a,
    {
        let mut sum = Self::default();
        for (value, part) in tallies.into_iter().flat_map(|tally| &tally.0) {
            let support = sum.0.entry(value.clone()).or_default();
            support.weight += part.weight;
            for (words, files) in &part.files {
                *support.files.entry(words).or_default() += files;
            }
        }
        sum
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.keys()
    }

    /// The value that has at least half as much support again as any other.
    pub fn winner(&self) -> Option<&T> {
        match self.ranking()[..] {
            [(only, _)] => Some(only),
            [(value, first), (_, second), ..] if 2 * first.weight >= 3 * second.weight => {
                Some(value)
            }
            _ => None,
        }
    }

    /// The value that has three quarters of all the support.
    pub fn prevailing(&self) -> Option<&T> {
        let total: usize = self.0.values().map(|support| support.weight).sum();
        let mut values = self.0.iter();
        let (value, _) = values.find(|(_, support)| 4 * support.weight >= 3 * total)?;
        Some(value)
    }

    /// Whether the files leave room for this value: they name none, or it is one of the best two.
    pub fn admits(&self, value: &T) -> bool {
        let ranking = self.ranking();
        ranking.is_empty() || ranking.iter().take(2).any(|(own, _)| *own == value)
    }

    pub fn verdict(&self) -> Verdict<T> {
        let winner = self.winner();
        let ranking = self.ranking();
        let others = ranking.iter().filter(|(value, _)| Some(*value) != winner);
        let others: Vec<String> = others
            .take(2)
            .map(|(value, support)| format!("{value} ({})", support.describe()))
            .collect();
        let others = others.join(" and ");
        let reason = match (winner, ranking.first()) {
            (_, None) => "no file tells it".to_owned(),
            (None, _) => format!("the files disagree: {others}"),
            (_, Some((_, best))) if others.is_empty() => best.describe(),
            (_, Some((_, best))) => format!("{}, which outweighs {others}", best.describe()),
        };
        Verdict {
            value: winner.cloned(),
            reason,
        }
    }

    fn ranking(&self) -> Vec<(&T, &Support)> {
        let mut ranking: Vec<_> = self.0.iter().collect();
        ranking.sort_by_key(|(_, support)| std::cmp::Reverse(support.weight));
        ranking
    }
}

impl Support {
    /// `a key in 1 file, ids in 2 files`.
    fn describe(&self) -> String {
        let ways = self.files.iter();
        let ways: Vec<String> = ways
            .map(|(words, files)| format!("{words} {}", text::count(*files, "file")))
            .collect();
        ways.join(", ")
    }
}
