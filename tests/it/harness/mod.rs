//! What every story starts from.

mod batch;
mod project;
mod world;

use std::sync::atomic::{AtomicU32, Ordering};

pub use batch::{GO, Rendition, TERA};
pub use project::{Outcome, Project, arnsync};
pub use world::*;

pub const REGION: &str = "eu-central-1";
pub const STAGING: &str = "111111111111";
pub const PRODUCTION: &str = "222222222222";

/// One environment, `staging`. Stories append top-level keys to it.
pub const CONFIG: &str = "\
region: eu-central-1
role: arn:aws:iam::{account}:role/arnsync
environments:
  staging: { account: \"111111111111\" }
";

/// Turns [`CONFIG`] into one with two environments.
pub const AND_PRODUCTION: &str = "  production: { account: \"222222222222\" }\n";

/// Vouches for ARNs that change outside any binding, as in [`template`]. They do not merge by themselves otherwise.
pub const NO_BINDINGS: &str = "checks: {tgb-immutable-change: off}\n";

pub fn role(account: &str) -> String {
    format!("arn:aws:iam::{account}:role/arnsync")
}

/// Fails with the whole text unless every piece is in it.
#[track_caller]
pub fn assert_has(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "expected {piece:?} in:\n{text}");
    }
}

/// For a program that cannot be told to choose one.
///
/// It is below the ports that the kernel chooses from, so no other test takes it before the program starts.
pub fn free_port() -> u16 {
    static HANDED_OUT: AtomicU32 = AtomicU32::new(0);
    let next = || {
        let number = std::process::id() % 100 * 100 + HANDED_OUT.fetch_add(1, Ordering::Relaxed);
        u16::try_from(20_000 + number % 10_000).unwrap()
    };
    std::iter::repeat_with(next)
        .find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}
