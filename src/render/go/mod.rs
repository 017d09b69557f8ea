//! Go's `text/template`, with gomplate's functions, datasources and partials.

mod data;
mod datasource;
mod functions;
mod lex;
mod number;
mod parse;
mod printf;
mod quote;
mod run;
#[cfg(test)]
mod tests;
mod to_yaml;
mod tree;
mod value;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use regex::Regex;

use self::parse::{Definitions, parse};
use self::run::Run;
use self::value::{Entries, Value};
use super::fault::{Fault, Source};
use super::files::Files;
use super::gomplate::Location;
use super::lookups::Lookups;
use super::{Gomplate, Scope};
use crate::base::repo_path::RepoPath;

/// What the Go templates of a batch share.
pub struct Engine {
    files: Rc<Files>,
    lookups: Arc<Lookups>,
    scope: Scope,
    gomplate: Rc<Gomplate>,
    partials: Option<Partials>,
    patterns: HashMap<String, Rc<Regex>>,
    data: SharedData,
}

/// Values that are built once, and thrown away after a template that changed a map in place.
#[derive(Default)]
struct SharedData {
    context: Option<Value>,
    /// By URL.
    datasources: HashMap<String, Value>,
    changed: bool,
}

/// The `templates` of gomplate's configuration.
#[derive(Default)]
struct Partials {
    definitions: Definitions,
    /// Only a template that needs one of these fails with it.
    broken: BTreeMap<String, Fault>,
}

impl Engine {
    pub fn new(files: Rc<Files>, lookups: Arc<Lookups>, scope: Scope, gomplate: Gomplate) -> Self {
        let (partials, patterns, data) = Default::default();
        Self {
            files,
            lookups,
            scope,
            gomplate: gomplate.into(),
            partials,
            patterns,
            data,
        }
    }

    pub fn render(&mut self, source: &Rc<Source>) -> Result<String, Fault> {
        if self.data.changed {
            self.data = SharedData::default();
        }
        let mut run = Run::new(self, source.clone());
        let template = run.load(source.path.as_ref().map(RepoPath::as_str), source)?;
        let context = run.context()?;
        run.capture(&template, context)
    }

    /// `.` before gomplate's `context` is added.
    fn own_context(&self) -> Entries {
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
    fn variable(&self, name: &str) -> String {
        match self.scope.vars.get(name) {
            None | Some(serde_json::Value::Null) => String::new(),
            Some(serde_json::Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
        }
    }

    fn partials(&mut self) -> &Partials {
        self.partials
            .get_or_insert_with(|| Partials::load(&self.gomplate, &self.files))
    }
}

impl Partials {
    fn load(gomplate: &Gomplate, files: &Files) -> Self {
        let mut partials = Self::default();
        let mut add = |name: String, source: Result<Rc<Source>, Fault>| match source
            .and_then(|source| parse(&source, gomplate))
        {
            Ok((template, definitions)) => {
                partials.definitions.insert(name.into(), template);
                partials.definitions.extend(definitions);
            }
            Err(fault) => drop(partials.broken.insert(name, fault)),
        };
        for (alias, url) in &gomplate.templates {
            match Location::of(url) {
                Location::File(folder) if files.is_folder(folder) => {
                    for name in files.below(folder) {
                        add(
                            format!("{}/{name}", alias.trim_end_matches('/')),
                            files.read(&format!("{folder}/{name}")),
                        );
                    }
                }
                Location::File(path) => add(alias.clone(), files.read(path)),
                _ => add(alias.clone(), Err(datasource::out_of_reach(url))),
            }
        }
        partials
    }
}
