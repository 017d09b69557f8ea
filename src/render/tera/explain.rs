//! Turns Tera's errors into ours: with a place in the file as written, and a fix.

use tera::ErrorKind;

use super::annotate::Loaded;
use crate::base::text;
use crate::catalog::Function;
use crate::render::error::{TemplateError, did_you_mean};

const FILTERS: &str = "abs capitalize default escape escape_html escape_xml first float get group_by indent \
    int join keys last length lower newlines_to_br nth pairs pluralize replace reverse round safe sort split \
    str title trim trim_end trim_start truncate unique upper values wordcount";

pub fn explain(error: &tera::Error, loaded: &Loaded) -> TemplateError {
    let report = error.to_string();
    let (message, place) = match error.kind() {
        ErrorKind::SyntaxError(report) | ErrorKind::RenderingError(report) => {
            let span = report.span();
            (
                report.message(),
                Some((report.filename(), span.start_line, span.start_col)),
            )
        }
        // Unknown names come only as finished reports.
        _ => match report
            .strip_prefix("error: ")
            .and_then(|report| report.split_once('\n'))
        {
            Some((message, rest)) => (message, place(rest)),
            None => (report.as_str(), None),
        },
    };
    let error = with_fix(message);
    match place.and_then(|(name, line, column)| Some((loaded.get(name)?, line, column))) {
        Some((file, line, column)) => error.at(&file.source, file.original(line, column)),
        None => error,
    }
}

/// Reads ` --> file:line:column`.
fn place(report: &str) -> Option<(&str, usize, usize)> {
    let (rest, column) = report
        .lines()
        .next()?
        .trim_start()
        .strip_prefix("--> ")?
        .rsplit_once(':')?;
    let (name, line) = rest.rsplit_once(':')?;
    Some((
        name,
        line.parse().ok()?,
        column.parse::<usize>().ok()?.checked_sub(1)?,
    ))
}

fn with_fix(message: &str) -> TemplateError {
    let name = message.split('`').nth(1).unwrap_or_default();
    if let Some((cause, available)) = message.split_once(". Available ") {
        let known: Vec<_> = available
            .split_once(": ")
            .map_or("", |(_, list)| list)
            .split(", ")
            .collect();
        TemplateError::new(cause).help(text::suggest(name, &known))
    } else if message.starts_with("Unknown function") {
        let known: Vec<_> = Function::all()
            .map(Function::name)
            .chain(["range", "throw"])
            .collect();
        TemplateError::new(message).help(match name {
            "get_env" => {
                "templates cannot read the environment; set it in `vars` and write `vars.NAME`"
                    .to_owned()
            }
            "now" | "get_random" => {
                "its value would differ on every run, and each would open a pull request".to_owned()
            }
            _ if Function::named(name).is_some() => {
                "lookups work in templates, not in settings".to_owned()
            }
            _ => text::suggest(name, &known),
        })
    } else if message.starts_with("Unknown filter") {
        let help = did_you_mean(name, FILTERS.split(' '));
        TemplateError::new(message)
            .help(help.unwrap_or_else(|| format!("Tera has {}", FILTERS.replace(' ', ", "))))
    } else if message.contains("string") && message.contains("expected") {
        TemplateError::new(message)
            .help("Tera's functions take named arguments, as in `targetGroup(name=\"web\")`")
    } else {
        TemplateError::with_fix(message)
    }
}
