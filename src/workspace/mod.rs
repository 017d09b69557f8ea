//! Which files belong to an environment, and what each of them is: a template, an output or a plain file.

mod environment;
mod files;
pub mod gomplate;
mod inputs;
pub mod layout;
mod outputs;
mod project;
pub mod walk;

pub use environment::Workspace;
pub use files::{Checkout, MARKED_EXTENSIONS};
pub use gomplate::Gomplate;
pub use inputs::Inputs;
pub use project::Project;
pub use walk::Entry;
