//! What handlers work with: inputs, paging, and the pieces of replies.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::kind::Kind;
use super::place::Place;
pub use super::protocol::{Error, Protocol};
use super::record::Record;
use super::store::Store;
use crate::http::{Request, escape, form};

type Handler = fn(&Read) -> Result<String, Error>;

/// A call that the sandbox answers.
pub(super) struct Operation {
    pub service: &'static str,
    pub action: &'static str,
    /// A REST call's method and path. What a final `*` stands for becomes the parameter `Path`.
    pub route: Option<&'static str>,
    pub handler: Handler,
}

impl Operation {
    pub const fn new(service: &'static str, action: &'static str, handler: Handler) -> Self {
        Self {
            service,
            action,
            route: None,
            handler,
        }
    }

    pub const fn at(mut self, route: &'static str) -> Self {
        self.route = Some(route);
        self
    }
}

/// A request's parameters. JSON is flattened to the query protocols' spelling: `Names.1`.
pub struct Input {
    pub action: String,
    values: HashMap<String, String>,
}

impl Input {
    pub fn parse(request: &Request) -> Self {
        let mut values = form(request.query.as_bytes());
        match serde_json::from_slice(&request.body) {
            Ok(json) => flatten("", &json, &mut values),
            Err(_) => values.extend(form(&request.body)),
        }
        if let Some(target) = request.header("x-amz-target") {
            values.insert(
                "Action".into(),
                target.rsplit('.').next().unwrap_or_default().into(),
            );
        }
        Self {
            action: values.remove("Action").unwrap_or_default(),
            values,
        }
    }

    pub fn set(&mut self, name: &str, value: String) {
        self.values.insert(name.into(), value);
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    pub fn list(&self, prefix: &str) -> Vec<&str> {
        (1..)
            .map_while(|index| self.get(&format!("{prefix}.{index}")))
            .collect()
    }
}

fn flatten(name: &str, value: &Value, into: &mut HashMap<String, String>) {
    let child = |key: &str| format!("{name}.{key}").trim_start_matches('.').to_owned();
    match value {
        Value::Object(map) => map
            .iter()
            .for_each(|(key, value)| flatten(&child(key), value, into)),
        Value::Array(items) => {
            (1..).zip(items).for_each(|(index, value): (u32, _)| {
                flatten(&child(&index.to_string()), value, into)
            });
        }
        Value::String(text) => into.extend([(name.into(), text.clone())]),
        other => into.extend([(name.into(), other.to_string())]),
    }
}

/// What a read of one account and region has to work with.
pub(super) struct Read<'a> {
    pub input: &'a Input,
    pub protocol: Protocol,
    pub place: &'a Place,
    pub signing_region: &'a str,
    pub store: &'a Store,
    pub page_size: Option<usize>,
}

/// The names of a listing's paging parameters, and the sizes that it takes.
pub(super) struct Paging {
    pub size: &'static str,
    pub token: &'static str,
    pub sizes: RangeInclusive<usize>,
}

impl Paging {
    pub const fn new(
        size: &'static str,
        token: &'static str,
        sizes: RangeInclusive<usize>,
    ) -> Self {
        Self { size, token, sizes }
    }
}

impl<'a> Read<'a> {
    /// One page of a kind as `show` has them, and the token of the next.
    pub fn show_page(
        &self,
        kind: Kind,
        paging: &Paging,
        show: impl Fn(&Record) -> Value,
    ) -> Result<(Vec<Value>, Option<String>), Error> {
        let (records, token) = self.page(kind, paging, |_| true)?;
        Ok((records.into_iter().map(show).collect(), token))
    }

    /// The resource that has this parameter's value in one of its made-up fields.
    pub fn by_field(
        &self,
        parameter: &str,
        kind: Kind,
        field: &str,
        missing: &'static str,
    ) -> Result<&'a Record, Error> {
        let value = self.input.get(parameter).unwrap_or_default();
        let mut records = self.store.list(kind, 0).map(|(_, record)| record);
        let record = records.find(|record| record.made(field) == value);
        record.ok_or_else(|| Error::new(400, missing, format!("Could not find {value}")))
    }

    /// One page of the resources that `keep` accepts, and the token of the next.
    pub fn page(
        &self,
        kind: Kind,
        paging: &Paging,
        keep: impl Fn(&Record) -> bool,
    ) -> Result<(Vec<&'a Record>, Option<String>), Error> {
        let invalid = |name: &str| {
            self.protocol
                .invalid(format!("The value of {name} is not valid"))
        };
        let size = match self.input.get(paging.size) {
            Some(text) => text
                .parse()
                .ok()
                .filter(|size| paging.sizes.contains(size))
                .ok_or_else(|| invalid(paging.size))?,
            None => *paging.sizes.end(),
        };
        // Real tokens are base64, so these hold the characters that need encoding.
        let from = match self.input.get(paging.token) {
            Some(token) => token
                .strip_prefix("page+/=")
                .and_then(|from| from.parse().ok())
                .ok_or_else(|| invalid(paging.token))?,
            None => 0,
        };
        let mut records = self
            .store
            .list(kind, from)
            .filter(|(_, record)| keep(record));
        let page = records
            .by_ref()
            .take(size.min(self.page_size.unwrap_or(size)))
            .map(|(_, record)| record)
            .collect();
        Ok((
            page,
            records.next().map(|(next, _)| format!("page+/={next}")),
        ))
    }

    /// The list parameter, refused when it is longer than `cap`.
    pub fn batch(&self, name: &str, cap: usize) -> Result<Vec<&'a str>, Error> {
        let items = self.input.list(name);
        if items.len() > cap {
            return Err(self.protocol.invalid(format!(
                "{name} must have length less than or equal to {cap}"
            )));
        }
        Ok(items)
    }

    /// The resource whose id is in this parameter.
    pub fn subject(
        &self,
        parameter: &str,
        kind: Kind,
        missing: &'static str,
    ) -> Result<&'a Record, Error> {
        let id = self.input.get(parameter).unwrap_or_default();
        let record = self.store.with_id(id).filter(|record| record.kind == kind);
        record.ok_or_else(|| Error::new(400, missing, format!("Could not find {id}")))
    }
}

/// XML with the shape of this JSON. A list repeats its element, and `null` leaves it out.
pub fn xml(value: &Value) -> String {
    let member = |(name, value): (&String, &Value)| match value {
        Value::Null => String::new(),
        Value::Array(items) => items.iter().map(|item| element(name, &xml(item))).collect(),
        single => element(name, &xml(single)),
    };
    match value {
        Value::Object(members) => members.iter().map(member).collect(),
        Value::String(text) => escape(text),
        other => other.to_string(),
    }
}

/// An element around XML.
pub fn element(name: &str, inner: &str) -> String {
    format!("<{name}>{inner}</{name}>")
}

/// Elements around text.
pub fn texts(fields: &[(&str, &str)]) -> String {
    fields
        .iter()
        .map(|(name, text)| element(name, &escape(text)))
        .collect()
}

pub fn list(name: &str, item: &str, items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    element(
        name,
        &items
            .into_iter()
            .map(|inner| element(item, inner.as_ref()))
            .collect::<String>(),
    )
}

pub(super) fn json_tags(record: &Record) -> Value {
    record
        .tags
        .iter()
        .map(|(key, value)| json!({"Key": key, "Value": value}))
        .collect()
}

/// A JSON page, with the next one's token when there is one.
pub fn json_page(mut page: Value, name: &str, token: Option<String>) -> String {
    if let Some(token) = token {
        page[name] = token.into();
    }
    page.to_string()
}
