//! The functions of Go templates: Go's own, gomplate's, and the lookups.

mod builtin;
mod coll;
mod conv;
mod encoding;
mod math;
mod path;
pub mod refused;
mod regexp;
mod row;
mod sources;
mod strings;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use self::row::{Body, Outcome, Row};
use super::state::Interpreter;
use super::value::Value;
use crate::catalog::Function;
use crate::lookup::Query;
use crate::render::error::{TemplateError, did_you_mean, fail};
use crate::workspace::gomplate::Gomplate;

const TABLES: [&[Row]; 9] = [
    builtin::TABLE,
    coll::TABLE,
    conv::TABLE,
    encoding::TABLE,
    math::TABLE,
    path::TABLE,
    regexp::TABLE,
    sources::TABLE,
    strings::TABLE,
];

/// One name of a function from the tables.
pub struct Supported {
    name: &'static str,
    usage: &'static str,
    arity: RangeInclusive<usize>,
    body: Body,
}

static SUPPORTED: LazyLock<BTreeMap<&str, Supported>> = LazyLock::new(|| {
    let functions = TABLES
        .into_iter()
        .flatten()
        .flat_map(|&(names, usage, body)| {
            let least = usage
                .split_whitespace()
                .filter(|word| !word.starts_with('['))
                .count();
            let most = if usage.contains("...") {
                usize::MAX
            } else {
                usage.split_whitespace().count()
            };
            names.split(' ').map(move |name| {
                (
                    name,
                    Supported {
                        name,
                        usage,
                        arity: least..=most,
                        body,
                    },
                )
            })
        });
    functions.collect()
});

/// Every function that a template can call.
pub fn names() -> impl Iterator<Item = &'static str> {
    SUPPORTED
        .keys()
        .copied()
        .chain(Function::all().map(Function::name))
}

/// Whether `word.Name` is one function's name, and not a key of what `word` gives.
pub fn is_namespace(word: &str) -> bool {
    let namespaces = "aws base64 coll conv crypto data env file filepath gcp math net path random \
                      regexp semver sockaddr strings test time tmpl uuid";
    namespaces.split(' ').any(|namespace| namespace == word)
}

/// What a function name in a template stands for.
pub enum Callee {
    Supported(&'static Supported),
    Lookup(Function),
    /// One that gomplate would parse. It fails only if it is reached.
    Refused(TemplateError),
}

impl Callee {
    /// Resolves a name while parsing. Fails only where gomplate's parser would.
    pub fn named(name: &str, gomplate: &Gomplate) -> Result<Self, TemplateError> {
        if let Some(function) = Function::named(name) {
            return Ok(Self::Lookup(function));
        }
        let nearest = || did_you_mean(name, names());
        if gomplate.plugins.contains(name) {
            let lookups: Vec<_> = Function::all().map(Function::name).collect();
            let help = format!(
                "replace it with a lookup: {}",
                crate::base::text::suggest(name, &lookups)
            );
            return Ok(Self::Refused(
                TemplateError::new(format!(
                    "`{name}` is a gomplate plugin, and plugins are never run"
                ))
                .help(help),
            ));
        }
        if let Some(function) = SUPPORTED.get(name) {
            return Ok(Self::Supported(function));
        }
        if let Some(error) = refused::refusal(name) {
            return Ok(Self::Refused(error));
        }
        let help = refused::from_helm(name)
            .or_else(nearest)
            .or_else(|| in_namespace(name));
        let error = TemplateError::new(format!("there is no function `{name}`")).help(
            help.unwrap_or_else(|| {
                format!(
                    "a key is read as `.{name}`, and a string needs quotes; docs/templates.md \
                     lists the functions"
                )
            }),
        );
        if name.contains('.') {
            Ok(Self::Refused(error))
        } else {
            Err(error)
        }
    }

    /// For `and` and `or`, the truth of the argument at which they stop.
    pub fn short_circuits_on(&self) -> Option<bool> {
        match self {
            Self::Supported(Supported { name: "and", .. }) => Some(false),
            Self::Supported(Supported { name: "or", .. }) => Some(true),
            _ => None,
        }
    }

    pub fn call(&self, run: &mut dyn Interpreter, arguments: &[Value]) -> Outcome {
        match self {
            Self::Supported(Supported {
                name,
                usage,
                arity,
                body,
            }) => {
                let usage = || {
                    format!(
                        "write `{}`; a piped value comes last",
                        format!("{name} {usage}").trim_end()
                    )
                };
                if !arity.contains(&arguments.len()) {
                    let given = crate::base::text::count(arguments.len(), "argument");
                    return Err(
                        TemplateError::new(format!("`{name}` cannot take {given}")).help(usage())
                    );
                }
                body(run, arguments).map_err(|error| error.or_help(usage))
            }
            Self::Lookup(function) => look_up(*function, run, arguments),
            Self::Refused(error) => Err(error.clone()),
        }
    }
}

/// A function of that name in any namespace, or else what the namespace has.
fn in_namespace(name: &str) -> Option<String> {
    let (namespace, member) = name.split_once('.').unwrap_or((name, name));
    let is_namesake = |known: &&str| {
        known
            .rsplit('.')
            .next()
            .is_some_and(|known| known.eq_ignore_ascii_case(member))
    };
    if let Some(namesake) = names().find(is_namesake) {
        return Some(format!("did you mean `{namesake}`?"));
    }
    let members: Vec<_> = names()
        .filter_map(|known| known.strip_prefix(namespace)?.strip_prefix('.'))
        .collect();
    (!members.is_empty()).then(|| format!("`{namespace}` has {}", members.join(", ")))
}

fn look_up(function: Function, run: &mut dyn Interpreter, arguments: &[Value]) -> Outcome {
    let mut words = Vec::with_capacity(arguments.len());
    for argument in arguments {
        if matches!(argument, Value::Nil | Value::List(_) | Value::Map(_)) {
            fail!(
                "an argument of `{}` is {}; give it strings, as in \"web\" or \"tag:KEY=VALUE\"",
                function.name(),
                argument.described()
            );
        }
        words.push(argument.text());
    }
    let query = Query::parse(function, &words).map_err(|error| TemplateError::with_fix(&error))?;
    let state = run.state();
    let mut values = state.lookups.answer(query, state.site())?;
    Ok(if function.plural {
        Value::list(values)
    } else {
        values.pop().map(Value::from).unwrap_or_default()
    })
}
