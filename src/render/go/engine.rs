//! Renders the Go templates of a batch, one after another.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use super::partials::Partials;
use super::run::Run;
use super::state::State;
use crate::base::repo_path::RepoPath;
use crate::render::error::{Source, TemplateError};
use crate::render::files::Files;
use crate::render::job::Scope;
use crate::render::lookups::Lookups;
use crate::workspace::gomplate::Gomplate;

/// What the Go templates of a batch share.
pub struct Engine {
    state: State,
    /// Parsed when a template first calls another.
    partials: OnceCell<Partials>,
}

impl Engine {
    pub fn new(files: Rc<Files>, lookups: Arc<Lookups>, scope: Scope, gomplate: Gomplate) -> Self {
        Self {
            state: State::new(files, lookups, scope, gomplate),
            partials: OnceCell::new(),
        }
    }

    /// Renders one file. Nothing that it defines or changes is seen by the next.
    pub fn render(&mut self, source: &Rc<Source>) -> Result<String, TemplateError> {
        self.state.start(source);
        let mut run = Run::new(&mut self.state, &self.partials);
        let template = run.load(source.path.as_ref().map(RepoPath::as_str), source)?;
        let context = run.state.context()?;
        run.capture(&template, context)
    }
}
