//! Reads what `terraform show -json` prints for a saved plan.
//!
//! A plan holds secrets in clear text. So only chosen attributes are kept, none that the plan marks as
//! sensitive, and no error quotes the input.

mod attributes;
mod configuration;
mod document;
mod resource;

use std::io::Read;

use super::change::Changes;
use crate::base::diagnostic::Diagnostic;
use configuration::Providers;
pub use document::{STANDARD_INPUT, is_plan_or_state};

/// Adds the resources of the plans in `input`, which messages call `name`.
pub fn read(input: impl Read, name: &str, changes: &mut Changes) -> Result<(), Diagnostic> {
    let text = document::read_text(input, name)?;
    for plan in document::parse(&text, name)? {
        let providers = Providers::of(&plan);
        let secrets = configuration::sensitive_values(&plan);
        resource::add_all(&plan.resources, &providers, &secrets, changes);
    }
    Ok(())
}
