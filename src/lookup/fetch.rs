//! The loop that every reader of AWS runs: evaluate, fetch what was missing, and evaluate again.
//!
//! Templates, markers and rules never call AWS. They work on an [`Inventory`] and report its [`Gaps`],
//! so that all the reads of one round can be made together.

use std::collections::BTreeSet;

use super::inventory::{Inventory, Need, Reread, Source};

/// An answer may lead to another question, as when one lookup's argument is another's value.
const MAX_ROUNDS: usize = 8;

/// How often doubted reads are repeated while each answer differs from the one before.
const MAX_REPEATS: usize = 4;

/// What one evaluation could not learn from the inventory.
#[derive(Debug, Default)]
pub struct Gaps {
    /// Reads that have not been made yet.
    pub unread: BTreeSet<Need>,
    /// Reads that showed something to be missing. A list may be incomplete or stale, so they are repeated.
    pub doubted: BTreeSet<Need>,
}

/// Runs `evaluate` until it asks nothing new of `source`, and returns its last result.
///
/// `evaluate` is given its previous result whenever the inventory has only grown since, so that it can keep
/// the parts that were complete. After [`MAX_ROUNDS`] rounds of reads, what is still unread stays so.
///
/// A doubted read is repeated until two answers in a row agree. If they never do, a resource counts as
/// missing only if the last two both lack it.
pub fn fetch_and_evaluate<T>(
    inventory: &mut Inventory,
    source: &mut dyn Source,
    mut evaluate: impl FnMut(&Inventory, Option<T>) -> anyhow::Result<(T, Gaps)>,
) -> anyhow::Result<T> {
    let mut rounds = 0;
    let mut repeats = 0;
    let mut confirmed = BTreeSet::new();
    let mut previous = None;
    loop {
        let (result, gaps) = evaluate(inventory, previous.take())?;
        if !gaps.unread.is_empty() && rounds < MAX_ROUNDS {
            rounds += 1;
            source.read(&gaps.unread, inventory)?;
            previous = Some(result);
            continue;
        }
        let doubted = &gaps.doubted - &confirmed;
        if doubted.is_empty() {
            return Ok(result);
        }
        repeats += 1;
        let before_the_last = (repeats >= MAX_REPEATS).then(|| inventory.clone());
        if source.read_again(&doubted, inventory)? == Reread::Same {
            return Ok(result);
        }
        if let Some(earlier) = before_the_last {
            restore_missing(&doubted, &earlier, inventory);
            confirmed.extend(doubted);
        }
    }
}

/// Puts back the resources that an `earlier` answer to these reads had, and the latest lacks.
fn restore_missing(needs: &BTreeSet<Need>, earlier: &Inventory, inventory: &mut Inventory) {
    for need in needs {
        let Some(earlier) = earlier.listing_for(need) else {
            continue;
        };
        let latest = inventory.listing_for_mut(need);
        let missing: Vec<_> = earlier
            .resources()
            .iter()
            .filter(|resource| latest.by_identity(need.kind, &resource.id).is_none())
            .cloned()
            .collect();
        latest.add(missing);
    }
}
