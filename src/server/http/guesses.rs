//! Limits how fast a token can be guessed, without letting a guesser lock out those who have it.

use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use axum::extract::ConnectInfo;
use axum::http::StatusCode;
use axum::http::request::Parts;
use parking_lot::Mutex;

use super::error::HttpError;
use crate::base::text;

/// The guesses are counted anew after this long.
const WINDOW: Duration = Duration::from_secs(60);
const MAX_PER_CLIENT: usize = 10;
/// A client can make up its `X-Forwarded-For`, so there is a limit for all strangers together.
const MAX_IN_ALL: usize = 300;
const MAX_KNOWN_CLIENTS: usize = 10_000;

/// Tells callers apart: a hash of the peer's address, and of those that proxies have added.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ClientKey(String);

impl ClientKey {
    pub fn of(request: &Parts) -> Self {
        let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
        let mut addresses = peer.map_or(Vec::new(), |peer| peer.ip().to_string().into_bytes());
        for forwarded in request.headers.get_all("x-forwarded-for") {
            addresses.extend([b" ", forwarded.as_bytes()].concat());
        }
        Self(text::sha256_hex(addresses))
    }
}

/// One replica's count of wrong tokens.
#[derive(Default)]
pub struct Guesses(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    since: Option<Instant>,
    /// Hashes of the wrong tokens. A program that repeats an old token has guessed only once.
    wrong: HashMap<ClientKey, HashSet<String>>,
    total: usize,
    /// The clients that have sent a right token.
    known: HashSet<ClientKey>,
}

impl Guesses {
    /// Lets `compare` judge a token, unless the client has guessed too often.
    pub fn judge<T>(
        &self,
        client: &ClientKey,
        token: &str,
        now: Instant,
        compare: impl FnOnce() -> Option<T>,
    ) -> Result<Option<T>, HttpError> {
        let counts = &mut *self.0.lock();
        if counts.since.is_none_or(|since| now >= since + WINDOW) {
            counts.since = Some(now);
            counts.wrong.clear();
            counts.total = 0;
        }
        let own = counts.wrong.get(client).map_or(0, HashSet::len);
        // Whoever has the read-only token can make any address known, so those have a limit too.
        let shares = if counts.known.contains(client) { 2 } else { 1 };
        if own >= MAX_PER_CLIENT || counts.total >= shares * MAX_IN_ALL {
            return Err(HttpError::new(
                StatusCode::TOO_MANY_REQUESTS,
                "too many wrong tokens were tried; wait for a minute",
            ));
        }
        let found = compare();
        if found.is_none() {
            let wrong = counts.wrong.entry(client.clone()).or_default();
            counts.total += usize::from(wrong.insert(text::sha256_hex(token)));
        } else if counts.known.insert(client.clone()) && counts.known.len() > MAX_KNOWN_CLIENTS {
            counts.known = HashSet::from([client.clone()]);
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_addresses_lock_out_only_strangers_and_only_for_a_minute() {
        let guesses = Guesses::default();
        let start = Instant::now();
        let admits = |client: &str, token: &str, now| {
            let compare = || (token == "right").then_some(());
            let judged = guesses.judge(&ClientKey(client.into()), token, now, compare);
            matches!(judged, Ok(Some(())))
        };
        assert!(admits("pipeline", "right", start));
        for number in 0..MAX_IN_ALL {
            assert!(!admits(&number.to_string(), "wrong", start));
        }
        assert!(!admits("stranger", "right", start));
        assert!(admits("pipeline", "right", start));
        assert!(admits("stranger", "right", start + WINDOW));
    }
}
