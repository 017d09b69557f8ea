//! Go's `fmt.Sprintf`, down to what it prints for a format that does not fit its arguments.

use super::quote::Charset;
use super::value::Value;
use super::{number, quote};

/// Go ignores a width or precision above this.
const LARGEST_WIDTH: i64 = 1_000_000;

#[derive(Clone, Copy, Default)]
struct Spec {
    plus: bool,
    minus: bool,
    sharp: bool,
    space: bool,
    zero: bool,
    /// `%#v`.
    go_syntax: bool,
    width: usize,
    precision: Option<usize>,
}

pub fn printf(format: &str, arguments: &[Value]) -> String {
    let mut printer = Printer {
        rest: format,
        arguments,
        ..Printer::default()
    };
    while let Some((plain, directive)) = printer.rest.split_once('%') {
        printer.out.push_str(plain);
        printer.rest = directive;
        printer.directive();
    }
    let Printer {
        mut out,
        rest,
        next,
        reordered,
        ..
    } = printer;
    out.push_str(rest);
    if let Some(extra @ [_, ..]) = arguments.get(next..).filter(|_| !reordered) {
        let typed: Vec<_> = extra
            .iter()
            .map(|value| Spec::default().typed(value))
            .collect();
        out.push_str(&format!("%!(EXTRA {})", typed.join(", ")));
    }
    out
}

#[derive(Default)]
struct Printer<'a> {
    rest: &'a str,
    arguments: &'a [Value],
    next: usize,
    reordered: bool,
    bad_index: bool,
    out: String,
}

impl Printer<'_> {
    fn directive(&mut self) {
        self.bad_index = false;
        let after_flags = self.rest.trim_start_matches(['+', '-', '#', ' ', '0']);
        let flags = &self.rest[..self.rest.len() - after_flags.len()];
        self.rest = after_flags;
        let mut spec = Spec {
            plus: flags.contains('+'),
            minus: flags.contains('-'),
            sharp: flags.contains('#'),
            space: flags.contains(' '),
            zero: flags.contains('0'),
            ..Spec::default()
        };

        let mut indexed = self.index();
        if self.eat('*') {
            match self.star() {
                Some(width) => {
                    spec.minus |= width < 0;
                    spec.width = width.unsigned_abs() as usize;
                }
                None => self.out.push_str("%!(BADWIDTH)"),
            }
            indexed = false;
        } else if let Some(width) = self.digits() {
            spec.width = width;
            self.bad_index |= indexed;
        }
        if self.rest.len() > 1 && self.eat('.') {
            self.bad_index |= indexed;
            indexed = self.index();
            if self.eat('*') {
                spec.precision = self.star().and_then(|precision| precision.try_into().ok());
                if spec.precision.is_none() {
                    self.out.push_str("%!(BADPREC)");
                }
                indexed = false;
            } else {
                spec.precision = Some(self.digits().unwrap_or(0));
            }
        }
        if !indexed {
            self.index();
        }
        spec.zero &= !spec.minus;

        let mut chars = self.rest.chars();
        let verb = chars.next();
        self.rest = chars.as_str();
        let text = match (verb, self.arguments.get(self.next)) {
            (None, _) => "%!(NOVERB)".to_owned(),
            (Some('%'), _) => "%".to_owned(),
            (Some(verb), _) if self.bad_index => format!("%!{verb}(BADINDEX)"),
            (Some(verb), None) => format!("%!{verb}(MISSING)"),
            (Some(verb), Some(value)) => {
                self.next += 1;
                if verb == 'v' {
                    spec = Spec {
                        go_syntax: spec.sharp,
                        sharp: false,
                        plus: false,
                        ..spec
                    };
                }
                spec.value(value, verb)
            }
        };
        self.out.push_str(&text);
    }

    fn eat(&mut self, c: char) -> bool {
        self.rest
            .strip_prefix(c)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn digits(&mut self) -> Option<usize> {
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &self.rest[..self.rest.len() - after.len()];
        let number = digits
            .parse()
            .ok()
            .filter(|n| n / 10 <= LARGEST_WIDTH as usize);
        // Go gives up on the whole format at a number that is too large.
        self.rest = if number.is_none() && !digits.is_empty() {
            ""
        } else {
            after
        };
        number
    }

    fn star(&mut self) -> Option<i64> {
        let argument = self.arguments.get(self.next)?;
        self.next += 1;
        match argument {
            Value::Int(n) if (-LARGEST_WIDTH..=LARGEST_WIDTH).contains(n) => Some(*n),
            _ => None,
        }
    }

    /// Reads an argument's position, as in `%[2]d`.
    fn index(&mut self) -> bool {
        if !self.eat('[') {
            return false;
        }
        self.reordered = true;
        let mut position = None;
        if let Some((digits, rest)) = self.rest.split_once(']') {
            self.rest = rest;
            position = digits
                .parse::<usize>()
                .ok()
                .filter(|_| !digits.starts_with('+'));
        }
        match position.filter(|position| (1..=self.arguments.len()).contains(position)) {
            Some(position) => self.next = position - 1,
            None => self.bad_index = true,
        }
        position.is_some()
    }
}

