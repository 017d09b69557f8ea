//! What a marker's lookup gives. Only for a certificate does that depend on what is committed.

use crate::lookup::{Answer, Inventory, Kind, Liveness, Miss, Query};

/// Answers one lookup of a marker. `committed` are the ids that the marker may keep, best first.
///
/// A domain often has several certificates, so the one that a person chose stays while it is issued and matches.
pub fn answer(inventory: &Inventory, query: &Query, committed: &[&str]) -> Result<Answer, Miss> {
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
                let ids = vec![resource.id.clone()];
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
