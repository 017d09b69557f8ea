//! STS.

use std::ops::RangeInclusive;
use std::time::Duration;

use jiff::Timestamp;

use super::State;
use super::iam::Session;
use super::place::Place;
use super::wire::{Error, Input, Protocol, element, texts};
use crate::support::{iso, random_hex};

pub(super) fn assume_role(
    state: &mut State,
    caller: &Session,
    place: &Place,
    input: &Input,
) -> Result<String, Error> {
    let arn = input.get("RoleArn").unwrap_or_default();
    let name = input.get("RoleSessionName").unwrap_or_default();
    let external_id = input.get("ExternalId");
    validate("roleArn", arn, 20..=2048, ":/")?;
    validate("roleSessionName", name, 2..=64, "")?;
    external_id.map_or(Ok(()), |id| validate("externalId", id, 2..=1224, ":/"))?;
    // An hour is a role's default limit, and the only one for a chained session.
    let seconds = input
        .get("DurationSeconds")
        .unwrap_or("3600")
        .parse()
        .ok()
        .filter(|seconds| (900..=3600).contains(seconds));
    let seconds = seconds.ok_or_else(|| {
        Protocol::Query.invalid("DurationSeconds must be from 900 to the role's MaxSessionDuration")
    })?;

    let trusted = state.roles.get(arn).is_some_and(|policy| {
        !policy.distrusts
            && policy.session_name.as_ref().is_none_or(|only| only == name)
            && policy
                .external_id
                .as_deref()
                .is_none_or(|id| Some(id) == external_id)
    });
    // No trust policy here allows sts:SetSourceIdentity or sts:TagSession.
    let extras = input
        .get("SourceIdentity")
        .or(input.get("Tags.member.1.Key"))
        .is_some();
    if !trusted || extras || arn.split(':').nth(1) != Some(place.partition()) {
        return Err(Protocol::Query.denied(
            &caller.arn(place.partition()),
            &format!("sts:AssumeRole on resource: {arn}"),
        ));
    }

    let token = random_hex(120);
    let expires = Timestamp::now()
        + state
            .settings
            .credential_life
            .unwrap_or(Duration::from_secs(seconds));
    let session = Session {
        name: name.into(),
        temporary: Some((token.clone(), expires)),
        ..Session::lasting(arn)
    };
    let credentials = texts(&[
        ("AccessKeyId", &session.key),
        ("SecretAccessKey", &session.secret),
        ("SessionToken", &token),
        ("Expiration", &iso(expires)),
    ]);
    let user = texts(&[
        ("AssumedRoleId", &format!("AROASANDBOX:{name}")),
        ("Arn", &session.arn(place.partition())),
    ]);
    state.sessions.insert(session.key.clone(), session);
    Ok(element("Credentials", &credentials) + &element("AssumedRoleUser", &user))
}

pub(super) fn caller_identity(caller: &Session, place: &Place) -> String {
    texts(&[
        ("Arn", &caller.arn(place.partition())),
        ("UserId", &caller.key),
        ("Account", &caller.account),
    ])
}

fn validate(
    name: &str,
    value: &str,
    length: RangeInclusive<usize>,
    also: &str,
) -> Result<(), Error> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c) || also.contains(c);
    if length.contains(&value.len()) && value.chars().all(allowed) {
        return Ok(());
    }
    Err(Protocol::Query.invalid(format!(
        "1 validation error detected: Value '{value}' at '{name}' failed to satisfy constraint"
    )))
}
