//! Signature Version 4.

use crate::http::Request;
use crate::support::{hmac_sha256, sha256_hex};

#[derive(Default)]
pub struct Signature<'a> {
    pub key: &'a str,
    pub region: &'a str,
    pub service: &'a str,
    scope: &'a str,
    headers: &'a str,
    value: &'a str,
}

impl<'a> Signature<'a> {
    pub fn parse(request: &'a Request) -> Option<Self> {
        let fields = request
            .header("authorization")?
            .strip_prefix("AWS4-HMAC-SHA256 ")?;
        let field = |name: &str| {
            fields
                .split(',')
                .find_map(|field| field.trim().strip_prefix(name))
        };
        let (key, scope) = field("Credential=")?.split_once('/')?;
        let mut parts = scope.split('/').skip(1);
        Some(Self {
            key,
            region: parts.next()?,
            service: parts.next()?,
            scope,
            headers: field("SignedHeaders=")?,
            value: field("Signature=")?,
        })
    }

    pub fn is_valid(&self, request: &Request, secret: &str) -> bool {
        let header = |name: &str| request.header(name).unwrap_or_default().trim().to_owned();
        let headers: String = self
            .headers
            .split(';')
            .map(|name| format!("{name}:{}\n", header(name)))
            .collect();
        let mut query: Vec<_> = request.query.split('&').collect();
        query.sort_by_key(|pair| pair.split_once('='));
        // Every service but S3 encodes the path a second time.
        let path = match self.service {
            "s3" => request.path.clone(),
            _ => request.path.replace('%', "%25"),
        };
        let canonical = [
            &request.method,
            &path,
            &query.join("&"),
            &headers,
            self.headers,
            &sha256_hex(&request.body),
        ]
        .join("\n");
        let signed = [
            "AWS4-HMAC-SHA256",
            &header("x-amz-date"),
            self.scope,
            &sha256_hex(canonical.as_bytes()),
        ]
        .join("\n");
        let key = self
            .scope
            .split('/')
            .fold(format!("AWS4{secret}").into_bytes(), |key, part| {
                hmac_sha256(&key, part.as_bytes())
            });
        hex::encode(hmac_sha256(&key, signed.as_bytes())) == self.value
    }
}
