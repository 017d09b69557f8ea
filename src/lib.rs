//! Keeps the AWS ids in a GitOps repository true.

mod diagnostic;
mod lookup;
mod repo_path;
mod text;
mod yaml;
