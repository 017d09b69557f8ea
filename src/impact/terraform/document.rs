//! Turns bytes into plans, and tells what a file is when it is no plan.

use std::collections::BTreeMap;
use std::io::Read;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::base::diagnostic::Diagnostic;
use crate::base::text;

const MAX_PLAN_BYTES: u64 = 1 << 30;

/// What messages call a plan that is piped in.
pub const STANDARD_INPUT: &str = "standard input";

const MAKE_ONE: &str =
    "run `terraform plan -out tfplan`, and then `terraform show -json tfplan > plan.json`";

/// The parts of a plan that are looked at. They point into its text, so nothing large is copied.
pub(super) struct Plan<'a> {
    pub resources: Vec<ResourceChange<'a>>,
    pub configuration: Option<&'a RawValue>,
    pub variables: Option<&'a RawValue>,
}

/// One entry of `resource_changes`.
#[derive(Deserialize)]
pub(super) struct ResourceChange<'a> {
    pub address: String,
    #[serde(default)]
    mode: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// Present for an old copy that an interrupted replacement has left behind.
    pub deposed: Option<String>,
    pub action_reason: Option<String>,
    #[serde(borrow)]
    pub change: Difference<'a>,
}

#[derive(Deserialize)]
pub(super) struct Difference<'a> {
    pub actions: Vec<String>,
    #[serde(borrow)]
    pub before: Option<&'a RawValue>,
    #[serde(borrow)]
    pub after: Option<&'a RawValue>,
    #[serde(borrow)]
    pub after_unknown: Option<&'a RawValue>,
    #[serde(borrow)]
    pub before_sensitive: Option<&'a RawValue>,
    #[serde(borrow)]
    pub after_sensitive: Option<&'a RawValue>,
    #[serde(borrow)]
    pub replace_paths: Option<&'a RawValue>,
}

/// The members of a JSON object, not yet parsed.
pub(super) type Members<'a> = BTreeMap<String, &'a RawValue>;

/// Whether a file that starts with this text is a plan or a state, in whatever order its members are.
pub fn is_plan_or_state(start: &str) -> bool {
    let has = |key: &str| start.contains(&format!("\"{key}\":"));
    let others = ["lineage", "format_version", "resource_changes"];
    text::without_bom(start).trim_start().starts_with('{')
        && has("terraform_version")
        && others.into_iter().any(has)
}

/// Reads all of the input as text.
pub(super) fn read_text(input: impl Read, name: &str) -> Result<String, Diagnostic> {
    let mut bytes = Vec::new();
    input
        .take(MAX_PLAN_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| Diagnostic::new(name, format!("cannot read this file: {error}")))?;
    if bytes.len() as u64 > MAX_PLAN_BYTES {
        let error = Diagnostic::new(name, "this plan is larger than 1 GiB");
        return Err(error.fix("plan a part of the configuration at a time, with `-target`"));
    }
    if bytes.starts_with(b"PK\x03\x04") {
        return Err(saved_plan(name));
    }
    // UTF-16 without a byte order mark passes for UTF-8 with zero bytes in it.
    let text = String::from_utf8(bytes).ok();
    text.filter(|text| !text.contains('\0')).ok_or_else(|| {
        Diagnostic::new(name, "this file is not UTF-8 text").fix(
            "write it again with `terraform show -json tfplan > plan.json`; Windows PowerShell's `>` \
             writes UTF-16, so use `| Out-File -Encoding utf8 plan.json` there",
        )
    })
}

/// Parses a plan, or several that follow one another.
pub(super) fn parse<'a>(text: &'a str, name: &str) -> Result<Vec<Plan<'a>>, Diagnostic> {
    let text = text::without_bom(text);
    let documents = serde_json::Deserializer::from_str(text).into_iter::<Members>();
    let mut plans = Vec::new();
    for members in documents {
        let members = members.map_err(|error| not_json(text, name, &error))?;
        plans.push(plan(&members, name)?);
    }
    if plans.is_empty() {
        return Err(Diagnostic::new(name, "this file is empty").fix(MAKE_ONE));
    }
    Ok(plans)
}

fn plan<'a>(members: &Members<'a>, name: &str) -> Result<Plan<'a>, Diagnostic> {
    let has = |key: &str| members.contains_key(key);
    let refuse = |message: &str, fix: &str| Err(Diagnostic::new(name, message).fix(fix));
    if has("@level") || has("@message") {
        let message = "this is the log that `terraform plan -json` prints, not a plan";
        return refuse(message, MAKE_ONE);
    }
    if has("encrypted_data") {
        return Err(saved_plan(name));
    }
    if let Some(version) = members.get("format_version") {
        check_version(version, name)?;
    }
    if members.get("errored").is_some_and(|it| it.get() == "true") {
        return refuse(
            "this plan ended with an error, so it may lack changes",
            &format!("correct what `terraform plan` reports; then {MAKE_ONE}"),
        );
    }
    if !has("resource_changes") && !has("planned_values") {
        // `terraform show -json` prints only the version for an empty state.
        let is_state =
            has("lineage") || has("values") || has("format_version") && members.len() <= 2;
        let message = if is_state {
            "this is a Terraform state, not a plan"
        } else {
            "this JSON is not a Terraform plan"
        };
        return refuse(message, MAKE_ONE);
    }
    let listed = members
        .get("resource_changes")
        .map_or("null", |it| it.get());
    // The parser's own message may quote a value.
    let Ok(resources) = serde_json::from_str::<Option<Vec<ResourceChange>>>(listed) else {
        let message = "the `resource_changes` of this plan are not as Terraform writes them";
        return refuse(message, MAKE_ONE);
    };
    let mut resources = resources.unwrap_or_default();
    resources.retain(|resource| resource.mode != "data" && resource.type_name.starts_with("aws_"));
    Ok(Plan {
        resources,
        configuration: members.get("configuration").copied(),
        variables: members.get("variables").copied(),
    })
}

/// Refuses a format whose members may mean something else.
fn check_version(version: &RawValue, name: &str) -> Result<(), Diagnostic> {
    let major = version.get().trim_matches('"').split('.').next();
    let message = match major.and_then(|major| major.parse::<u8>().ok()) {
        Some(1) => return Ok(()),
        Some(major) => {
            format!("this plan has `format_version` {major}.x, and arnsync reads only 1.x")
        }
        None => "this plan has an unknown `format_version`, and arnsync reads only 1.x".to_owned(),
    };
    let fix =
        "upgrade arnsync, or run `terraform show -json` of Terraform or OpenTofu 1.1 or later";
    Err(Diagnostic::new(name, message).fix(fix))
}

fn saved_plan(name: &str) -> Diagnostic {
    let file = if name == STANDARD_INPUT {
        "tfplan"
    } else {
        name
    };
    Diagnostic::new(
        name,
        "this is a saved plan in Terraform's binary format, not JSON",
    )
    .fix(format!(
        "run `terraform show -json {file} > plan.json`, and name that file"
    ))
}

/// Says where the JSON ends, without the parser's own message, which may quote a value.
fn not_json(text: &str, name: &str, error: &serde_json::Error) -> Diagnostic {
    let (message, fix) = if text.starts_with("[command]") {
        (
            "this plan starts with the output of setup-terraform's wrapper",
            "set `terraform_wrapper: false`, or `tofu_wrapper: false`, on that action",
        )
    } else if error.is_eof() {
        ("this plan is cut off", MAKE_ONE)
    } else {
        ("this is not a plan in JSON", MAKE_ONE)
    };
    let error = Diagnostic::new(name, message).line(error.line().max(1));
    error.fix(fix)
}
