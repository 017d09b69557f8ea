//! `ingress-action-invalid`: the annotations `actions.NAME`, `conditions.NAME` and `transforms.NAME`.
//!
//! The controller reads only those that a backend names, so the others are left alone.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::json::{self, Members};
use crate::base::text;
use crate::catalog::Kind;
use crate::check::kubernetes::{Backend, Field, INGRESS_PREFIX, Ingress};
use crate::check::live::Seen;
use crate::check::rules::annotations::Fault;
use crate::check::rules::pass::Pass;
use crate::config::Rule;

/// Each search for a near name reads all of an Ingress's actions, so only this many findings get one.
const MAX_SUGGESTIONS: usize = 10;

/// Where a `forward` action sends requests.
pub(super) enum Target {
    Service {
        name: String,
        port: String,
    },
    GroupName(String),
    /// The rules for ids look after it.
    GroupArn,
}

pub fn check<'a>(pass: &mut Pass<'a>, ingress: &Ingress<'a>) {
    let annotations: HashMap<&str, Field> = ingress.annotations_from("").into_iter().collect();
    let readable = |name: &str| {
        let field = annotations.get(name).copied();
        field.filter(|field| ingress.object.is_string_annotation(*field))
    };
    let mut checked = HashSet::new();
    let mut missing = 0;
    for backend in ingress.backends() {
        let name = backend.name.text();
        if !checked.insert((name, backend.is_action())) {
            continue;
        }
        let action = format!("actions.{name}");
        if backend.is_action() && !annotations.contains_key(action.as_str()) {
            report_missing(pass, ingress, backend, missing);
            missing += 1;
        }
        if let Some(field) = readable(&action).filter(|_| backend.is_action()) {
            let result = targets(field).and_then(|targets| named_groups(pass, ingress, &targets));
            report(pass, ingress, field, result);
        }
        if let Some(field) = readable(&format!("conditions.{name}")) {
            report(pass, ingress, field, each_object(field, condition));
        }
        if let Some(field) = readable(&format!("transforms.{name}")) {
            report(pass, ingress, field, each_object(field, transform));
        }
    }
}

fn report(pass: &mut Pass, ingress: &Ingress, field: Field, result: Result<(), Fault>) {
    let Err(Fault { problem, fix }) = result else {
        return;
    };
    let name = field.name().trim_start_matches(INGRESS_PREFIX);
    let message = format!("`{name}` {problem}");
    let rule = Rule::IngressActionInvalid;
    pass.add(ingress.object.error(rule, field.place(), message, fix));
}

/// Reports a backend without its action. `earlier` counts the Ingress's findings of this kind so far.
fn report_missing(pass: &mut Pass, ingress: &Ingress, backend: Backend, earlier: usize) {
    let name = backend.name.text();
    let mut fix = format!("add the annotation `{INGRESS_PREFIX}actions.{name}`");
    if earlier < MAX_SUGGESTIONS {
        let actions: Vec<&str> = ingress
            .annotations_from("actions.")
            .into_iter()
            .filter_map(|(key, _)| key.strip_prefix("actions."))
            .collect();
        if !actions.is_empty() {
            fix += &format!(", or name another: {}", text::suggest(name, &actions));
        }
    }
    let message = format!("there is no action `{name}`, so its requests get the status 503");
    let rule = Rule::IngressActionInvalid;
    pass.add(
        ingress
            .object
            .error(rule, backend.name.place(), message, fix),
    );
}

/// Tests an action, and gives the targets that it forwards to.
pub(super) fn targets(annotation: Field) -> Result<Vec<Target>, Fault> {
    const TYPES: [&str; 3] = ["forward", "redirect", "fixed-response"];
    let value = json::parse(annotation.text())?;
    let action = Members::of(&value)?;
    let (key, texts) = match action.required_text("type")? {
        "forward" => return forward(action),
        "redirect" => (
            "redirectConfig",
            &["host", "path", "port", "protocol", "query"][..],
        ),
        "fixed-response" => ("fixedResponseConfig", &["contentType", "messageBody"][..]),
        other => return Err(unknown_type(other, &TYPES)),
    };
    let settings = action.required_object(key)?;
    settings.required_text("statusCode")?;
    for key in texts {
        settings.text(key)?;
    }
    Ok(Vec::new())
}

fn unknown_type(found: &str, known: &[&str]) -> Fault {
    let problem = format!("has the unknown type `{found}`");
    Fault::new(problem, text::suggest(found, known))
}

