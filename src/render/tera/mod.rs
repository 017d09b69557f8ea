//! Tera templates.

mod explain;
mod sites;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::rc::Rc;
use std::sync::Arc;

use tera::{Context, Kwargs, State, Tera, TeraResult, Value};

use self::sites::{Annotated, SITE};
use super::fault::{Fault, Source};
use super::files::Files;
use super::lookups::{Lookups, Site};
use super::{Scope, Snippet, limits};
use crate::base::repo_path::RepoPath;
use crate::lookup::{Function, Query};

/// A template and all that it includes or extends, by the names that Tera knows them by.
type Loaded = BTreeMap<String, Annotated>;

pub struct Engine {
    files: Rc<Files>,
    lookups: Arc<Lookups>,
    /// Copied for each template, so that none sees another's components.
    blank: Tera,
    context: Context,
}

impl Engine {
    pub fn new(files: Rc<Files>, lookups: Arc<Lookups>, scope: &Scope) -> Self {
        let mut context = Context::new();
        context.insert("environment", &scope.environment);
        context.insert("account", &scope.account);
        context.insert("region", scope.region.as_str());
        context.insert("vars", &scope.vars);
        Self {
            files,
            lookups,
            blank: unescaping(),
            context,
        }
    }

    pub fn render(&self, template: &Rc<Source>) -> Result<String, Fault> {
        let name = template.path.as_ref().map_or("", RepoPath::as_str);
        let (loaded, sites) = self.load(name, template)?;
        let mut tera = self.blank.clone();
        for function in Function::all() {
            let (lookups, sites) = (self.lookups.clone(), sites.clone());
            tera.register_function(function.name(), move |arguments: Kwargs, _: &State| {
                look_up(function, &arguments, &lookups, &sites)
            });
        }
        run(tera, name, &loaded, &self.context)
    }

    fn load(&self, name: &str, template: &Rc<Source>) -> Result<(Loaded, Arc<[Site]>), Fault> {
        let (mut loaded, mut sites) = (Loaded::new(), Vec::new());
        let mut pending = vec![(name.to_owned(), template.clone())];
        while let Some((name, source)) = pending.pop() {
            if loaded.contains_key(&name) {
                continue;
            }
            let file = Annotated::new(source.clone(), |offset| {
                sites.push(Site::new(&source, offset, template));
                sites.len() - 1
            });
            for span in &file.imports {
                let name = source.slice(*span);
                let imported = self
                    .files
                    .read(name)
                    .map_err(|fault| fault.at(&source, *span))?;
                pending.push((name.to_owned(), imported));
            }
            loaded.insert(name, file);
        }
        Ok((loaded, sites.into()))
    }
}

pub fn snippet(snippet: &Snippet) -> Result<String, Fault> {
    const NAME: &str = "snippet";
    let source = Source::new(RepoPath::new(NAME).ok(), &snippet.source);
    let file = Annotated::new(source.clone(), |_| 0);
    if let Some(span) = file.imports.first() {
        return Err(Fault::new("a setting cannot read files")
            .help("write the text in place")
            .at(&source, *span));
    }
    let context =
        Context::from_serialize(&snippet.context).map_err(|error| Fault::new(error.to_string()))?;
    run(
        unescaping(),
        NAME,
        &[(NAME.to_owned(), file)].into(),
        &context,
    )
}

fn unescaping() -> Tera {
    let mut tera = Tera::new();
    tera.autoescape_on(Vec::<&str>::new());
    tera
}

fn run(mut tera: Tera, name: &str, loaded: &Loaded, context: &Context) -> Result<String, Fault> {
    let mut output = Output::default();
    let outcome = tera
        .add_raw_templates(loaded.iter().map(|(name, file)| (name, &file.text)))
        .and_then(|()| tera.render_to(name, context, &mut output));
    limits::check_output(output.0.len())?;
    outcome.map_err(|error| explain::explain(&error, loaded))?;
    String::from_utf8(output.0).map_err(|_| Fault::new("the output is not UTF-8 text"))
}

fn look_up(
    function: Function,
    arguments: &Kwargs,
    lookups: &Lookups,
    sites: &[Site],
) -> TeraResult<Value> {
    let scalar = |word: String, value: &Value| match value.is_string()
        || value.is_number()
        || value.is_bool()
    {
        true => Ok((word, value.to_string())),
        false => Err(tera::Error::message(format!(
            "`{word}` is {}; give it a string",
            value.name()
        ))),
    };
    let mut pairs = Vec::new();
    for (word, value) in arguments.iter() {
        match (word.as_str().unwrap_or_default(), value.as_map()) {
            (SITE, _) => {}
            ("tags", Some(tags)) => {
                for (key, value) in tags {
                    pairs.push(scalar(format!("tag:{key}"), value)?);
                }
            }
            ("tag" | "tags", _) => {
                return Err(tera::Error::message(
                    "tags are a map; write `tags={\"KEY\": \"VALUE\"}`",
                ));
            }
            (word, _) => pairs.push(scalar(word.to_owned(), value)?),
        }
    }
    // Of several mistakes, the same one is reported every time.
    pairs.sort();
    let pairs = pairs
        .iter()
        .map(|(word, value)| (word.as_str(), value.as_str()));
    let query = Query::from_pairs(function, pairs).map_err(tera::Error::message)?;
    let site = arguments
        .get::<usize>(SITE)?
        .and_then(|number| sites.get(number));
    let values = lookups
        .answer(query, site.cloned().unwrap_or_default())
        .map_err(tera::Error::message)?;
    let mut values = values.iter().map(|value| Value::normal_string(value));
    Ok(match function.plural {
        true => values.collect::<Vec<_>>().into(),
        false => values.next().unwrap_or_else(Value::none),
    })
}

/// Stops Tera once the output has passed its limit.
#[derive(Default)]
struct Output(Vec<u8>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() > limits::OUTPUT {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
