//! Quotes a value so that its file reads it back as the same text.

use super::error::MarkerError;
use crate::base::yaml;

/// What starts a marker, and what only looks as if it did.
const COMMENT_SIGNS: [char; 2] = ['#', '＃'];

/// How a value is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quoting {
    /// A YAML key or dash with nothing after it.
    Absent,
    Plain(Context),
    Single,
    Double,
    /// A YAML block scalar or a heredoc.
    Block,
    Hcl,
    /// A number, a boolean or null.
    HclBare,
    /// In a format whose escapes are not known.
    Unknown,
    /// An id inside a longer value, with the quote that stands on both sides of it, if any.
    Token(&'static str),
}

/// Whether a YAML value stands inside brackets or braces, where a comma would end it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Context {
    Block,
    Flow,
}

impl Quoting {
    /// Writes a value in this style where the style can hold it, and else in double quotes.
    pub fn quote(self, value: &str) -> Result<String, MarkerError> {
        let harmless = |c: char| c.is_ascii_alphanumeric() || "_-./:,@+=".contains(c);
        let one_line = !value.contains(needs_escape);
        Ok(match self {
            Self::Absent => format!(" {}", Self::Plain(Context::Block).quote(value)?),
            Self::Plain(context) if one_line && is_plain(value, context) => value.to_owned(),
            Self::Single if one_line && !holds_marker(value) => {
                format!("'{}'", value.replace('\'', "''"))
            }
            Self::Plain(_) | Self::Single | Self::Double => escape(value),
            Self::HclBare if is_number(value) || matches!(value, "true" | "false") => {
                value.to_owned()
            }
            Self::Hcl | Self::HclBare => escape(value).replace("${", "$${").replace("%{", "%%{"),
            Self::Token(quote) => format!("{quote}{value}{quote}"),
            Self::Block | Self::Unknown if !value.is_empty() && value.chars().all(harmless) => {
                value.to_owned()
            }
            Self::Block | Self::Unknown => {
                return Err(MarkerError::new(
                    "the answer needs quoting, which is not possible here",
                    "mark a quoted value in a YAML or tfvars file, or use a template",
                ));
            }
        })
    }

    /// How many bytes of a value's range are its own quote, on each side.
    pub fn quote_length(self) -> usize {
        usize::from(matches!(self, Self::Single | Self::Double | Self::Hcl))
    }
}

/// Whether a value holds text that would be taken for a misplaced marker, unless its `#` is escaped.
fn holds_marker(value: &str) -> bool {
    value.contains(COMMENT_SIGNS) && value.to_lowercase().contains("arnsync")
}

fn needs_escape(c: char) -> bool {
    c.is_control()
        || matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

/// Whether this is a number that no reader takes for octal, and that fits any reader's integers.
fn is_number(value: &str) -> bool {
    value
        .parse::<u32>()
        .is_ok_and(|number| number.to_string() == value)
}

/// Whether YAML can hold this value without quotes. Whole numbers, `true` and `false` stay bare, as a port
/// must; `1.10`, `True` and `no` do not. In doubt it says no.
fn is_plain(value: &str, context: Context) -> bool {
    value.starts_with(|c: char| c.is_alphanumeric() || c == '/')
        && value.chars().all(|c| {
            c.is_alphanumeric() || "_-./:@+=".contains(c) || c == ',' && context == Context::Block
        })
        && !value.ends_with(':')
        && (yaml::is_always_text(value) || is_number(value) || matches!(value, "true" | "false"))
}

/// The value in double quotes, with the escapes that YAML and HCL share.
fn escape(value: &str) -> String {
    let hide_comment_sign = holds_marker(value);
    let mut text = String::from('"');
    for c in value.chars() {
        match c {
            '"' | '\\' => text.extend(['\\', c]),
            '\n' => text += "\\n",
            _ if needs_escape(c) || COMMENT_SIGNS.contains(&c) && hide_comment_sign => {
                text += &format!("\\u{:04x}", u32::from(c))
            }
            _ => text.push(c),
        }
    }
    text + "\""
}

/// The text between an HCL string's quotes. With an escape that JSON lacks, it is taken as written.
pub(super) fn unescape_hcl(inner: &str) -> String {
    let text = serde_json::from_str(&format!("\"{inner}\"")).unwrap_or_else(|_| inner.to_owned());
    text.replace("$${", "${").replace("%%{", "%{")
}

/// The length of the double-quoted string at the start, quotes included.
pub(super) fn quoted_length(text: &str) -> Option<usize> {
    let mut escaped = false;
    let closes = |byte: u8| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    };
    text.bytes().skip(1).position(closes).map(|at| at + 2)
}

/// Whether a value only holds a place: nothing, null, `TODO`, `vpc-xxxx`, `TARGET_GROUP_ARN`, `<vpc id>`.
pub(super) fn is_placeholder(value: &str) -> bool {
    const WORDS: [&str; 16] = [
        "changeme",
        "change",
        "dummy",
        "fixme",
        "id",
        "arn",
        "none",
        "null",
        "pending",
        "placeholder",
        "replace",
        "replaceme",
        "tbd",
        "todo",
        "unknown",
        "unset",
    ];
    let value = value.trim();
    let is_telltale = |word: &str| {
        let word = word.to_ascii_lowercase();
        WORDS.contains(&word.as_str()) || word.len() >= 3 && word.bytes().all(|byte| byte == b'x')
    };
    let bare = value
        .chars()
        .all(|c| c.is_ascii_alphabetic() || "_-".contains(c));
    let angled = value
        .strip_prefix('<')
        .and_then(|rest| rest.strip_suffix('>'));
    matches!(value, "" | "~" | "?" | "..." | "…")
        || angled.is_some_and(|inner| !inner.contains(['<', '>']))
        || bare && value.split(['_', '-']).any(is_telltale)
}
