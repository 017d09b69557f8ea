//! Writes and signs the HTTP request for one of the catalog's calls.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};

use super::clients::Target;
use crate::catalog::{Call, Node, Protocol};

/// Everything but the characters that signatures leave as they are.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// A request that is not signed yet.
pub struct Request<'a> {
    call: &'a Call,
    signing_region: String,
    url: String,
    headers: Vec<(&'static str, String)>,
    body: String,
}

impl<'a> Request<'a> {
    pub fn new(call: &'a Call, target: Target, mut input: Map<String, Value>) -> Self {
        let (method, route) = call.route;
        let operation = call.operation;
        let mut url = target.url.trim_end_matches('/').to_owned() + &fill_path(route, &mut input);
        let mut headers = Vec::new();
        let body = match call.service.protocol {
            Protocol::Query { version } | Protocol::Ec2 { version } => {
                let form = "application/x-www-form-urlencoded; charset=utf-8";
                headers.push(("content-type", form.to_owned()));
                input.insert("Action".to_owned(), operation.into());
                input.insert("Version".to_owned(), version.into());
                encode(&input)
            }
            Protocol::Json { version, target } => {
                headers.push(("content-type", format!("application/x-amz-json-{version}")));
                headers.push(("x-amz-target", format!("{target}.{operation}")));
                Value::Object(input).to_string()
            }
            Protocol::RestJson if method == "POST" => {
                headers.push(("content-type", "application/json".to_owned()));
                Value::Object(input).to_string()
            }
            Protocol::RestJson | Protocol::RestXml | Protocol::S3 => {
                if !input.is_empty() {
                    url = format!("{url}?{}", encode(&input));
                }
                String::new()
            }
        };
        Self {
            call,
            signing_region: target.signing_region,
            url,
            headers,
            body,
        }
    }

    /// The request with a signature of this moment, ready to be sent.
    pub fn signed(
        &self,
        http: &reqwest::Client,
        credentials: &Credentials,
    ) -> anyhow::Result<reqwest::RequestBuilder> {
        let mut settings = SigningSettings::default();
        if self.call.service.protocol == Protocol::S3 {
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }
        let identity = credentials.clone().into();
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(&self.signing_region)
            .name(self.call.service.name)
            .time(SystemTime::now())
            .settings(settings)
            .build()?;
        let (method, _) = self.call.route;
        let headers = || {
            self.headers
                .iter()
                .map(|(name, value)| (*name, value.as_str()))
        };
        let body = SignableBody::Bytes(self.body.as_bytes());
        let signable = SignableRequest::new(method, &self.url, headers(), body)?;
        let (signature, _) = sign(signable, &parameters.into())?.into_parts();

        let mut request = http
            .request(method.parse()?, &self.url)
            .body(self.body.clone());
        for (name, value) in headers().chain(signature.headers()) {
            request = request.header(name, value);
        }
        Ok(request)
    }
}

/// Puts members of the input in place of the route's `{Name}` segments, and takes them out of it.
fn fill_path(route: &str, input: &mut Map<String, Value>) -> String {
    let segments = route.split('/').map(|segment| {
        let name = segment
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}'));
        match name.and_then(|name| input.remove(name)) {
            Some(value) => escape(&Node(&value).value().unwrap_or_default()),
            None => segment.to_owned(),
        }
    });
    segments.collect::<Vec<_>>().join("/")
}

/// Writes a form or a query string. Nested members are spelled as EC2 wants them: `Filter.1.Name`.
fn encode(input: &Map<String, Value>) -> String {
    let mut pairs = Vec::new();
    for (name, value) in input {
        flatten(name, value, &mut pairs);
    }
    pairs.join("&")
}

fn flatten(name: &str, value: &Value, pairs: &mut Vec<String>) {
    match value {
        Value::Object(members) => {
            for (member, value) in members {
                flatten(&format!("{name}.{member}"), value, pairs);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                flatten(&format!("{name}.{}", index + 1), item, pairs);
            }
        }
        scalar => {
            let text = Node(scalar).value().unwrap_or_default();
            pairs.push(format!("{name}={}", escape(&text)));
        }
    }
}

fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}
