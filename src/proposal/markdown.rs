//! The text that goes to GitHub. Its templates put users' text through `code` or `block`, inside which GitHub
//! reads no markup, mention or closing keyword.

use std::sync::LazyLock;

use anyhow::anyhow;
use serde::Serialize;
use serde_json::{Value, json};
use tera::{Context, Kwargs, State, Tera};

use crate::base::text;

const TEMPLATES: [(&str, &str); 4] = [
    (
        "onboarding.md",
        include_str!("../../templates/github/onboarding.md"),
    ),
    (
        "pull_request.md",
        include_str!("../../templates/github/pull_request.md"),
    ),
    (
        "stand_back.md",
        include_str!("../../templates/github/stand_back.md"),
    ),
    (
        "status.md",
        include_str!("../../templates/github/status.md"),
    ),
];

const MAX_CODE_BYTES: usize = 300;
const MAX_LINE_BYTES: usize = 1500;

static TERA: LazyLock<Result<Tera, String>> = LazyLock::new(|| {
    let mut tera = Tera::new();
    tera.register_filter("code", |text: &str, _: Kwargs, _: &State| code(text));
    tera.register_filter("cell", |text: &str, _: Kwargs, _: &State| {
        code(text).replace('|', "\\|")
    });
    tera.register_filter("block", |lines: Vec<String>, _: Kwargs, _: &State| {
        block(&lines)
    });
    tera.add_raw_templates(TEMPLATES)
        .map_err(|error| error.to_string())?;
    Ok(tera)
});

/// Renders one of the templates in `templates/github/`.
pub fn render(template: &str, variables: &Value) -> anyhow::Result<String> {
    let tera = TERA.as_ref().map_err(|error| anyhow!("{error}"))?;
    let text = tera.render(template, &Context::from_serialize(variables)?)?;
    Ok(text.trim().to_owned())
}

/// Renders with ever shorter lists until the text fits. `variables` takes the most items that a list may have.
pub fn fitted(
    template: &str,
    max_bytes: usize,
    variables: impl Fn(usize) -> Value,
) -> anyhow::Result<String> {
    let mut most = 256;
    loop {
        let text = render(template, &variables(most))?;
        if text.len() <= max_bytes || most == 0 {
            return Ok(text::truncate(&text, max_bytes).into_owned());
        }
        most /= 2;
    }
}

/// A list for a template: its first `items`, how many `more` there are, and the `total`.
pub fn first<T: Serialize>(items: &[T], most: usize) -> Value {
    json!({
        "items": &items[..items.len().min(most)],
        "more": items.len().saturating_sub(most),
        "total": items.len(),
    })
}

/// Quotes any text as a code span of one line.
pub fn code(text: &str) -> String {
    let text = one_line(text, MAX_CODE_BYTES);
    let fence = fence(&text, 1);
    let pad = if text.is_empty() || text.contains('`') {
        " "
    } else {
        ""
    };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// Quotes any lines as a fenced code block.
pub fn block(lines: &[String]) -> String {
    let text = lines
        .iter()
        .map(|line| one_line(line, MAX_LINE_BYTES))
        .collect::<Vec<_>>()
        .join("\n");
    let fence = fence(&text, 3);
    format!("{fence}text\n{text}\n{fence}")
}

fn one_line(text: &str, max_bytes: usize) -> String {
    text::truncate(text, max_bytes).replace(char::is_control, " ")
}

/// Returns more backticks than the text has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_code() {
        assert_eq!(code("a` @team\n# fixes #1"), "`` a` @team # fixes #1 ``");
        assert_eq!(block(&["```\n@team".into()]), "````text\n``` @team\n````");
    }
}
