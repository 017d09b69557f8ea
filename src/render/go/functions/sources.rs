//! gomplate's `env`, `file`, `tmpl` and datasource functions: all that reads beyond its arguments.

use std::collections::BTreeSet;

use super::path;
use super::row::{Outcome, Row};
use crate::base::repo_path::RepoPath;
use crate::render::error::TemplateError;
use crate::render::go::state::{Interpreter, State};
use crate::render::go::value::Value;

pub const TABLE: &[Row] = &[
    ("env.Getenv getenv", "NAME [FALLBACK]", |run, a| {
        match (run.state().variable(&a[0].text()), a.get(1)) {
            (value, Some(fallback)) if value.is_empty() => Ok(fallback.text().into()),
            (value, _) => Ok(value.into()),
        }
    }),
    ("env.ExpandEnv", "TEXT", |run, a| {
        Ok(expand(run.state(), &a[0].text()).into())
    }),
    ("datasource ds", "ALIAS [PATH]", |run, a| {
        let url = run.state().url(a)?;
        run.state().parsed(&url)
    }),
    ("include", "ALIAS [PATH]", |run, a| {
        let url = run.state().url(a)?;
        Ok(run.state().raw(&url)?.text.clone().into())
    }),
    ("defineDatasource", "ALIAS URL", |run, a| {
        run.state()
            .datasources
            .entry(a[0].text().into())
            .or_insert_with(|| a[1].text().into());
        Ok("".into())
    }),
    ("datasourceExists", "ALIAS", |run, a| {
        Ok(run.state().defined_url(&a[0].text()).is_some().into())
    }),
    ("datasourceReachable", "ALIAS [PATH]", |run, a| {
        Ok(run
            .state()
            .url(a)
            .and_then(|url| run.state().parsed(&url))
            .is_ok()
            .into())
    }),
    ("listDatasources", "", |run, _| {
        Ok(Value::list(run.state().aliases().collect::<BTreeSet<_>>()))
    }),
    ("file.Read", "PATH", |run, a| {
        Ok(run.state().files.read(&file(a))?.text.clone().into())
    }),
    ("file.Exists", "PATH", |run, a| {
        Ok((run.state().files.is_file(&file(a)) || run.state().files.is_folder(&file(a))).into())
    }),
    ("file.IsDir", "PATH", |run, a| {
        Ok(run.state().files.is_folder(&file(a)).into())
    }),
    ("file.ReadDir", "PATH", |run, a| {
        Ok(Value::list(run.state().files.list(&file(a))?))
    }),
    ("tmpl.Exec", "NAME [CONTEXT]", |run, a| {
        let context = context(run.state(), a.get(1))?;
        Ok(run.run_named(&a[0].text(), context)?.into())
    }),
    ("tmpl.Inline tpl", "[NAME] TEXT [CONTEXT]", inline),
    ("tmpl.Path", "", |run, _| Ok(own_path(run.state()).into())),
    ("tmpl.PathDir", "", |run, _| {
        Ok(path::clean(path::split(own_path(run.state()))[0]).into())
    }),
];

fn file(arguments: &[Value]) -> String {
    path::clean(&arguments[0].text())
}

fn own_path(state: &State) -> &str {
    state.main.path.as_ref().map_or("", RepoPath::as_str)
}

fn context(state: &mut State, given: Option<&Value>) -> Result<Value, TemplateError> {
    given.cloned().map_or_else(|| state.context(), Ok)
}

fn inline(run: &mut dyn Interpreter, arguments: &[Value]) -> Outcome {
    let (name, rest) = match arguments {
        [name, Value::Str(_)] | [name, _, _] => (Some(name.text()), &arguments[1..]),
        _ => (None, arguments),
    };
    let text = run.state().source_of(&rest[0]);
    let context = context(run.state(), rest.get(1))?;
    Ok(run.run_text(name.as_deref(), &text, context)?.into())
}

/// Replaces `$NAME` and `${NAME}`.
fn expand(state: &State, mut text: &str) -> String {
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
                state.variable(name)
            },
        ]);
        text = rest;
    }
    out + text
}
