//! The functions that templates and markers call.

use serde::{Deserialize, Serialize};

use super::kind::Kind;

/// Stands in for a missing answer. It is a number, so that arithmetic on a missing port goes on too.
pub const PLACEHOLDER: &str = "0";

/// How many placeholders stand in for a list, so that a template can index it by zone.
const PLACEHOLDERS_IN_A_LIST: usize = 6;

/// A lookup function: a kind, asked for once or as a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Function {
    pub kind: Kind,
    pub plural: bool,
}

impl Function {
    /// The function that gives one resource of the kind.
    pub fn single(kind: Kind) -> Self {
        Self {
            kind,
            plural: false,
        }
    }

    pub fn all() -> impl Iterator<Item = Function> {
        Kind::all().flat_map(|kind| {
            let plural = kind.spec().plural.map(|_| Self { kind, plural: true });
            [Self::single(kind)].into_iter().chain(plural)
        })
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|function| function.name() == name)
    }

    pub fn name(self) -> &'static str {
        let spec = self.kind.spec();
        spec.plural.filter(|_| self.plural).unwrap_or(spec.function)
    }

    /// Stands in for a missing answer so that a template can go on to its other lookups.
    /// Text that holds it is never written.
    pub fn placeholder(self) -> Vec<String> {
        let length = if self.plural {
            PLACEHOLDERS_IN_A_LIST
        } else {
            1
        };
        vec![PLACEHOLDER.to_owned(); length]
    }
}
