//! The ids that a target holds now, and which of them are dead.
//!
//! An ARN says whose it is, so its absence from AWS proves it dead. A bare id such as `vpc-…` may be a peer
//! account's or another region's, so it is dead only with some evidence that it was this environment's.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::catalog::{self, Shape, Token};
use crate::config::Environment;
use crate::lookup::{Inventory, Liveness, Need, Part, Read, Use};
use crate::marker::Marked;

/// An id in the committed text of a target.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CommittedId {
    pub shape: Shape,
    pub text: String,
    provenance: Provenance,
}

/// How an id came into its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Provenance {
    /// A person typed it into the template or `vars`, or no marker covers it.
    Typed,
    /// A marker with a lookup of its kind covers it.
    LookedUp,
    /// A template or a whole-value marker gave it: from a lookup of its kind, a parameter or a file.
    Computed,
}

/// What a file's lookups gave this time, as evidence of whose its committed ids were.
pub(super) struct Evidence<'a> {
    pub uses: &'a [Use],
    /// The ids in the new text. `None` if there is no new text, as after a syntax error.
    pub new_ids: Option<HashSet<&'a str>>,
    /// What stands in the place of each old word, if the texts can be aligned.
    pub swaps: HashMap<&'a str, &'a str>,
}

/// The ids of a file with markers, each once.
pub(super) fn in_marked_file(marked: &Marked) -> Vec<CommittedId> {
    let ids = marked.document.tokens().filter_map(|token| {
        let provenance = match marked.lookups_of(&token).next() {
            Some(query) if query.shape().is_some() => Provenance::LookedUp,
            Some(_) => Provenance::Computed,
            None => Provenance::Typed,
        };
        CommittedId::new(&token, provenance)
    });
    ids.collect::<BTreeSet<_>>().into_iter().collect()
}

/// The ids of an output, each once.
pub(super) fn in_output(
    committed: &str,
    template: &str,
    environment: &Environment,
) -> Vec<CommittedId> {
    let vars = serde_json::to_string(&environment.vars).unwrap_or_default();
    let typed: HashSet<&str> = catalog::tokens_without_hashes(template)
        .chain(catalog::tokens_without_hashes(&vars))
        .map(|token| token.text)
        .collect();
    let ids = catalog::tokens_without_hashes(committed).filter_map(|token| {
        let provenance = if typed.contains(token.text) {
            Provenance::Typed
        } else {
            Provenance::Computed
        };
        CommittedId::new(&token, provenance)
    });
    ids.collect::<BTreeSet<_>>().into_iter().collect()
}

impl CommittedId {
    /// Gives `None` for a token that could never be shown to be dead.
    fn new(token: &Token, provenance: Provenance) -> Option<Self> {
        let id = Self {
            shape: token.shape,
            text: token.text.to_owned(),
            provenance,
        };
        (!token.shape.is_hash() && (provenance != Provenance::Typed || id.names_its_owner()))
            .then_some(id)
    }

    fn names_its_owner(&self) -> bool {
        self.shape.origin(&self.text).account.is_some()
    }

    /// Whether to make the read that tells if AWS has it. Only an id that may have come from a lookup is worth a
    /// listing of its own. Any other is judged from the lists that lookups need anyway, and else left to watching.
    pub fn is_worth_reading(&self, need: &Need, inventory: &Inventory) -> bool {
        let may_be_an_answer = match self.provenance {
            Provenance::LookedUp => true,
            Provenance::Computed => self.shape.changes_on_recreation(&self.text),
            Provenance::Typed => false,
        };
        let is_listed = *inventory.state(&need.beside(need.kind, Part::List)) == Read::Done;
        let is_at_home = need.account.is_none() && need.region == inventory.region;
        is_listed || may_be_an_answer && is_at_home
    }

    /// Whether the reads so far lack it.
    pub fn is_absent(&self, inventory: &Inventory) -> bool {
        inventory.liveness(self.shape, &self.text) == Liveness::Dead
    }

    /// Whether the id was this environment's, so that its absence means that it is dead.
    pub fn was_ours(&self, evidence: &Evidence, inventory: &Inventory) -> bool {
        if self.names_its_owner() || self.provenance == Provenance::LookedUp {
            return true;
        }
        let text = self.text.as_str();
        let mut of_its_kind = evidence
            .uses
            .iter()
            .filter(|used| used.query.shape() == Some(self.shape));
        match (&evidence.new_ids, evidence.swaps.get(text)) {
            // No lookup gives an absent id, so a parameter or a file does.
            (Some(new_ids), _) if new_ids.contains(text) => false,
            (_, Some(successor)) if self.shape.fits(successor) => {
                matches!(inventory.liveness(self.shape, successor), Liveness::Live(_))
            }
            (Some(_), None) => of_its_kind.next().is_some(),
            // A placeholder stands in its place, or the template did not run to its end.
            _ => of_its_kind.any(|used| used.outcome.is_err()),
        }
    }
}
