//! gomplate's `strings`.

use super::builtin::cut;
use super::row::{Outcome, Row, count, last};
use crate::render::error::{TemplateError, fail};
use crate::render::go::quote::{Charset, quote};
use crate::render::go::value::Value;
use crate::render::limits;

pub const TABLE: &[Row] = &[
    ("strings.Contains", "PART TEXT", |_, a| {
        Ok(a[1].text().contains(&*a[0].text()).into())
    }),
    ("strings.HasPrefix", "PREFIX TEXT", |_, a| {
        Ok(a[1].text().starts_with(&*a[0].text()).into())
    }),
    ("strings.HasSuffix", "SUFFIX TEXT", |_, a| {
        Ok(a[1].text().ends_with(&*a[0].text()).into())
    }),
    ("strings.Split", "SEPARATOR TEXT", |_, a| {
        split(&a[1], &a[0], -1)
    }),
    ("strings.SplitN", "SEPARATOR COUNT TEXT", |_, a| {
        split(&a[2], &a[0], a[1].int()?)
    }),
    ("strings.Trim", "CHARACTERS TEXT", |_, a| {
        Ok(a[1].text().trim_matches(&*set(&a[0])).into())
    }),
    // These aliases from gomplate 3 take the text first.
    ("contains", "TEXT PART", |_, a| {
        Ok(a[0].text().contains(&*a[1].text()).into())
    }),
    ("hasPrefix", "TEXT PREFIX", |_, a| {
        Ok(a[0].text().starts_with(&*a[1].text()).into())
    }),
    ("hasSuffix", "TEXT SUFFIX", |_, a| {
        Ok(a[0].text().ends_with(&*a[1].text()).into())
    }),
    ("split", "TEXT SEPARATOR", |_, a| split(&a[0], &a[1], -1)),
    ("splitN", "TEXT SEPARATOR COUNT", |_, a| {
        split(&a[0], &a[1], a[2].int()?)
    }),
    ("trim", "TEXT CHARACTERS", |_, a| {
        Ok(a[0].text().trim_matches(&*set(&a[1])).into())
    }),
    ("strings.TrimLeft", "CHARACTERS TEXT", |_, a| {
        Ok(a[1].text().trim_start_matches(&*set(&a[0])).into())
    }),
    ("strings.TrimRight", "CHARACTERS TEXT", |_, a| {
        Ok(a[1].text().trim_end_matches(&*set(&a[0])).into())
    }),
    ("strings.TrimSpace trimSpace", "TEXT", |_, a| {
        Ok(a[0].text().trim().into())
    }),
    ("strings.TrimPrefix", "PREFIX TEXT", |_, a| {
        Ok(a[1]
            .text()
            .strip_prefix(&*a[0].text())
            .unwrap_or(&a[1].text())
            .into())
    }),
    ("strings.TrimSuffix", "SUFFIX TEXT", |_, a| {
        Ok(a[1]
            .text()
            .strip_suffix(&*a[0].text())
            .unwrap_or(&a[1].text())
            .into())
    }),
    ("strings.ReplaceAll replaceAll", "OLD NEW TEXT", |_, a| {
        Ok(a[2].text().replace(&*a[0].text(), &a[1].text()).into())
    }),
    ("strings.ToUpper toUpper", "TEXT", |_, a| {
        Ok(a[0].text().to_uppercase().into())
    }),
    ("strings.ToLower toLower", "TEXT", |_, a| {
        Ok(a[0].text().to_lowercase().into())
    }),
    ("strings.Title title", "TEXT", |_, a| {
        Ok(title(&a[0].text()).into())
    }),
    ("strings.SnakeCase", "TEXT", |_, a| {
        Ok(words(&a[0].text()).join("_").into())
    }),
    ("strings.KebabCase", "TEXT", |_, a| {
        Ok(words(&a[0].text()).join("-").into())
    }),
    ("strings.CamelCase", "TEXT", |_, a| {
        Ok(camel_case(&a[0].text()).into())
    }),
    ("strings.Quote quote", "VALUE", |_, a| {
        Ok(quote(&a[0].text(), '"', Charset::Unicode).into())
    }),
    ("strings.Squote squote", "VALUE", |_, a| {
        Ok(format!("'{}'", a[0].text().replace('\'', "''")).into())
    }),
    ("strings.ShellQuote shellQuote", "VALUE-OR-LIST", |_, a| {
        let quoted = |word: &Value| format!("'{}'", word.text().replace('\'', r#"'"'"'"#));
        Ok(a[0]
            .items()
            .unwrap_or(a)
            .iter()
            .map(quoted)
            .collect::<Vec<_>>()
            .join(" ")
            .into())
    }),
    ("strings.Indent indent", "[WIDTH] [PADDING] TEXT", |_, a| {
        indent(a)
    }),
    ("strings.Repeat", "COUNT TEXT", |_, a| {
        Ok(repeat(&a[1].text(), count(&a[0])?)?.into())
    }),
    ("strings.RuneCount", "[TEXT...]", |_, a| {
        Ok(a.iter()
            .map(|text| text.text().chars().count())
            .sum::<usize>()
            .into())
    }),
    ("strings.SkipLines", "COUNT TEXT", |_, a| {
        Ok(a[1]
            .text()
            .split_inclusive('\n')
            .skip(count(&a[0])?)
            .collect::<String>()
            .into())
    }),
    ("strings.Trunc", "LENGTH TEXT", |_, a| {
        let text = a[1].text();
        cut(
            &text,
            0,
            usize::try_from(a[0].int()?).map_or(text.len(), |length| length.min(text.len())),
        )
    }),
];

fn set(characters: &Value) -> Vec<char> {
    characters.text().chars().collect()
}

fn repeat(text: &str, times: usize) -> Result<String, TemplateError> {
    limits::check_output(text.len().saturating_mul(times))?;
    Ok(text.repeat(times))
}

/// A negative count has no end. An empty separator splits into characters.
fn split(text: &Value, separator: &Value, most: i64) -> Outcome {
    let text = text.text();
    let separator = separator.text();
    let most = usize::try_from(most).unwrap_or(usize::MAX);
    if !separator.is_empty() {
        return Ok(Value::list(text.splitn(most, &*separator)));
    }
    let starts: Vec<_> = text
        .char_indices()
        .map(|(start, _)| start)
        .take(most)
        .chain([text.len()])
        .collect();
    Ok(Value::list(
        starts.windows(2).map(|pair| &text[pair[0]..pair[1]]),
    ))
}

fn indent(arguments: &[Value]) -> Outcome {
    let (text, options) = last(arguments);
    let padding = match options {
        [] => " ".to_owned(),
        [Value::Str(padding)] => padding.to_string(),
        [width] => repeat(" ", count(width)?)?,
        [width, padding, ..] => repeat(&padding.text(), count(width)?)?,
    };
    if padding.contains('\n') {
        fail!("the padding holds a line break");
    }
    let text = text.text();
    let lines = text
        .split_inclusive('\n')
        .flat_map(|line| [if line == "\n" { "" } else { &padding }, line]);
    Ok(lines.collect::<String>().into())
}

/// Raises the first letter of each word, and leaves the others.
fn title(text: &str) -> String {
    let mut out = String::new();
    let mut in_word = false;
    for c in text.chars() {
        if in_word {
            out.push(c)
        } else {
            out.extend(c.to_uppercase())
        }
        in_word = c.is_alphanumeric() || (in_word && "_'.:".contains(c));
    }
    out
}

/// Lower case but for the first character, as gomplate has it.
fn words(text: &str) -> Vec<String> {
    let text = text.trim();
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    let text = format!("{first}{}", rest.to_lowercase());
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

fn camel_case(text: &str) -> String {
    let text = text.trim();
    let titled = title(text);
    let chars = text.chars().take(1).chain(titled.chars().skip(1));
    chars.filter(|c| c.is_alphanumeric()).collect()
}
