//! Predicts what a Terraform plan does to the ids in git. It never asks AWS. `docs/impact.md` describes it.
//!
//! `terraform` reduces a plan to its [`Change`]s, and nothing else of the plan gets past it. A [`Usage`]
//! says where one environment holds ids, and what keeps them. A [`Forecast`] tells what each lookup
//! matches before and after the apply, and [`mod@predict`] turns that into a row for each place.

mod advice;
mod binding;
mod change;
mod faults;
mod forecast;
mod predict;
mod prospect;
mod report;
pub mod terraform;
mod usage;

pub use change::{Action, Change, Changes};
pub use forecast::Forecast;
pub use predict::predict;
pub use report::{Effect, Gap, Impact, ImpactReport};
pub use usage::Usage;
