//! Keeps the AWS ids in a GitOps repository true.

mod adopt;
mod check;
mod checked;
mod config;
mod diagnostic;
mod init;
mod lookup;
mod marker;
mod plan;
mod render;
mod repo_path;
mod text;
mod yaml;
