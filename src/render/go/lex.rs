//! Cuts a Go template into text and actions, and each action into tokens.

use super::value::Value;
use super::{number, quote};
use crate::render::error::{Source, Span, TemplateError};

const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

pub enum Item {
    Text(Span),
    Action(Span, Vec<Token>),
}

pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

#[derive(PartialEq)]
pub enum Kind {
    /// A keyword or a function.
    Word,
    Field,
    Variable,
    Dot,
    Literal(Value),
    /// One of `:=`, `=`, `|`, `,`, `(` and `)`.
    Symbol,
}

pub struct Lexer<'a> {
    source: &'a Source,
    left: &'a str,
    right: &'a str,
    at: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a Source, (left, right): (&'a str, &'a str)) -> Self {
        Self {
            source,
            left,
            right,
            at: 0,
        }
    }

    /// The next text or action. Comments are skipped and trim markers applied.
    pub fn item(&mut self) -> Result<Option<Item>, TemplateError> {
        while !self.rest().is_empty() {
            let start = self.at;
            let rest = self.rest();
            let (text, inside) = rest.split_once(self.left).unwrap_or((rest, ""));
            let trims = inside
                .strip_prefix('-')
                .is_some_and(|after| after.starts_with(SPACE));
            if !text.is_empty() {
                self.at += text.len();
                let kept = if trims {
                    text.trim_end_matches(SPACE)
                } else {
                    text
                };
                return Ok(Some(Item::Text(Span::new(start, start + kept.len()))));
            }
            self.at += self.left.len() + if trims { 2 } else { 0 };
            if !self.rest().starts_with("/*") {
                return self.action(start).map(Some);
            }
            let Some(length) = self.rest()[2..].find("*/") else {
                return Err(self.error(start, "this comment is never closed", "end it with `*/`"));
            };
            self.at += length + 4;
            if self.close().is_none() {
                let help = format!("write `*/{0}` or `*/ -{0}`", self.right);
                return Err(self.error(
                    start,
                    "a comment must end at the closing delimiter",
                    &help,
                ));
            }
        }
        Ok(None)
    }

    fn rest(&self) -> &'a str {
        &self.source.text[self.at..]
    }

    fn error(&self, start: usize, message: &str, help: &str) -> TemplateError {
        TemplateError::new(message)
            .help(help)
            .at(self.source, Span::new(start, self.at))
    }

    /// Steps over the closing delimiter if it is next, and says where it ends.
    fn close(&mut self) -> Option<usize> {
        let rest = self.rest();
        let marked = rest
            .strip_prefix(SPACE)
            .and_then(|rest| rest.strip_prefix('-'));
        let (after, kept) = match marked.and_then(|rest| rest.strip_prefix(self.right)) {
            Some(after) => (after, after.trim_start_matches(SPACE)),
            None => rest.strip_prefix(self.right).map(|after| (after, after))?,
        };
        self.at = self.source.text.len() - kept.len();
        Some(self.source.text.len() - after.len())
    }

    fn action(&mut self, start: usize) -> Result<Item, TemplateError> {
        let mut tokens = Vec::new();
        loop {
            if let Some(end) = self.close() {
                return Ok(Item::Action(Span::new(start, end), tokens));
            }
            match self.rest().chars().next() {
                Some(c) if SPACE.contains(&c) => self.at += 1,
                Some(c) => tokens.push(self.token(c)?),
                None => {
                    let help = format!("end it with `{}`", self.right);
                    return Err(self.error(start, "this action is never closed", &help));
                }
            }
        }
    }

    fn token(&mut self, first: char) -> Result<Token, TemplateError> {
        let start = self.at;
        self.at += first.len_utf8();
        let kind = match first {
            ':' if self.rest().starts_with('=') => {
                self.at += 1;
                Kind::Symbol
            }
            '=' | '|' | ',' | '(' | ')' => Kind::Symbol,
            '"' | '\'' | '`' => Kind::Literal(self.quoted(start, first)?),
            '.' if !self.rest().starts_with(|c: char| c.is_ascii_digit()) => {
                match self.name(start)? {
                    "." => Kind::Dot,
                    _ => Kind::Field,
                }
            }
            '.' | '+' | '-' | '0'..='9' => Kind::Literal(self.number(start)?),
            '$' => self.name(start).map(|_| Kind::Variable)?,
            _ if is_name(first) => match self.name(start)? {
                "true" => Kind::Literal(true.into()),
                "false" => Kind::Literal(false.into()),
                "nil" => Kind::Literal(Value::Nil),
                _ => Kind::Word,
            },
            _ => {
                let message = format!("unexpected `{}` in an action", first.escape_debug());
                let help = format!(
                    "an action ends with `{}`, and its strings need quotes",
                    self.right
                );
                return Err(self.error(start, &message, &help));
            }
        };
        Ok(Token {
            kind,
            span: Span::new(start, self.at),
        })
    }

    fn name(&mut self, start: usize) -> Result<&'a str, TemplateError> {
        let after = self.rest().trim_start_matches(is_name);
        self.at = self.source.text.len() - after.len();
        let ends_name =
            |c: &char| SPACE.contains(c) || ".,|:()".contains(*c) || after.starts_with(self.right);
        let Some(stray) = after.chars().next().filter(|c| !ends_name(c)) else {
            return Ok(&self.source.text[start..self.at]);
        };
        let help = match stray {
            '-' | '/' => "read a key with such a character by `index . \"my-key\"`, and put \
                          quotes around a name"
                .to_owned(),
            _ => format!(
                "put a space before it, or end the action with `{}`",
                self.right
            ),
        };
        let message = format!("unexpected `{}` after a name", stray.escape_debug());
        Err(self.error(start, &message, &help))
    }

    fn quoted(&mut self, start: usize, mark: char) -> Result<Value, TemplateError> {
        let raw = mark == '`';
        let mut escaped = false;
        let end = self.rest().char_indices().find(|&(_, c)| {
            let ends = (c == mark && !escaped) || (c == '\n' && !raw);
            escaped = c == '\\' && !escaped && !raw;
            ends
        });
        let Some((length, _)) = end.filter(|&(_, c)| c == mark) else {
            return Err(self.error(
                start,
                "this string is never closed",
                &format!("end it with {mark}"),
            ));
        };
        let body = &self.rest()[..length];
        self.at += length + 1;
        if raw {
            return Ok(body.replace('\r', "").into());
        }
        let Some(text) = quote::unquote(body, mark) else {
            let help = "write a backslash as `\\\\`, or put the string in backquotes";
            return Err(self.error(start, "this string has an invalid escape", help));
        };
        let mut chars = text.chars();
        match (mark, chars.next(), chars.next()) {
            ('"', ..) => Ok(text.into()),
            (_, Some(only), None) => Ok(Value::Int(u32::from(only).into())),
            _ => Err(self.error(
                start,
                "single quotes hold exactly one character",
                "put a string in double quotes",
            )),
        }
    }

    fn number(&mut self, start: usize) -> Result<Value, TemplateError> {
        let source = &*self.source.text;
        let is_hexadecimal = |end: usize| source[start..end].contains(['x', 'X']);
        let exponent_marks = |end: usize| {
            if is_hexadecimal(end) {
                ['p', 'P']
            } else {
                ['e', 'E']
            }
        };
        while let Some(c) = self.rest().chars().next() {
            let signs_exponent =
                || "+-".contains(c) && source[..self.at].ends_with(exponent_marks(self.at));
            if !(is_name(c) || c == '.' || signs_exponent()) {
                break;
            }
            self.at += c.len_utf8();
        }
        let text = &source[start..self.at];
        let value = match text.contains('.') || text.contains(exponent_marks(self.at)) {
            true => number::parse_float(text).map(Value::Float),
            false => number::parse_int(text).map(Value::Int),
        };
        let help = "a number is a 64-bit integer or a decimal; put quotes around anything else";
        value.ok_or_else(|| self.error(start, &format!("`{text}` is not a number"), help))
    }
}

fn is_name(c: char) -> bool {
    c == '_' || c.is_alphanumeric()
}
