//! Which files belong to an environment, and what each of them is: a template, an output or a plain file.
//! The index of the ids in those files is here too.

pub mod builds;
mod comments;
pub mod directive;
mod disk;
mod environment;
mod escapes;
mod files;
mod folders;
mod foreign;
pub mod gomplate;
pub mod helmfile;
mod index;
mod inputs;
pub mod layout;
mod outputs;
mod placeholders;
mod project;
mod texts;
pub mod walk;

pub use environment::Workspace;
pub use escapes::{Unescaped, escaped_like};
pub use files::{Checkout, MARKED_EXTENSIONS};
pub use foreign::writer as foreign_writer;
pub use gomplate::Gomplate;
pub use index::{FileIds, IdIndex, Occurrence};
pub use inputs::{Inputs, is_in_links_folder, links_file};
pub use project::{Project, at_once, files_in_clone};
pub use walk::Entry;
