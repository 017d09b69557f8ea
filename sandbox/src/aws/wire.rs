//! The three protocols: their inputs, replies, errors and paging.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::Place;
use super::region::Store;
use super::resource::{Kind, Record};
use crate::http::{Reply, Request, escape, form};
use crate::support::uuid;

pub struct Error {
    pub status: u16,
    pub code: &'static str,
    pub message: String,
}

impl Error {
    pub fn new(status: u16, code: &'static str, message: impl Into<String>) -> Self {
        Self {
            status,
            code,
            message: message.into(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Query,
    Ec2,
    Json,
}

impl Protocol {
    pub fn of(service: &str) -> Self {
        match service {
            "ec2" => Self::Ec2,
            "acm" | "ssm" | "wafv2" => Self::Json,
            _ => Self::Query,
        }
    }

    pub fn reply(self, action: &str, body: &str) -> Reply {
        let id = uuid();
        self.wrap(200, match self {
            Self::Json => body.into(),
            Self::Ec2 => format!(
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<{action}Response xmlns=\"http://ec2.amazonaws.com/doc/2016-11-15/\">\
                 <requestId>{id}</requestId>{body}</{action}Response>"
            ),
            Self::Query => format!(
                "<{action}Response><{action}Result>{body}</{action}Result>\
                 <ResponseMetadata><RequestId>{id}</RequestId></ResponseMetadata></{action}Response>"
            ),
        })
    }

    pub fn error(
        self,
        Error {
            status,
            code,
            message,
        }: Error,
    ) -> Reply {
        let (id, detail) = (uuid(), texts(&[("Code", code), ("Message", &message)]));
        self.wrap(status, match self {
            Self::Json => json!({"__type": code, "message": message}).to_string(),
            Self::Ec2 => format!(
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
                 <Response><Errors><Error>{detail}</Error></Errors><RequestID>{id}</RequestID></Response>"
            ),
            Self::Query => format!(
                "<ErrorResponse><Error><Type>Sender</Type>{detail}</Error><RequestId>{id}</RequestId></ErrorResponse>"
            ),
        })
    }

    fn wrap(self, status: u16, body: String) -> Reply {
        Reply::new(
            status,
            if self == Self::Json {
                "application/x-amz-json-1.1"
            } else {
                "text/xml"
            },
            body,
        )
    }

    pub fn invalid(self, message: impl Into<String>) -> Error {
        let code = match self {
            Self::Query => "ValidationError",
            Self::Ec2 => "InvalidParameterValue",
            Self::Json => "ValidationException",
        };
        Error::new(400, code, message)
    }

    pub fn throttled(self) -> Error {
        match self {
            Self::Query => Error::new(400, "Throttling", "Rate exceeded"),
            Self::Ec2 => Error::new(503, "RequestLimitExceeded", "Request limit exceeded."),
            Self::Json => Error::new(400, "ThrottlingException", "Rate exceeded"),
        }
    }

    pub fn expired(self) -> Error {
        let message = "The security token included in the request is expired";
        match self {
            Self::Query => Error::new(403, "ExpiredToken", message),
            Self::Ec2 => Error::new(400, "RequestExpired", "Request has expired."),
            Self::Json => Error::new(400, "ExpiredTokenException", message),
        }
    }

    pub fn unknown_key(self) -> Error {
        let message = "The security token included in the request is invalid.";
        match self {
            Self::Query => Error::new(403, "InvalidClientTokenId", message),
            Self::Ec2 => Error::new(
                401,
                "AuthFailure",
                "AWS was not able to validate the provided access credentials",
            ),
            Self::Json => Error::new(400, "UnrecognizedClientException", message),
        }
    }

    pub fn denied(self, caller: &str, action: &str) -> Error {
        let message = format!("User: {caller} is not authorized to perform: {action}");
        match self {
            Self::Query => Error::new(403, "AccessDenied", message),
            Self::Ec2 => Error::new(403, "UnauthorizedOperation", message),
            Self::Json => Error::new(400, "AccessDeniedException", message),
        }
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
        if let Some(target) = request.header("x-amz-target") {
            flatten(
                "",
                &serde_json::from_slice(&request.body).unwrap_or_default(),
                &mut values,
            );
            values.insert(
                "Action".into(),
                target.rsplit('.').next().unwrap_or_default().into(),
            );
        } else {
            values.extend(form(&request.body));
        }
        Self {
            action: values.remove("Action").unwrap_or_default(),
            values,
        }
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
    pub store: &'a Store,
    pub page_size: Option<usize>,
}

/// The names of a listing's paging parameters, and the sizes that it takes.
pub(super) struct Paging {
    pub size: &'static str,
    pub token: &'static str,
    pub sizes: RangeInclusive<usize>,
}

impl<'a> Read<'a> {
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