impl Spec {
    fn value(self, value: &Value, verb: char) -> String {
        let text = match (value, verb) {
            (_, 'T') => Some(self.fill(self.truncate(value.go_type()))),
            (Value::Nil, 'v') | (Value::Bool(_), 'v' | 't') => Some(self.fill(&value.to_string())),
            (Value::Nil | Value::Bool(_), _) => None,
            (Value::Int(value), _) => self.integer(*value, verb),
            (Value::Float(value), _) => self.float(*value, verb),
            (Value::Str(text), _) => self.string(text, verb),
            (Value::Bytes(bytes), 'x' | 'X') => Some(self.hexadecimal(bytes, verb)),
            (Value::Bytes(_), 's' | 'q') => self.string(&value.text(), verb),
            (Value::Bytes(bytes), _) => Some(self.value(&Value::list(bytes.iter().copied()), verb)),
            (Value::List(items), _) => {
                let items = items.iter().map(|item| self.element(item, verb));
                Some(self.collection(value, "", items.collect()))
            }
            (Value::Map(entries), _) => {
                let entry = |(key, item): (&std::rc::Rc<str>, &Value)| {
                    let key = self.value(&key.clone().into(), verb);
                    format!("{key}:{}", self.element(item, verb))
                };
                Some(self.collection(value, "map", entries.borrow().iter().map(entry).collect()))
            }
        };
        text.unwrap_or_else(|| format!("%!{verb}({})", self.typed(value)))
    }

    fn typed(self, value: &Value) -> String {
        match value {
            Value::Nil => value.to_string(),
            _ => format!("{}={}", value.go_type(), self.value(value, 'v')),
        }
    }

    fn element(self, item: &Value, verb: char) -> String {
        match item {
            Value::Nil if self.go_syntax => "interface {}(nil)".to_owned(),
            Value::Nil => item.to_string(),
            _ => self.value(item, verb),
        }
    }

    fn collection(self, whole: &Value, prefix: &str, parts: Vec<String>) -> String {
        match self.go_syntax {
            true => format!("{}{{{}}}", whole.go_type(), parts.join(", ")),
            false => format!("{prefix}[{}]", parts.join(" ")),
        }
    }

    fn fill(self, text: &str) -> String {
        let filler = if self.zero { "0" } else { " " };
        let padding = filler.repeat(self.width.saturating_sub(text.chars().count()));
        if self.minus {
            format!("{text}{padding}")
        } else {
            padding + text
        }
    }

    fn fill_with_spaces(self, text: &str) -> String {
        Self {
            zero: false,
            ..self
        }
        .fill(text)
    }

    fn truncate(self, text: &str) -> &str {
        let end = self
            .precision
            .and_then(|precision| text.char_indices().nth(precision));
        end.map_or(text, |(end, _)| &text[..end])
    }

    /// With `+`, `%q` escapes everything that is not ASCII.
    fn charset(self) -> Charset {
        if self.plus {
            Charset::Ascii
        } else {
            Charset::Unicode
        }
    }

