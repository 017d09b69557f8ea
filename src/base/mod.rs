//! What every layer shares: typed names, paths, diagnostics, text and YAML.

pub mod arn;
pub mod check_target;
pub mod checked;
pub mod clock;
pub mod diagnostic;
pub mod env;
pub mod failure;
pub mod files;
pub mod http;
pub mod interval;
pub mod names;
pub mod pace;
pub mod patterns;
pub mod repo_path;
pub mod text;
pub mod threads;
pub mod web_url;
pub mod yaml;
