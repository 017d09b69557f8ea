//! Stories that need another program, or the data beside the checkout.

mod action;
mod action_install;
mod browser;
mod builds;
mod built_objects;
mod chromium;
mod confinement;
mod examples;
mod first_day;
mod gitea;
mod github;
mod go;
mod gomplate;
mod init;
mod kinds;
mod kubernetes;
mod moto;
mod opentofu;
mod private_ca;
mod programs;
mod replicas;
mod silent_database;
mod storage;
mod team;

use std::path::{Path, PathBuf};

/// A file of the outside test data, which lies beside the checkout.
fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../shared/data")
        .join(name)
}
