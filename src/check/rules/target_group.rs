//! The rules that hold a binding against the target group that it names.

use super::pass::Pass;
use super::vpcs;
use crate::base::arn::Arn;
use crate::catalog::{Kind, Resource};
use crate::check::kubernetes::{Binding, Field, Type};
use crate::check::live::Seen;
use crate::config::{Environment, Rule};

/// How the ARN lies outside the environment, if it does.
pub(super) fn elsewhere(binding: &Binding, arn: &str, environment: &Environment) -> Option<String> {
    let arn = Arn::parse(arn)?;
    let region = &environment.region;
    let account = &environment.account;
    let (what, found, own) = [
        ("partition", arn.partition, region.partition()),
        ("region", arn.region, region.as_str()),
        ("account", arn.account, account.as_str()),
    ]
    .into_iter()
    .find(|(what, found, own)| found != own && !(*what == "account" && binding.assumes_role()))?;
    Some(format!(
        "its target group is in {what} {found}, but `{}` is in {own}",
        environment.name
    ))
}

/// Checks the target group that a binding names, and returns it if AWS shows it.
pub(super) fn check<'a>(pass: &mut Pass<'a>, binding: &Binding<'a>) -> Option<&'a Resource> {
    let object = &binding.object;
    let is_string = |field: &Field| Type::of(field.value) == Type::String;
    let malformed = |field: Field, what: &str, function: &str| {
        let message = format!("`{}` is not {what}", field.text());
        let fix = format!("fill it in with a `{function}` lookup, and render again");
        object.error(Rule::ArnMalformed, field.place(), message, fix)
    };
    if let Some(vpc) = object.spec("vpcID").filter(is_string) {
        pass.claim(object, vpc.text());
        if !Kind::Vpc.is_id(vpc.text()) {
            pass.add(malformed(vpc, "a VPC id", "vpc"));
        }
    }
    // A script that found no target group prints `null`.
    let null = object
        .written(&["spec", "targetGroupARN"])
        .filter(|arn| arn.says_null() && binding.group_name().is_none());
    let (field, seen) = match binding.arn().filter(is_string).or(null) {
        Some(arn) => {
            pass.claim(object, arn.text());
            if !Kind::TargetGroup.is_id(arn.text()) {
                pass.add(malformed(arn, "a target group's ARN", "targetGroup"));
                return None;
            }
            if let Some(message) = elsewhere(binding, arn.text(), pass.environment) {
                let fix = "look it up with `targetGroup`, which asks this environment's account and region";
                pass.add(object.error(Rule::TgbWrongEnvironment, arn.place(), message, fix));
                return None;
            }
            (
                arn,
                (!binding.assumes_role()).then(|| pass.live.by_id(arn.text()))?,
            )
        }
        None => {
            let name = binding
                .group_name()
                .filter(is_string)
                .filter(|name| !binding.assumes_role() && !object.has_made_up_value(*name))?;
            (name, pass.live.by_name(Kind::TargetGroup, name.text()))
        }
    };
    if let Some(message) = vpcs::orphaned(pass.live, seen) {
        let rule = Rule::TargetGroupOrphaned;
        let finding = object.error(rule, field.place(), message, vpcs::REPLACE_ORPHAN);
        pass.add(finding.warning());
    }
    match seen {
        Seen::Found(group) => compare(pass, binding, field, group),
        Seen::Missing if pass.environment.watch.ignores(field.text()) => {}
        Seen::Missing => {
            let text = field.text();
            let live = pass.live;
            let fix = match binding.arn() {
                Some(_) => live.successor(Kind::TargetGroup, text),
                None => live.suggest(Kind::TargetGroup, text, "create the target group first"),
            };
            let message = format!("there is no target group `{text}` in {}", live.place());
            pass.add(object.error(Rule::TgbTargetGroupMissing, field.place(), message, fix));
        }
        Seen::Unknown => {}
    }
    seen.found()
}

/// What AWS says for a field of a binding.
pub(super) fn fact<'a>(group: &'a Resource, key: &str) -> Option<&'a str> {
    match key {
        "vpcID" => group.field("vpcId"),
        "targetGroupProtocol" => group.field("protocol"),
        "ipAddressType" => group.field(key).or(Some("ipv4")),
        _ => group.field(key),
    }
}

/// Reports the binding's fields that contradict its target group.
fn compare(pass: &mut Pass, binding: &Binding, reference: Field, group: &Resource) {
    let object = &binding.object;
    if let Some(other @ ("lambda" | "alb")) = group.field("targetType") {
        let message =
            format!("its target group has `{other}` targets, so pods and nodes cannot join it");
        let fix = "use a target group with ip or instance targets";
        return pass.add(object.error(
            Rule::TgbTargetTypeMismatch,
            reference.place(),
            message,
            fix,
        ));
    }
    for (key, rule) in [
        ("targetType", Rule::TgbTargetTypeMismatch),
        ("vpcID", Rule::TgbFactMismatch),
        ("ipAddressType", Rule::TgbFactMismatch),
        ("targetGroupProtocol", Rule::TgbFactMismatch),
    ] {
        let Some((field, actual)) = object.spec(key).zip(fact(group, key)) else {
            continue;
        };
        // A slip of case or shape has a finding already.
        let written = field.text();
        if written.eq_ignore_ascii_case(actual) || key == "vpcID" && !Kind::Vpc.is_id(written) {
            continue;
        }
        let message = format!("`{key}` is `{written}`, but the target group has `{actual}`");
        pass.add(object.error(
            rule,
            field.place(),
            message,
            format!("write `{key}: {actual}`"),
        ));
    }
}
