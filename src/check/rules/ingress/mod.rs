//! The rules for the Ingresses of the AWS Load Balancer Controller. They follow its `pkg/ingress`.
//!
//! The controller builds a load balancer whole or not at all. So most of these mistakes stop every change
//! to it, those of the other members of its group too.

pub(super) mod actions;
pub(super) mod backends;
pub(super) mod groups;
mod json;
pub(super) mod listeners;
pub(super) mod values;
