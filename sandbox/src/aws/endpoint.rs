//! Finds out who is calling and what for, and hands the call to its service.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;

use super::iam::Session;
use super::place::Place;
use super::signature::Signature;
use super::wire::{Error, Input, Operation, Protocol, Read};
use super::{
    Aws, State, acm, databases, ec2, edge, elb, security, ssm, storage, sts, waf, workloads,
};
use crate::calls::{Call, Service};
use crate::faults::Fault;
use crate::http::{Answer, Endpoint, Reply, Request, decode};

/// The services whose one list covers all regions.
const GLOBAL_SERVICES: [&str; 4] = ["cloudfront", "iam", "route53", "s3"];

fn operations() -> impl Iterator<Item = &'static Operation> {
    let services = [
        acm::OPERATIONS,
        databases::OPERATIONS,
        ec2::OPERATIONS,
        edge::OPERATIONS,
        elb::OPERATIONS,
        security::OPERATIONS,
        ssm::OPERATIONS,
        storage::OPERATIONS,
        waf::OPERATIONS,
        workloads::OPERATIONS,
    ];
    services.into_iter().flatten()
}

pub(crate) fn actions() -> impl Iterator<Item = &'static str> {
    let reads = operations().map(|operation| operation.action);
    reads.chain(["AssumeRole", "GetCallerIdentity"])
}

/// The request's parameters. A REST call's action follows from its route.
fn input_of(request: &Request, service: &str) -> Input {
    let mut input = Input::parse(request);
    let asked = format!("{} {}", request.method, request.path);
    let routed = operations()
        .filter(|operation| operation.service == service)
        .find_map(|operation| {
            let route = operation.route?;
            let rest = match route.strip_suffix('*') {
                Some(start) => asked.strip_prefix(start)?,
                None => (route == asked).then_some("")?,
            };
            Some((operation.action, rest))
        });
    if let Some((action, rest)) = routed {
        input.action = action.into();
        input.set("Path", decode(rest));
    }
    input
}

impl Endpoint for Aws {
    fn describe(&self, request: &Request) -> Call {
        let signature = Signature::parse(request).unwrap_or_default();
        let input = input_of(request, signature.service);
        let session = self.state.lock().sessions.get(signature.key).cloned();
        Call {
            region: Some(signature.region.into()),
            account: session.as_ref().map(|session| session.account.clone()),
            role: input
                .get("RoleArn")
                .map(Into::into)
                .or(session.and_then(|session| session.role)),
            ..Call::new(Service::Aws, &input.action, request)
        }
    }

    fn answer(&self, request: &Request) -> Answer {
        let unsigned = Error::new(
            403,
            "MissingAuthenticationToken",
            "Request is missing Authentication Token",
        );
        let signature = Signature::parse(request).ok_or_else(|| Protocol::Query.error(unsigned))?;
        let input = input_of(request, signature.service);
        let protocol = Protocol::of(signature.service);
        let mut state = self.state.lock();
        let now = Timestamp::now() + state.settings.clock_ahead;
        let date = DateTimePrinter::new()
            .timestamp_to_rfc9110_string(&now)
            .expect("a date");
        let body = state.perform(request, &signature, &input);
        body.map(|body| protocol.reply(&input.action, &body))
            .map_err(|error| protocol.error(error).header("date", date))
    }

    fn refuse(&self, request: &Request, fault: Fault) -> Reply {
        let service = Signature::parse(request).unwrap_or_default().service;
        let protocol = Protocol::of(service);
        protocol.error(match fault {
            Fault::Status(503) => {
                Error::new(503, "ServiceUnavailable", "The service is unavailable.")
            }
            Fault::Status(status) => Error::new(
                status,
                "InternalFailure",
                "The request could not be processed.",
            ),
            Fault::ExpiredToken => protocol.expired(),
            Fault::AccessDenied => protocol.denied(
                "sandbox",
                &format!("{service}:{}", input_of(request, service).action),
            ),
            _ => protocol.throttled(),
        })
    }
}

impl State {
    fn perform(
        &mut self,
        request: &Request,
        signature: &Signature,
        input: &Input,
    ) -> Result<String, Error> {
        let service = signature.service;
        let action = input.action.as_str();
        let protocol = Protocol::of(service);
        let session = self.authenticate(request, signature)?;
        let place = Place {
            account: session.account.clone(),
            region: signature.region.into(),
        };
        if session
            .role
            .as_ref()
            .is_some_and(|role| role.split(':').nth(1) != Some(place.partition()))
        {
            return Err(protocol.unknown_key());
        }
        if matches!(protocol, Protocol::Query | Protocol::Ec2) && input.get("Version").is_none() {
            return Err(Error::new(
                400,
                "MissingParameter",
                "The request must contain the parameter Version",
            ));
        }
        let policy = session.role.as_ref().and_then(|role| self.roles.get(role));
        if let Some(policy) = policy {
            policy.check(&session.arn(place.partition()), service, input)?;
        }
        if self.settings.throttle && !self.buckets.take(&place, service, action) {
            return Err(protocol.throttled());
        }
        match (service, action) {
            ("sts", "AssumeRole") => sts::assume_role(self, &session, &place, input),
            ("sts", "GetCallerIdentity") => Ok(sts::caller_identity(&session, &place)),
            _ => {
                let unknown = || {
                    Error::new(
                        400,
                        "InvalidAction",
                        format!("The sandbox has no {service}:{action}"),
                    )
                };
                let operation = operations()
                    .find(|operation| operation.service == service && operation.action == action)
                    .ok_or_else(unknown)?;
                let home = if GLOBAL_SERVICES.contains(&service) {
                    place.global()
                } else {
                    place.clone()
                };
                let store = self.stores.entry(home).or_default();
                let stale = store.take_stale(action);
                (operation.handler)(&Read {
                    signing_region: signature.region,
                    input,
                    protocol,
                    place: &place,
                    store: stale.as_ref().unwrap_or(store),
                    page_size: self.settings.page_size,
                })
            }
        }
    }

    fn authenticate(&self, request: &Request, signature: &Signature) -> Result<Session, Error> {
        let protocol = Protocol::of(signature.service);
        let session = self
            .sessions
            .get(signature.key)
            .ok_or_else(|| protocol.unknown_key())?;
        if request.header("x-amz-security-token")
            != session.temporary.as_ref().map(|(token, _)| token.as_str())
        {
            return Err(protocol.unknown_key());
        }
        let is_switched_off = self
            .settings
            .opt_in_regions
            .iter()
            .any(|region| region == signature.region);
        if is_switched_off && session.account == Aws::HOME_ACCOUNT {
            return Err(protocol.unknown_key());
        }
        // Of the global services, only S3 takes a signature for any region.
        let is_misdirected = GLOBAL_SERVICES.contains(&signature.service)
            && signature.service != "s3"
            && ![
                "us-east-1",
                "cn-north-1",
                "cn-northwest-1",
                "us-gov-west-1",
                "eusc-de-east-1",
            ]
            .contains(&signature.region);
        let lacks_digest =
            signature.service == "s3" && request.header("x-amz-content-sha256").is_none();
        let is_stale = self.settings.clock_ahead > Duration::from_secs(300);
        if is_misdirected
            || lacks_digest
            || is_stale
            || !signature.is_valid(request, &session.secret)
        {
            return Err(Error::new(
                403,
                "SignatureDoesNotMatch",
                "The signature does not match the request.",
            ));
        }
        if session
            .temporary
            .as_ref()
            .is_some_and(|(_, expires)| *expires <= Timestamp::now())
        {
            return Err(protocol.expired());
        }
        Ok(session.clone())
    }
}
