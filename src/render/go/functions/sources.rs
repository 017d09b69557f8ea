//! gomplate's `env`, `file`, `tmpl` and datasource functions: all that reads beyond its arguments.

use std::collections::BTreeSet;

use super::{Outcome, Row, path};
use crate::base::repo_path::RepoPath;
use crate::render::fault::{Fault, Source};
use crate::render::go::run::Run;
use crate::render::go::value::Value;

pub const TABLE: &[Row] = &[
    ("env.Getenv getenv", "NAME [FALLBACK]", |run, a| {
        match (run.engine.variable(&a[0].text()), a.get(1)) {
            (value, Some(fallback)) if value.is_empty() => Ok(fallback.text().into()),
            (value, _) => Ok(value.into()),
        }
    }),
    ("env.ExpandEnv", "TEXT", |run, a| {
        Ok(expand(run, &a[0].text()).into())
    }),
    ("datasource ds", "ALIAS [PATH]", |run, a| {
        run.parsed(&run.url(a)?)
    }),
    ("include", "ALIAS [PATH]", |run, a| {
        Ok(run.raw(&run.url(a)?)?.text.clone().into())
    }),
    ("defineDatasource", "ALIAS URL", |run, a| {
        run.datasources
            .entry(a[0].text().into())
            .or_insert_with(|| a[1].text().into());
        Ok("".into())
    }),
    ("datasourceExists", "ALIAS", |run, a| {
        Ok(run.defined_url(&a[0].text()).is_some().into())
    }),
    ("datasourceReachable", "ALIAS [PATH]", |run, a| {
        Ok(run.url(a).and_then(|url| run.parsed(&url)).is_ok().into())
    }),
    ("listDatasources", "", |run, _| {
        Ok(Value::list(run.aliases().collect::<BTreeSet<_>>()))
    }),
    ("file.Read", "PATH", |run, a| {
        Ok(run.engine.files.read(&file(a))?.text.clone().into())
    }),
    ("file.Exists", "PATH", |run, a| {
        Ok((run.engine.files.is_file(&file(a)) || run.engine.files.is_folder(&file(a))).into())
    }),
    ("file.IsDir", "PATH", |run, a| {
        Ok(run.engine.files.is_folder(&file(a)).into())
    }),
    ("file.ReadDir", "PATH", |run, a| {
        Ok(Value::list(run.engine.files.list(&file(a))?))
    }),
    ("tmpl.Exec", "NAME [CONTEXT]", |run, a| {
        let (template, context) = (run.find(&a[0].text())?, context(run, a.get(1))?);
        Ok(run.capture(&template, context)?.into())
    }),
    ("tmpl.Inline tpl", "[NAME] TEXT [CONTEXT]", inline),
    ("tmpl.Path", "", |run, _| Ok(own_path(run).into())),
    ("tmpl.PathDir", "", |run, _| {
        Ok(path::clean(path::split(own_path(run))[0]).into())
    }),
];

impl Run<'_> {
    /// A value as text to parse: the file that it came from, if it is a whole one.
    pub fn source_of(&self, value: &Value) -> std::rc::Rc<Source> {
        let origin = match value {
            Value::Str(text) => self.engine.files.origin(text),
            _ => None,
        };
        origin.unwrap_or_else(|| Source::new(None, &value.text()))
    }
}

fn file(arguments: &[Value]) -> String {
    path::clean(&arguments[0].text())
}

fn own_path<'a>(run: &'a Run) -> &'a str {
    run.main.path.as_ref().map_or("", RepoPath::as_str)
}

fn context(run: &mut Run, given: Option<&Value>) -> Result<Value, Fault> {
    given.cloned().map_or_else(|| run.context(), Ok)
}

fn inline(run: &mut Run, arguments: &[Value]) -> Outcome {
    let (name, rest) = match arguments {
        [name, Value::Str(_)] | [name, _, _] => (Some(name.text()), &arguments[1..]),
        _ => (None, arguments),
    };
    let template = run.load(name.as_deref(), &run.source_of(&rest[0]))?;
    let context = context(run, rest.get(1))?;
    Ok(run.capture(&template, context)?.into())
}

/// Replaces `$NAME` and `${NAME}`.
fn expand(run: &Run, mut text: &str) -> String {
    let mut out = String::new();
    while let Some((plain, after)) = text.split_once('$') {
        let bare = after.split_at(
            after
                .find(|c: char| c != '_' && !c.is_ascii_alphanumeric())
                .unwrap_or(after.len()),
        );
        let (name, rest) = after
            .strip_prefix('{')
            .and_then(|braced| braced.split_once('}'))
            .unwrap_or(bare);
        out.extend([
            plain,
            &if rest == after {
                "$".to_owned()
            } else {
                run.engine.variable(name)
            },
        ]);
        text = rest;
    }
    out + text
}