    /// What stands before a number that is not negative.
    fn positive_sign(self) -> &'static str {
        match (self.plus, self.space) {
            (true, _) => "+",
            (_, true) => " ",
            _ => "",
        }
    }

    fn string(self, whole: &str, verb: char) -> Option<String> {
        let text = self.truncate(whole);
        let needs_escape = |c: char| (c.is_ascii_control() && c != '\t') || "`\u{feff}".contains(c);
        Some(match verb {
            'v' if self.go_syntax => self.fill(&quote::quote(text, '"', Charset::Unicode)),
            'v' | 's' => self.fill(text),
            'q' if self.sharp && !text.contains(needs_escape) => self.fill(&format!("`{text}`")),
            'q' => self.fill(&quote::quote(text, '"', self.charset())),
            'x' | 'X' => self.hexadecimal(whole.as_bytes(), verb),
            _ => return None,
        })
    }

    fn hexadecimal(self, bytes: &[u8], verb: char) -> String {
        let bytes = bytes.iter().take(self.precision.unwrap_or(usize::MAX));
        let pairs = bytes.enumerate().map(|(index, byte)| {
            let prefix = if self.sharp && (self.space || index == 0) {
                "0x"
            } else {
                ""
            };
            format!("{prefix}{byte:02x}")
        });
        let text = pairs
            .collect::<Vec<_>>()
            .join(if self.space { " " } else { "" });
        self.fill(&cased(text, verb))
    }

    fn integer(self, value: i64, verb: char) -> Option<String> {
        let size = value.unsigned_abs();
        let as_char = u32::try_from(value).ok().and_then(char::from_u32);
        let character = || as_char.unwrap_or(char::REPLACEMENT_CHARACTER).to_string();
        let digits = match verb {
            'v' | 'd' => size.to_string(),
            'b' => format!("{size:b}"),
            'o' | 'O' => format!("{size:o}"),
            'x' | 'X' => format!("{size:x}"),
            'c' => return Some(self.fill(&character())),
            'q' => return Some(self.fill(&quote::quote(&character(), '\'', self.charset()))),
            'U' => {
                let code = zero_padded(&format!("{value:X}"), self.precision.unwrap_or(0).max(4));
                let shown = as_char.filter(|c| self.sharp && quote::is_printable(*c));
                let shown = shown.map(|c| format!(" '{c}'")).unwrap_or_default();
                return Some(self.fill_with_spaces(&format!("U+{code}{shown}")));
            }
            _ => return None,
        };
        let sign = if value < 0 { "-" } else { self.positive_sign() };
        let digits = match self.precision {
            Some(0) if value == 0 => return Some(self.fill_with_spaces("")),
            Some(precision) => zero_padded(&digits, precision),
            None if self.zero => zero_padded(&digits, self.width.saturating_sub(sign.len())),
            None => digits,
        };
        let base = match verb {
            'b' if self.sharp => "0b",
            'x' | 'X' if self.sharp => "0x",
            'o' | 'O' if self.sharp && !digits.starts_with('0') => "0",
            _ => "",
        };
        let octal = if verb == 'O' { "0o" } else { "" };
        Some(self.fill_with_spaces(&cased(format!("{sign}{octal}{base}{digits}"), verb)))
    }

    fn float(self, value: f64, verb: char) -> Option<String> {
        let (format, precision) = match verb {
            'v' | 'g' | 'G' => ('g', self.precision),
            'e' | 'E' | 'f' | 'F' => (verb.to_ascii_lowercase(), self.precision.or(Some(6))),
            _ => return None,
        };
        let mut digits = number::unsigned(value.abs(), format, precision);
        let sign = match self.positive_sign() {
            _ if value.is_sign_negative() && !value.is_nan() => "-",
            "" if value.is_infinite() => "+",
            sign => sign,
        };
        if value.is_finite() {
            if self.sharp {
                digits = with_point(
                    &digits,
                    if format == 'g' {
                        precision.unwrap_or(6)
                    } else {
                        0
                    },
                );
            }
            if self.zero {
                digits = zero_padded(&digits, self.width.saturating_sub(sign.len()));
            }
            digits = cased(digits, verb);
        }
        Some(self.fill_with_spaces(&format!("{sign}{digits}")))
    }
}

fn zero_padded(digits: &str, length: usize) -> String {
    "0".repeat(length.saturating_sub(digits.len())) + digits
}

fn cased(text: String, verb: char) -> String {
    if matches!(verb, 'X' | 'E' | 'G') {
        text.to_ascii_uppercase()
    } else {
        text
    }
}

/// The `#` flag: always a decimal point, and trailing zeros up to `significant` digits.
fn with_point(number: &str, significant: usize) -> String {
    let (mantissa, exponent) = number.split_at(number.find('e').unwrap_or(number.len()));
    let present =
        mantissa.replace('.', "").trim_start_matches('0').len() + usize::from(mantissa == "0");
    let point = if mantissa.contains('.') { "" } else { "." };
    let zeros = "0".repeat(significant.saturating_sub(present));
    format!("{mantissa}{point}{zeros}{exponent}")
}
