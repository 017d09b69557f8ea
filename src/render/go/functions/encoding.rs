//! gomplate's `data`, `base64` and the hashes of `crypto`.

use aws_lc_rs::digest::{
    self, Algorithm, SHA1_FOR_LEGACY_USE_ONLY, SHA224, SHA256, SHA384, SHA512, SHA512_256,
};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::row::{Outcome, Row, last};
use crate::render::error::{TemplateError, fail};
use crate::render::go::data::{Format, csv_rows};
use crate::render::go::state::Interpreter;
use crate::render::go::to_yaml::to_yaml;
use crate::render::go::value::Value;

pub const TABLE: &[Row] = &[
    (
        "data.JSON json data.JSONArray jsonArray",
        "TEXT",
        |run, a| Format::Json.parse(&run.state().source_of(&a[0])),
    ),
    (
        "data.YAML yaml data.YAMLArray yamlArray",
        "TEXT",
        |run, a| Format::Yaml.parse(&run.state().source_of(&a[0])),
    ),
    ("data.TOML toml", "TEXT", |run, a| {
        Format::Toml.parse(&run.state().source_of(&a[0]))
    }),
    ("data.CSV csv", "[DELIMITER] TEXT", |run, a| {
        let (text, options) = last(a);
        Ok(Value::list(
            csv_rows(&run.state().source_of(text), delimiter(options.first())?)?
                .into_iter()
                .map(Value::list),
        ))
    }),
    (
        "data.CSVByRow csvByRow",
        "[DELIMITER] [HEADER] TEXT",
        |run, a| {
            let (header, rows) = table(run, a)?;
            let record = |row: Vec<String>| {
                header
                    .iter()
                    .zip(row)
                    .map(|(name, cell)| (name.as_str().into(), cell.into()))
                    .collect()
            };
            Ok(Value::list(rows.into_iter().map(record).map(Value::map)))
        },
    ),
    (
        "data.CSVByColumn csvByColumn",
        "[DELIMITER] [HEADER] TEXT",
        |run, a| {
            let (header, rows) = table(run, a)?;
            let column =
                |index: usize| Value::list(rows.iter().filter_map(|row| row.get(index).cloned()));
            Ok(Value::map(
                header
                    .iter()
                    .enumerate()
                    .map(|(index, name)| (name.as_str().into(), column(index)))
                    .collect(),
            ))
        },
    ),
    ("data.ToJSON toJSON", "VALUE", |_, a| {
        json(serde_json::to_vec(&a[0]))
    }),
    ("data.ToJSONPretty toJSONPretty", "INDENT VALUE", |_, a| {
        let indent = a[0].bytes();
        let mut out = Vec::new();
        let written = a[1].serialize(&mut Serializer::with_formatter(
            &mut out,
            PrettyFormatter::with_indent(&indent),
        ));
        json(written.map(|()| out))
    }),
    ("data.ToYAML toYAML", "VALUE", |_, a| {
        Ok(to_yaml(&a[0]).into())
    }),
    ("data.ToTOML toTOML", "MAP", |_, a| {
        toml::to_string(&a[0])
            .map(Value::from)
            .or_else(|error| fail!("this has no TOML form: {error}"))
    }),
    ("base64.Encode", "TEXT", |_, a| {
        Ok(STANDARD.encode(a[0].bytes()).into())
    }),
    ("base64.DecodeBytes", "TEXT", |_, a| {
        Ok(Value::Bytes(decode(&a[0])?.into()))
    }),
    ("base64.Decode", "TEXT", |_, a| {
        String::from_utf8(decode(&a[0])?)
            .map(Value::from)
            .or_else(|_| fail!("this does not decode to text; use `base64.DecodeBytes`"))
    }),
    ("crypto.SHA1", "TEXT", |_, a| {
        hash(&SHA1_FOR_LEGACY_USE_ONLY, a)
    }),
    ("crypto.SHA224", "TEXT", |_, a| hash(&SHA224, a)),
    ("crypto.SHA256", "TEXT", |_, a| hash(&SHA256, a)),
    ("crypto.SHA384", "TEXT", |_, a| hash(&SHA384, a)),
    ("crypto.SHA512", "TEXT", |_, a| hash(&SHA512, a)),
    ("crypto.SHA512_256", "TEXT", |_, a| hash(&SHA512_256, a)),
    ("crypto.SHA1Bytes", "TEXT", |_, a| {
        hash_bytes(&SHA1_FOR_LEGACY_USE_ONLY, a)
    }),
    ("crypto.SHA224Bytes", "TEXT", |_, a| hash_bytes(&SHA224, a)),
    ("crypto.SHA256Bytes", "TEXT", |_, a| hash_bytes(&SHA256, a)),
    ("crypto.SHA384Bytes", "TEXT", |_, a| hash_bytes(&SHA384, a)),
    ("crypto.SHA512Bytes", "TEXT", |_, a| hash_bytes(&SHA512, a)),
    ("crypto.SHA512_256Bytes", "TEXT", |_, a| {
        hash_bytes(&SHA512_256, a)
    }),
];

fn hash_bytes(algorithm: &'static Algorithm, arguments: &[Value]) -> Outcome {
    Ok(Value::Bytes(
        digest::digest(algorithm, &arguments[0].bytes())
            .as_ref()
            .into(),
    ))
}

fn hash(algorithm: &'static Algorithm, arguments: &[Value]) -> Outcome {
    Ok(hex::encode(hash_bytes(algorithm, arguments)?.bytes()).into())
}

fn decode(encoded: &Value) -> Result<Vec<u8>, TemplateError> {
    let text = encoded.text().replace(['\r', '\n'], "");
    STANDARD
        .decode(&text)
        .or_else(|_| URL_SAFE.decode(&text))
        .or_else(|error| fail!("this is not base64: {error}"))
}

/// Go's encoders escape what has a meaning in HTML.
fn json(written: serde_json::Result<Vec<u8>>) -> Outcome {
    let bytes = written.or_else(|error| fail!("this has no JSON form: {error}"))?;
    Ok(String::from_utf8_lossy(&bytes)
        .replace('<', "\\u003c")
        .replace('>', "\\u003e")
        .replace('&', "\\u0026")
        .into())
}

fn delimiter(argument: Option<&Value>) -> Result<u8, TemplateError> {
    match argument.map(Value::bytes).as_deref() {
        None => Ok(b','),
        Some([only]) if only.is_ascii() => Ok(*only),
        Some(_) => fail!("a delimiter is one ASCII character"),
    }
}

/// The column names and the rows. An empty header names the columns `A`, `B` and so on.
fn table(
    run: &mut dyn Interpreter,
    arguments: &[Value],
) -> Result<(Vec<String>, Vec<Vec<String>>), TemplateError> {
    let (text, options) = last(arguments);
    let (given, header) = match options {
        [header] if header.len() != Some(1) => (None, Some(header)),
        _ => (options.first(), options.get(1)),
    };
    let delimiter = delimiter(given)?;
    let mut rows = csv_rows(&run.state().source_of(text), delimiter)?;
    let letters = |index: usize| {
        char::from(b'A' + (index % 26) as u8)
            .to_string()
            .repeat(1 + index / 26)
    };
    let header = match header.map(Value::text).as_deref() {
        Some("") => (0..rows.first().map_or(0, Vec::len)).map(letters).collect(),
        Some(names) => names
            .split(char::from(delimiter))
            .map(str::to_owned)
            .collect(),
        None if rows.is_empty() => Vec::new(),
        None => rows.remove(0),
    };
    Ok((header, rows))
}
