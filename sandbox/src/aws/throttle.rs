//! The token buckets that AWS documents.

use std::collections::HashMap;
use std::time::Instant;

use super::place::Place;

#[derive(Default)]
pub(super) struct Buckets(HashMap<(Place, String), (f64, Instant)>);

impl Buckets {
    /// Takes a token if there is one.
    pub fn take(&mut self, place: &Place, service: &str, action: &str) -> bool {
        let (name, size, per_second) = match (service, action) {
            ("elasticloadbalancing", _) => (service, 40.0, 10.0),
            ("ec2", _) => (action, 100.0, 20.0),
            ("acm", "ListCertificates") => (action, 1.0, 1.0),
            ("acm", _) => (action, 10.0, 10.0),
            _ => return true,
        };
        let now = Instant::now();
        let (tokens, filled) = self
            .0
            .entry((place.clone(), name.into()))
            .or_insert((size, now));
        *tokens = f64::min(size, *tokens + (now - *filled).as_secs_f64() * per_second);
        *filled = now;
        let granted = *tokens >= 1.0;
        if granted {
            *tokens -= 1.0;
        }
        granted
    }
}
