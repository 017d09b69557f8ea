//! What the functions of a Go template can reach besides their arguments.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use regex::Regex;

use super::value::{Entries, Value};
use crate::render::error::{Source, TemplateError};
use crate::render::files::Files;
use crate::render::job::Scope;
use crate::render::lookups::{CallSite, Lookups};
use crate::workspace::gomplate::Gomplate;

/// The interpreter as a function sees it. Functions call back into it to run other templates.
pub trait Interpreter {
    fn state(&mut self) -> &mut State;

    /// Runs the template of this name, with `dot` as its `.`.
    fn run_named(&mut self, name: &str, dot: Value) -> Result<String, TemplateError>;

    /// Parses and runs a text. With a `name`, other templates can call it afterwards.
    fn run_text(
        &mut self,
        name: Option<&str>,
        text: &Rc<Source>,
        dot: Value,
    ) -> Result<String, TemplateError>;
}

/// The inputs and caches of a batch, and the position in the file that is being rendered.
pub struct State {
    pub files: Rc<Files>,
    pub lookups: Arc<Lookups>,
    scope: Scope,
    pub gomplate: Rc<Gomplate>,
    /// The regular expressions that have been compiled.
    pub patterns: HashMap<String, Rc<Regex>>,
    pub data: SharedData,
    /// The file that is being rendered.
    pub main: Rc<Source>,
    /// Aliases and URLs from that file's calls of `defineDatasource`.
    pub datasources: BTreeMap<String, String>,
    /// The file and offset of the call that is running. Computed text has no place of its own.
    pub place: (Rc<Source>, usize),
}

/// Values that are built once, and thrown away after a template that changed a map in place.
#[derive(Default)]
pub struct SharedData {
    pub context: Option<Value>,
    /// The parsed datasources, by URL.
    pub datasources: HashMap<String, Value>,
    pub changed: bool,
}

impl State {
    pub fn new(files: Rc<Files>, lookups: Arc<Lookups>, scope: Scope, gomplate: Gomplate) -> Self {
        let no_file = Source::new(None, "");
        Self {
            files,
            lookups,
            scope,
            gomplate: gomplate.into(),
            patterns: HashMap::new(),
            data: SharedData::default(),
            main: no_file.clone(),
            datasources: BTreeMap::new(),
            place: (no_file, 0),
        }
    }

    /// Moves on to another file, and forgets what the last one defined or changed.
    pub fn start(&mut self, main: &Rc<Source>) {
        if self.data.changed {
            self.data = SharedData::default();
        }
        self.datasources.clear();
        self.main = main.clone();
        self.place = (main.clone(), 0);
    }

    /// Where the running call stands.
    pub fn site(&self) -> CallSite {
        CallSite::new(&self.place.0, self.place.1, &self.main)
    }

    /// A value as text to parse: the file that it came from, if it is a whole one.
    pub fn source_of(&self, value: &Value) -> Rc<Source> {
        let origin = match value {
            Value::Str(text) => self.files.origin(text),
            _ => None,
        };
        origin.unwrap_or_else(|| Source::new(None, &value.text()))
    }

    /// `.` before gomplate's `context` is added.
    pub fn own_context(&self) -> Entries {
        let Scope {
            environment,
            account,
            region,
            vars,
        } = &self.scope;
        let variables = vars
            .keys()
            .map(|name| (name.as_str().into(), self.variable(name).into()));
        Entries::from([
            ("environment".into(), environment.as_str().into()),
            ("account".into(), account.as_str().into()),
            ("region".into(), region.as_str().into()),
            ("vars".into(), vars.into()),
            ("Env".into(), Value::map(variables.collect())),
        ])
    }

    /// One of `vars` as an environment variable would hold it: empty if it is not set.
    pub fn variable(&self, name: &str) -> String {
        match self.scope.vars.get(name) {
            None | Some(serde_json::Value::Null) => String::new(),
            Some(serde_json::Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
        }
    }
}
