//! Go's string literals, and the escapers that its templates have built in.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

const ESCAPES: [(char, char); 8] = [
    ('a', '\x07'),
    ('b', '\x08'),
    ('f', '\x0c'),
    ('n', '\n'),
    ('r', '\r'),
    ('t', '\t'),
    ('v', '\x0b'),
    ('\\', '\\'),
];

/// Go's `unicode.IsPrint`.
pub fn is_printable(c: char) -> bool {
    static PRINTABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\pL\pM\pN\pP\pS]").expect("the pattern is valid"));
    match c.is_ascii() {
        true => !c.is_ascii_control(),
        false => PRINTABLE.is_match(c.encode_utf8(&mut [0; 4])),
    }
}

/// The characters that a literal may hold without an escape.
#[derive(Clone, Copy, PartialEq)]
pub enum Charset {
    Ascii,
    Unicode,
}

/// Writes `text` as a Go literal between two `mark`s.
pub fn quote(text: &str, mark: char, charset: Charset) -> String {
    let mut out = String::from(mark);
    for c in text.chars() {
        let code = u32::from(c);
        let _ = match ESCAPES.iter().find(|(_, meant)| *meant == c) {
            Some((letter, _)) => write!(out, "\\{letter}"),
            None if c == mark => write!(out, "\\{c}"),
            None if is_printable(c) && (c.is_ascii() || charset == Charset::Unicode) => {
                out.write_char(c)
            }
            None if c.is_ascii() => write!(out, "\\x{code:02x}"),
            None if code <= 0xffff => write!(out, "\\u{code:04x}"),
            None => write!(out, "\\U{code:08x}"),
        };
    }
    out.push(mark);
    out
}

/// Reads what stands between the two `mark`s of a Go literal.
pub fn unquote(body: &str, mark: char) -> Option<String> {
    let mut bytes = Vec::with_capacity(body.len());
    let mut rest = body;
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend_from_slice(plain.as_bytes());
        let letter = escape.chars().next()?;
        let code = |from: usize, to: usize, radix: u32| {
            let digits = escape
                .get(from..to)
                .filter(|digits| !digits.starts_with('+'))?;
            Some((u32::from_str_radix(digits, radix).ok()?, to))
        };
        let (code, length) = match letter {
            'x' => code(1, 3, 16)?,
            '0'..='3' => code(0, 3, 8)?,
            'u' => code(1, 5, 16)?,
            'U' => code(1, 9, 16)?,
            _ if letter == mark => (mark.into(), 1),
            _ => (
                ESCAPES.iter().find(|(name, _)| *name == letter)?.1.into(),
                1,
            ),
        };
        if mark == '"' && !matches!(letter, 'u' | 'U') {
            bytes.push(u8::try_from(code).ok()?);
        } else {
            bytes.extend_from_slice(char::from_u32(code)?.encode_utf8(&mut [0; 4]).as_bytes());
        }
        rest = escape.get(length..)?;
    }
    bytes.extend_from_slice(rest.as_bytes());
    String::from_utf8(bytes).ok()
}

pub fn html(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        match c {
            '\0' => out.push(char::REPLACEMENT_CHARACTER),
            '"' => out.push_str("&#34;"),
            '\'' => out.push_str("&#39;"),
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            _ => out.push(c),
        }
    }
    out
}

pub fn js(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        let is_plain = !"<>&=".contains(c) && (is_printable(c) || c == '\x7f');
        let _ = match c {
            '\\' | '\'' | '"' => write!(out, "\\{c}"),
            _ if is_plain => out.write_char(c),
            _ => write!(out, "\\u{:04X}", u32::from(c)),
        };
    }
    out
}

pub fn url_query(text: &str) -> String {
    let mut out = String::new();
    for byte in text.bytes() {
        let _ = match byte {
            b' ' => out.write_char('+'),
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => {
                out.write_char(byte.into())
            }
            _ => write!(out, "%{byte:02X}"),
        };
    }
    out
}
