//! Keeps the AWS ids in a GitOps repository true.

mod checked;
mod config;
mod diagnostic;
mod lookup;
mod marker;
mod plan;
mod render;
mod repo_path;
mod text;
mod yaml;
