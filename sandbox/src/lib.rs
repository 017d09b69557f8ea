//! A stateful GitHub and AWS on loopback.
