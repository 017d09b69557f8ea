//! What a marker's lookup gives. Only for a certificate does that depend on what is committed.

use crate::catalog::{Kind, Pick};
use crate::lookup::{Answer, Inventory, Liveness, Miss, Query};

/// Answers one lookup of a marker. `committed` are the ids that the marker may keep, best first.
///
/// A domain often has several certificates, so the one that a person chose stays while it is issued and
/// matches. With `pick=latest`, it gives way to its renewal once it is about to expire.
pub fn answer(inventory: &Inventory, query: &Query, committed: &[&str]) -> Result<Answer, Miss> {
    let near_expiry = match query.pick {
        Some(Pick::Latest) => NearExpiry::Renew,
        _ => NearExpiry::Stay,
    };
    answer_with(inventory, query, committed, near_expiry)
}

/// Answers the lookup of a link, which follows a certificate's renewal without being told to.
pub fn answer_link(inventory: &Inventory, query: &Query, id: &str) -> Result<Answer, Miss> {
    answer_with(inventory, query, &[id], NearExpiry::Renew)
}

/// What becomes of a committed certificate that is about to expire.
#[derive(Clone, Copy, PartialEq, Eq)]
enum NearExpiry {
    Stay,
    Renew,
}

fn answer_with(
    inventory: &Inventory,
    query: &Query,
    committed: &[&str],
    near_expiry: NearExpiry,
) -> Result<Answer, Miss> {
    let resolved = inventory.resolve(query);
    let shape = query
        .shape()
        .filter(|shape| shape.kind == Kind::Certificate);
    let Some(shape) = shape.filter(|_| !matches!(resolved, Err(Miss::Unread(_)))) else {
        return resolved;
    };
    let mut doubted = None;
    for id in committed {
        match inventory.liveness(shape, id) {
            Liveness::Live(resource) if inventory.selects(query, resource) => {
                let renewal = inventory.renewal(query, resource);
                let renewal = renewal.filter(|_| near_expiry == NearExpiry::Renew);
                let ids = vec![renewal.unwrap_or(resource).id.clone()];
                return Ok(Answer {
                    values: ids.clone(),
                    ids,
                });
            }
            Liveness::Unread(need) if need.region == *inventory.region_of(query) => {
                return Err(Miss::Unread(vec![need]));
            }
            Liveness::Unknown => doubted = Some(id),
            _ => {}
        }
    }
    match (doubted, resolved) {
        (Some(id), Ok(_)) => Err(Miss::Refused {
            reason: format!("cannot tell whether {id} is still issued"),
            help: Some("allow `acm:DescribeCertificate`, or empty the value".to_owned()),
        }),
        (_, resolved) => resolved,
    }
}