fn forward(action: Members) -> Result<Vec<Target>, Fault> {
    let settings = match (target_group(action)?, action.object("forwardConfig")?) {
        (Some(group), None) => return Ok(vec![group]),
        (None, Some(settings)) => settings,
        (Some(_), Some(_)) => {
            let problem = "has both a target group and `forwardConfig`";
            return Err(Fault::new(problem, "keep one of them"));
        }
        (None, None) => {
            let fix = "add `targetGroupARN`, `targetGroupName` or `forwardConfig`";
            return Err(Fault::new("forwards to nothing", fix));
        }
    };
    if let Some(stickiness) = settings.object("targetGroupStickinessConfig")? {
        stickiness.flag("enabled")?;
        stickiness.number("durationSeconds")?;
    }
    let entries = settings.objects("targetGroups")?;
    if entries.is_empty() {
        return Err(json::missing("targetGroups"));
    }
    for entry in &entries {
        if entry.number("weight")?.is_none() && entries.len() > 1 {
            let problem = "forwards to several targets, and one has no `weight`";
            return Err(Fault::new(problem, "give each a weight"));
        }
    }
    entries.into_iter().map(target).collect()
}

fn target_group(members: Members) -> Result<Option<Target>, Fault> {
    let by_arn = members.text("targetGroupARN")?.map(|_| Target::GroupArn);
    let name = members.text("targetGroupName")?;
    Ok(by_arn.or(name.map(|name| Target::GroupName(name.to_owned()))))
}

/// One entry of `targetGroups`.
fn target(entry: Members) -> Result<Target, Fault> {
    match (target_group(entry)?, entry.text("serviceName")?) {
        (Some(group), None) => Ok(group),
        (None, Some(name)) => {
            let port = match entry.get("servicePort") {
                Some(Value::String(port)) => port.clone(),
                Some(port) => port.to_string(),
                None => return Err(json::missing("servicePort")),
            };
            let name = name.to_owned();
            Ok(Target::Service { name, port })
        }
        _ => Err(Fault::new(
            "has a target that is not either a Service or a target group",
            "give it one of `serviceName`, `targetGroupARN` and `targetGroupName`",
        )),
    }
}

/// Fails for a target group's name that AWS does not have.
fn named_groups(pass: &Pass, ingress: &Ingress, targets: &[Target]) -> Result<(), Fault> {
    let live = pass.live;
    for target in targets {
        if let Target::GroupName(name) = target
            && !ingress.object.is_made_up("targetGroupName", name)
            && matches!(live.by_name(Kind::TargetGroup, name), Seen::Missing)
        {
            return Err(Fault::new(
                format!(
                    "names `{name}`, which is no target group in {}",
                    live.place()
                ),
                live.suggest(Kind::TargetGroup, name, "create the target group first"),
            ));
        }
    }
    Ok(())
}

fn each_object(annotation: Field, test: fn(Members) -> Result<(), Fault>) -> Result<(), Fault> {
    let value = json::parse(annotation.text())?;
    Members::list_of(&value)?.into_iter().try_for_each(test)
}

fn condition(condition: Members) -> Result<(), Fault> {
    let key = match condition.text("field")? {
        Some("host-header") => "hostHeaderConfig",
        Some("path-pattern") => "pathPatternConfig",
        Some("http-header") => "httpHeaderConfig",
        Some("http-request-method") => "httpRequestMethodConfig",
        Some("source-ip") => "sourceIPConfig",
        Some("query-string") => return query_string(condition),
        // The controller passes over a field that it does not know.
        _ => return Ok(()),
    };
    let settings = condition.required_object(key)?;
    let values = settings.texts("values")?;
    let expressions = settings.texts("regexValues")?;
    match (values.is_empty(), expressions.is_empty()) {
        (true, true) => Err(json::missing("values")),
        (false, false) => Err(Fault::new(
            "has both `values` and `regexValues`",
            "keep one of them",
        )),
        _ => Ok(()),
    }
}

fn query_string(condition: Members) -> Result<(), Fault> {
    let settings = condition.required_object("queryStringConfig")?;
    let pairs = settings.objects("values")?;
    if pairs.is_empty() {
        return Err(json::missing("values"));
    }
    pairs
        .into_iter()
        .try_for_each(|pair| pair.required_text("value").map(drop))
}

fn transform(transform: Members) -> Result<(), Fault> {
    let key = match transform.required_text("type")? {
        "url-rewrite" => "urlRewriteConfig",
        "host-header-rewrite" => "hostHeaderRewriteConfig",
        other => return Err(unknown_type(other, &["url-rewrite", "host-header-rewrite"])),
    };
    let rewrites = transform.required_object(key)?.objects("rewrites")?;
    if rewrites.is_empty() {
        return Err(json::missing("rewrites"));
    }
    Ok(())
}
