//! Everything that is known about each kind of AWS resource.

mod kind;
mod shape;

pub use kind::{Function, Kind, PLACEHOLDER, Pick};
pub use shape::{Shape, Token, arn_hash, tokens};
