//! Numbers as Go reads and writes them.

/// An integer in Go's syntax: a sign, a base prefix (a bare `0` is octal) and underscores.
pub fn parse_int(text: &str) -> Option<i64> {
    let (negative, unsigned) = split_sign(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    let misplaced = unsigned.starts_with('_') || unsigned.ends_with('_') || unsigned.contains("__");
    if misplaced || digits.contains(['+', '-']) {
        return None;
    }
    let size = i128::from_str_radix(&digits.replace('_', ""), radix).ok()?;
    i64::try_from(if negative { -size } else { size }).ok()
}

pub fn parse_float(text: &str) -> Option<f64> {
    let text = text.replace('_', "").to_ascii_lowercase();
    let (negative, unsigned) = split_sign(&text);
    let Some(hexadecimal) = unsigned.strip_prefix("0x") else {
        let value: f64 = text.parse().ok()?;
        let overflowed = value.is_infinite() && !unsigned.starts_with('i');
        return (!overflowed).then_some(value);
    };
    let (mantissa, exponent) = hexadecimal.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u64::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let scale = f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64;
    let size = digits as f64 * scale.exp2();
    Some(if negative { -size } else { size })
}

fn split_sign(text: &str) -> (bool, &str) {
    (
        text.starts_with('-'),
        text.strip_prefix(['+', '-']).unwrap_or(text),
    )
}

/// Go's `%v`.
pub fn shortest(value: f64) -> String {
    let sign = match value {
        f64::INFINITY => "+",
        _ if value.is_sign_negative() && !value.is_nan() => "-",
        _ => "",
    };
    format!("{sign}{}", unsigned(value.abs(), 'g', None))
}

/// A number that is not negative, in the format `e`, `f` or `g`.
/// Without a precision it has the fewest digits that identify it.
pub fn unsigned(size: f64, format: char, precision: Option<usize>) -> String {
    // A float has no digit but zero past this many, and Rust refuses a precision above 65,535.
    const EXACT: usize = 1100;
    if !size.is_finite() {
        return if size.is_nan() { "NaN" } else { "Inf" }.to_owned();
    }
    let zeros = "0".repeat(precision.map_or(0, |wanted| wanted.saturating_sub(EXACT)));
    let precision = precision.map(|wanted| wanted.min(EXACT));
    match (format, precision) {
        ('f', Some(precision)) => format!("{size:.precision$}{zeros}"),
        ('f', None) => size.to_string(),
        ('e', _) => {
            let (mantissa, exponent) = scientific(size, precision);
            format!("{mantissa}{zeros}e{exponent:+03}")
        }
        _ => general(size, precision.map(|digits| digits.max(1))),
    }
}

fn scientific(size: f64, precision: Option<usize>) -> (String, i64) {
    let text = match precision {
        Some(precision) => format!("{size:.precision$e}"),
        None => format!("{size:e}"),
    };
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.to_owned(), exponent.parse().unwrap_or(0))
}

fn general(size: f64, digits: Option<usize>) -> String {
    let trimmed = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    let (mantissa, exponent) = scientific(size, digits.map(|digits| digits - 1));
    let threshold = digits.map_or(SHORTEST_THRESHOLD, |digits| digits as i64);
    if exponent < -4 || exponent >= threshold {
        return format!("{}e{exponent:+03}", trimmed(&mantissa));
    }
    let decimals = digits.map(|_| (threshold - 1 - exponent) as usize);
    trimmed(&unsigned(size, 'f', decimals))
}

/// The exponent from which Go writes `1e+06` for `1000000`.
const SHORTEST_THRESHOLD: i64 = 6;
