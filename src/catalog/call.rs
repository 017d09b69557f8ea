//! Descriptions of AWS's services and calls, which the client in `aws/` carries out.

use serde_json::{Value, json};

use super::endpoint::{Destination, Endpoint};
use crate::base::arn::{AccountId, Region};

/// One of AWS's APIs.
#[derive(Debug)]
pub struct Service {
    /// The name that signatures, IAM actions and event sources use, such as `ec2`.
    pub name: &'static str,
    /// The name that `AWS_ENDPOINT_URL_…` and a profile's `services` section use.
    pub sdk_id: &'static str,
    pub protocol: Protocol,
    pub scope: Scope,
    pub endpoint: fn(Destination) -> Endpoint,
    pub rate: Rate,
}

/// How a service's requests and replies are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// A form, answered in XML.
    Query {
        version: &'static str,
    },
    /// EC2's variant of `Query`.
    Ec2 {
        version: &'static str,
    },
    /// JSON both ways, with the operation in a header.
    Json {
        version: &'static str,
        target: &'static str,
    },
    RestJson,
    RestXml,
    /// `RestXml`, signed in S3's own way.
    S3,
}

/// Whether one list covers a region or the whole account.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Regional,
    Global,
}

/// How fast arnsync calls. It stays below AWS's limits, which the account's other programs share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    pub burst: u32,
    pub per_second: u32,
}

impl Rate {
    pub const fn new(burst: u32, per_second: u32) -> Self {
        Self { burst, per_second }
    }
}

/// One read-only operation of a service.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub service: &'static Service,
    pub operation: &'static str,
    /// The IAM action without its prefix. It is usually named after the operation.
    permission: &'static str,
    /// The method and path. `{Name}` in the path takes that member of the input.
    pub route: (&'static str, &'static str),
    pub input: fn(&Context) -> Value,
    pub paging: Option<Paging>,
    /// The path of the results in a reply. For `RestXml` and `S3`, it starts with the root element.
    pub results: &'static str,
    /// The error codes that say that what was asked for does not exist.
    pub absent: &'static [&'static str],
    /// The error codes that stand for an empty result.
    pub empty: &'static [&'static str],
    /// A limit of its own, in place of the service's.
    pub rate: Option<Rate>,
}

/// How a call asks for its next page.
#[derive(Clone, Copy, Debug)]
pub struct Paging {
    /// The member of the input that takes the token.
    pub request: &'static str,
    /// The path of the token in a reply.
    pub reply: &'static str,
    /// For a service that gives a token with its last page too.
    pub ends_with_empty_page: bool,
}

impl Call {
    /// A call without input or pages, whose results are at this path of the reply.
    pub(super) const fn new(
        service: &'static Service,
        operation: &'static str,
        results: &'static str,
    ) -> Self {
        Self {
            service,
            operation,
            permission: operation,
            route: ("POST", "/"),
            input: |_| json!({}),
            paging: None,
            results,
            absent: &[],
            empty: &[],
            rate: None,
        }
    }

    pub(super) const fn get(mut self, path: &'static str) -> Self {
        self.route = ("GET", path);
        self
    }

    pub(super) const fn post(mut self, path: &'static str) -> Self {
        self.route = ("POST", path);
        self
    }

    pub(super) const fn permission(mut self, permission: &'static str) -> Self {
        self.permission = permission;
        self
    }

    pub(super) const fn input(mut self, input: fn(&Context) -> Value) -> Self {
        self.input = input;
        self
    }

    pub(super) const fn paged(mut self, request: &'static str, reply: &'static str) -> Self {
        self.paging = Some(Paging {
            request,
            reply,
            ends_with_empty_page: false,
        });
        self
    }

    pub(super) const fn paged_until_empty(mut self, token: &'static str) -> Self {
        self.paging = Some(Paging {
            request: token,
            reply: token,
            ends_with_empty_page: true,
        });
        self
    }

    pub(super) const fn absent(mut self, codes: &'static [&'static str]) -> Self {
        self.absent = codes;
        self
    }

    pub(super) const fn empty(mut self, codes: &'static [&'static str]) -> Self {
        self.empty = codes;
        self
    }

    pub(super) const fn rate(mut self, rate: Rate) -> Self {
        self.rate = Some(rate);
        self
    }

    /// The IAM action that allows it, such as `ec2:DescribeVpcs`.
    pub fn action(&self) -> String {
        format!("{}:{}", self.service.name, self.permission)
    }
}

/// Where a call is made, and what it asks about.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    pub account: &'a AccountId,
    pub region: &'a Region,
    /// The names or ids that are asked about. A list has none.
    pub keys: &'a [String],
}

impl<'a> Context<'a> {
    /// The key of a call that takes one.
    pub fn key(&self) -> &'a str {
        self.keys.first().map_or("", String::as_str)
    }

    /// The ARN of a resource in this account and region.
    pub(super) fn arn(&self, service: &str, resource: &str) -> String {
        let partition = self.region.partition();
        let Self {
            account, region, ..
        } = self;
        format!("arn:{partition}:{service}:{region}:{account}:{resource}")
    }
}
