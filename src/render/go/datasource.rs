//! gomplate's datasources: files among the inputs, `vars`, and merges of those.

use std::rc::Rc;

use super::data::Format;
use super::merge::merge;
use super::state::State;
use super::value::Value;
use crate::render::error::{Source, TemplateError, did_you_mean, fail};
use crate::workspace::gomplate::Location;

impl State {
    /// What `.` is at the start of a file.
    pub fn context(&mut self) -> Result<Value, TemplateError> {
        if let Some(context) = &self.data.context {
            return Ok(context.clone());
        }
        let gomplate = self.gomplate.clone();
        let context = if let Some(url) = gomplate.context.get(".") {
            self.parsed(url)?
        } else {
            let mut entries = self.own_context();
            for (alias, url) in &gomplate.context {
                entries.insert(alias.as_str().into(), self.parsed(url)?);
            }
            Value::map(entries)
        };
        Ok(self.data.context.insert(context).clone())
    }

    pub fn defined_url(&self, alias: &str) -> Option<&str> {
        self.gomplate
            .datasource(alias)
            .or(self.datasources.get(alias).map(String::as_str))
    }

    pub fn aliases(&self) -> impl Iterator<Item = &str> {
        let gomplate = &self.gomplate;
        let sources = [&gomplate.datasources, &gomplate.context, &self.datasources];
        sources
            .into_iter()
            .flat_map(|aliases| aliases.keys())
            .map(String::as_str)
    }

    /// The URL that the arguments `ALIAS [PATH]` mean.
    pub fn url(&self, arguments: &[Value]) -> Result<String, TemplateError> {
        let alias = arguments[0].text();
        let Some(url) = self
            .defined_url(&alias)
            .or(alias.contains(':').then_some(&alias))
        else {
            let help = did_you_mean(&alias, self.aliases()).unwrap_or_else(|| {
                "list it under `datasources` in .gomplate.yaml, or call `defineDatasource`"
                    .to_owned()
            });
            return Err(TemplateError::new(format!("there is no datasource `{alias}`")).help(help));
        };
        let (path, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        Ok(match arguments.get(1) {
            Some(below) => format!("{path}/{}{query}", below.text()),
            None => url.to_owned(),
        })
    }

    pub fn raw(&self, url: &str) -> Result<Rc<Source>, TemplateError> {
        match Location::of(url) {
            Location::File(path) => self.files.read(path),
            Location::Variable(name) => Ok(Source::new(None, &self.variable(name))),
            Location::Merge(_) => fail!("`{url}` has no text of its own; read it with `ds`"),
            Location::Elsewhere => Err(out_of_reach(url)),
        }
    }

    pub fn parsed(&mut self, url: &str) -> Result<Value, TemplateError> {
        match Location::of(url) {
            Location::Merge(parts) => {
                // Aliases can differ from template to template, so only the parts are kept.
                let urls: Vec<_> = parts
                    .split('|')
                    .map(|part| self.defined_url(part).unwrap_or(part).to_owned())
                    .collect();
                merge(
                    &urls
                        .iter()
                        .map(|url| self.parsed_once(url))
                        .collect::<Result<Vec<_>, _>>()?,
                )
            }
            _ => self.parsed_once(url),
        }
    }

    fn parsed_once(&mut self, url: &str) -> Result<Value, TemplateError> {
        if let Some(value) = self.data.datasources.get(url) {
            return Ok(value.clone());
        }
        let value = match Location::of(url) {
            Location::File(path) if self.files.is_folder(path) => {
                Value::list(self.files.list(path)?)
            }
            Location::Merge(_) => {
                fail!("`{url}` is merged into another merge; list its parts there")
            }
            _ => Format::of(url)?.parse(&*self.raw(url)?)?,
        };
        self.data.datasources.insert(url.to_owned(), value.clone());
        Ok(value)
    }
}

/// Names only the scheme, since the rest of a URL may hold a password.
pub fn out_of_reach(url: &str) -> TemplateError {
    let scheme = url.split(':').next().unwrap_or_default();
    let help = match scheme {
        "aws+smp" => "use the lookup `parameter`",
        _ => "commit the data to the repository, or put it in `vars`",
    };
    TemplateError::new(format!(
        "a `{scheme}:` source cannot be read: templates read only the repository's files"
    ))
    .help(help)
}
