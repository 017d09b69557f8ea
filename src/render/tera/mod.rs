//! Tera templates.

mod annotate;
mod explain;

use std::io::{self, Write};
use std::rc::Rc;
use std::sync::Arc;

use tera::{Context, Kwargs, State, Tera, TeraResult, Value};

use self::annotate::{Annotated, Loaded, SITE};
use super::error::{Source, TemplateError};
use super::files::Files;
use super::job::{Scope, Snippet};
use super::limits;
use super::lookups::{CallSite, Lookups};
use crate::base::repo_path::RepoPath;
use crate::catalog::Function;
use crate::lookup::Query;

/// Renders the Tera templates of a batch.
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

    pub fn render(&self, template: &Rc<Source>) -> Result<String, TemplateError> {
        let name = template.path.as_ref().map_or("", RepoPath::as_str);
        let (loaded, sites) = self.load(name, template)?;
        let mut tera = self.blank.clone();
        for function in Function::all() {
            let lookups = self.lookups.clone();
            let sites = sites.clone();
            tera.register_function(function.name(), move |arguments: Kwargs, _: &State| {
                look_up(function, &arguments, &lookups, &sites)
            });
        }
        run(tera, name, &loaded, &self.context)
    }

    /// Reads a template and all that it imports, and numbers the lookups in them.
    fn load(
        &self,
        name: &str,
        template: &Rc<Source>,
    ) -> Result<(Loaded, Arc<[CallSite]>), TemplateError> {
        let mut loaded = Loaded::new();
        let mut sites = Vec::new();
        let mut pending = vec![(name.to_owned(), template.clone())];
        while let Some((name, source)) = pending.pop() {
            if loaded.contains_key(&name) {
                continue;
            }
            let file = Annotated::new(source.clone(), |offset| {
                sites.push(CallSite::new(&source, offset, template));
                sites.len() - 1
            });
            for span in &file.imports {
                let name = source.slice(*span);
                let imported = self
                    .files
                    .read(name)
                    .map_err(|error| error.at(&source, *span))?;
                pending.push((name.to_owned(), imported));
            }
            loaded.insert(name, file);
        }
        Ok((loaded, sites.into()))
    }
}

/// Renders a template that stands in a setting.
pub fn snippet(snippet: &Snippet) -> Result<String, TemplateError> {
    const NAME: &str = "snippet";
    let source = Source::new(RepoPath::new(NAME).ok(), &snippet.source);
    let file = Annotated::new(source.clone(), |_| 0);
    if let Some(span) = file.imports.first() {
        return Err(TemplateError::new("a setting cannot read files")
            .help("write the text in place")
            .at(&source, *span));
    }
    let context = Context::from_serialize(&snippet.context)
        .map_err(|error| TemplateError::new(error.to_string()))?;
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

fn run(
    mut tera: Tera,
    name: &str,
    loaded: &Loaded,
    context: &Context,
) -> Result<String, TemplateError> {
    let mut output = Output::default();
    let outcome = tera
        .add_raw_templates(loaded.iter().map(|(name, file)| (name, &file.text)))
        .and_then(|()| tera.render_to(name, context, &mut output));
    limits::check_output(output.0.len())?;
    outcome.map_err(|error| explain::explain(&error, loaded))?;
    String::from_utf8(output.0).map_err(|_| TemplateError::new("the output is not UTF-8 text"))
}

/// Answers a call of a lookup function, whose arguments are named.
fn look_up(
    function: Function,
    arguments: &Kwargs,
    lookups: &Lookups,
    sites: &[CallSite],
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
