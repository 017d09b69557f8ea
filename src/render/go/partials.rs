//! The named templates that gomplate's configuration offers to every file.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::datasource;
use super::parse::{Definitions, parse};
use crate::render::error::{Source, TemplateError};
use crate::render::files::Files;
use crate::workspace::gomplate::{Gomplate, Location};

/// The `templates` of gomplate's configuration.
#[derive(Default)]
pub struct Partials {
    pub definitions: Definitions,
    /// The partials that cannot be read or parsed. Only a template that needs one fails with it.
    pub broken: BTreeMap<String, TemplateError>,
}

impl Partials {
    /// Reads and parses every partial.
    pub fn load(gomplate: &Gomplate, files: &Files) -> Self {
        let mut partials = Self::default();
        let mut add = |name: String, source: Result<Rc<Source>, TemplateError>| match source
            .and_then(|source| parse(&source, gomplate))
        {
            Ok((template, definitions)) => {
                partials.definitions.insert(name.into(), template);
                partials.definitions.extend(definitions);
            }
            Err(error) => drop(partials.broken.insert(name, error)),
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
