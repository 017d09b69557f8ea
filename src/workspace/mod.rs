//! Which files belong to an environment, and what each of them is: a template, an output or a plain file.

mod files;
pub mod gomplate;
mod inputs;
pub mod layout;
mod outputs;
mod project;
pub mod walk;

pub use files::{Checkout, MARKED_EXTENSIONS, Workspace};
pub use gomplate::Gomplate;
pub use inputs::Inputs;
pub use project::Project;
pub use walk::Entry;
