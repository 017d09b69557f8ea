//! Finds out who is calling and what for, and hands the call to its service.

use jiff::Timestamp;

use super::iam::Session;
use super::signature::Signature;
use super::wire::{Error, Input, Protocol, Read};
use super::{Aws, Place, State, acm, ec2, elb, ssm, sts, waf};
use crate::calls::{Call, Service};
use crate::faults::Fault;
use crate::http::{Answer, Endpoint, Reply, Request};

type Handler = fn(&Read) -> Result<String, Error>;

const READS: &[(&str, &str, Handler)] = &[
    (
        "elasticloadbalancing",
        "DescribeTargetGroups",
        elb::target_groups,
    ),
    (
        "elasticloadbalancing",
        "DescribeLoadBalancers",
        elb::load_balancers,
    ),
    ("elasticloadbalancing", "DescribeTags", elb::tags),
    ("ec2", "DescribeVpcs", ec2::vpcs),
    ("ec2", "DescribeSubnets", ec2::subnets),
    ("ec2", "DescribeSecurityGroups", ec2::security_groups),
    (
        "ec2",
        "DescribeVpcEndpointServiceConfigurations",
        ec2::endpoint_services,
    ),
    ("acm", "ListCertificates", acm::list),
    ("acm", "DescribeCertificate", acm::describe),
    ("acm", "ListTagsForCertificate", acm::tags),
    ("wafv2", "ListWebACLs", waf::list),
    ("wafv2", "ListTagsForResource", waf::tags),
    ("ssm", "GetParameters", ssm::get),
];

pub(crate) fn actions() -> impl Iterator<Item = &'static str> {
    READS
        .iter()
        .map(|(_, action, _)| *action)
        .chain(["AssumeRole", "GetCallerIdentity"])
}

impl Endpoint for Aws {
    fn describe(&self, request: &Request) -> Call {
        let (input, signature) = (
            Input::parse(request),
            Signature::parse(request).unwrap_or_default(),
        );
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
        let (input, protocol) = (Input::parse(request), Protocol::of(signature.service));
        let body = self.state.lock().perform(request, &signature, &input);
        body.map(|body| protocol.reply(&input.action, &body))
            .map_err(|error| protocol.error(error))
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
                &format!("{service}:{}", Input::parse(request).action),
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
        let (service, action) = (signature.service, input.action.as_str());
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
        if protocol != Protocol::Json && input.get("Version").is_none() {
            return Err(Error::new(
                400,
                "MissingParameter",
                "The request must contain the parameter Version",
            ));
        }
        let policy = session.role.as_ref().and_then(|role| self.roles.get(role));
        if policy.is_some_and(|policy| policy.denied.contains(action)) {
            return Err(protocol.denied(
                &session.arn(place.partition()),
                &format!("{service}:{action}"),
            ));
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
                let (.., handler) = READS
                    .iter()
                    .find(|row| (row.0, row.1) == (service, action))
                    .ok_or_else(unknown)?;
                let store = self.stores.entry(place.clone()).or_default();
                let stale = store.take_stale(action);
                handler(&Read {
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
        if !signature.is_valid(request, &session.secret) {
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
