//! Keeps the files that follow from the catalog current. `UPDATE_GENERATED=1 cargo test` rewrites them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::kind::Kind;
use super::pattern::{Pattern, Recreation};
use super::spec::{Field, Form, Selector, Tags};

fn path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(file)
}

#[track_caller]
fn assert_current(file: &str, wanted: &str) {
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(path(file), wanted).unwrap();
    }
    assert!(
        std::fs::read_to_string(path(file)).is_ok_and(|found| found == wanted),
        "{file} is behind the catalog; run `UPDATE_GENERATED=1 cargo test --lib generated`"
    );
}

/// The page with a new table between the comments that carry this name.
fn with_table(page: &str, name: &str, head: &[&str], row: fn(Kind) -> Vec<String>) -> String {
    let opening = format!("<!-- generated: {name} -->\n");
    let (before, rest) = page.split_once(&opening).unwrap();
    let (_, after) = rest.split_once("<!-- end -->").unwrap();
    let mut table = format!("| {} |\n|{}\n", head.join(" | "), "---|".repeat(head.len()));
    for kind in Kind::all() {
        table += &format!("| {} |\n", row(kind).join(" | "));
    }
    format!("{before}{opening}{table}<!-- end -->{after}")
}

fn as_code(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let words = words.into_iter().map(|word| format!("`{}`", word.as_ref()));
    words.collect::<Vec<_>>().join(", ")
}

fn patterns(field: &Field) -> &'static [Pattern] {
    match field.form {
        Form::Id(patterns) => patterns,
        Form::Hash | Form::IdOf(_) | Form::Plain => &[],
    }
}

fn all_actions(kind: Kind) -> BTreeSet<String> {
    let mut actions = kind.read_actions();
    actions.extend(kind.spec().tags.action());
    actions
}

fn function_row(kind: Kind) -> Vec<String> {
    let spec = kind.spec();
    let names = || spec.fields.iter().map(|field| field.name);
    let mut selectors: Vec<String> = spec
        .selectors
        .iter()
        .map(|own| format!("{}=", own.word()))
        .collect();
    selectors.extend(
        spec.pick
            .map(|picking| format!("pick={}", picking.pick().word())),
    );
    vec![
        as_code([spec.function].into_iter().chain(spec.plural)),
        spec.named_by.to_owned(),
        as_code(names().take(1)),
        as_code(names().skip(1)),
        as_code(selectors),
    ]
}

fn recreation_row(kind: Kind) -> Vec<String> {
    let spec = kind.spec();
    let changes = |pattern: &Pattern| pattern.recreation == Recreation::Changes;
    let changing = spec
        .fields
        .iter()
        .filter(|field| patterns(field).first().is_some_and(changes));
    let yes_if = |fact: bool| if fact { "yes" } else { "" }.to_owned();
    vec![
        as_code([spec.function]),
        as_code(changing.map(|field| field.name)),
        yes_if(spec.holds_data),
        yes_if(kind.is_global()),
        as_code(spec.terraform.iter().map(|(resource, _)| resource)),
    ]
}

fn call_row(kind: Kind) -> Vec<String> {
    let tags = &kind.spec().tags;
    let action = as_code(tags.action());
    let tag_calls = match tags {
        Tags::None => "takes no `tag:`".to_owned(),
        Tags::Included => String::new(),
        Tags::Elb => format!("{action}, one call per 20"),
        Tags::Each { .. } => format!("{action}, one call each"),
    };
    vec![
        as_code([kind.name()]),
        as_code(kind.read_actions()),
        tag_calls,
    ]
}

#[test]
fn the_manuals_tables_are_current() {
    let file = "docs/lookups.md";
    let mut page = std::fs::read_to_string(path(file)).unwrap();
    let head = [
        "Function",
        "A name is matched against",
        "Gives",
        "Other fields",
        "Selectors of its own",
    ];
    page = with_table(&page, "functions", &head, function_row);
    let head = [
        "Function",
        "Changes on recreation",
        "Holds data",
        "Global",
        "In Terraform",
    ];
    page = with_table(&page, "recreation", &head, recreation_row);
    page = with_table(
        &page,
        "calls",
        &["Function", "IAM actions", "With `tag:`, also"],
        call_row,
    );
    assert_current(file, &page);
}

#[test]
fn the_terraform_roles_actions_are_current() {
    // Parameters are allowed by name, in a statement of their own.
    let kinds = Kind::all().filter(|kind| *kind != Kind::Parameter);
    let actions: BTreeMap<_, _> = kinds.map(|kind| (kind.name(), all_actions(kind))).collect();
    assert_current(
        "deploy/terraform/role/actions.json",
        &format!("{:#}\n", json!(actions)),
    );
}

#[test]
fn the_terraform_event_rules_are_current() {
    let mut calls: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    let mut ec2_prefixes = BTreeSet::new();
    for spec in Kind::all().map(Kind::spec) {
        calls
            .entry(spec.service.name)
            .or_default()
            .extend(spec.events);
        if spec.service.name == "ec2" {
            let id = spec.fields.iter().find(|field| field.name == "id").unwrap();
            ec2_prefixes.insert(patterns(id)[0].hint);
        }
    }
    let events = json!({"calls": calls, "ec2_prefixes": ec2_prefixes});
    assert_current(
        "deploy/terraform/events/events.json",
        &format!("{events:#}\n"),
    );
}

/// Other programs can read this file, and the conformance test takes its kinds from it.
#[test]
fn the_list_of_kinds_is_current() {
    let describe = |kind: Kind| {
        let spec = kind.spec();
        let fields = spec.fields.iter();
        let selectors = Selector::all().filter(|selector| kind.takes(*selector));
        json!({
            "function": spec.function,
            "service": spec.service.name,
            "fields": Vec::from_iter(fields.clone().map(|field| field.name)),
            "idFields": Vec::from_iter(fields.filter(|field| field.identifies()).map(|field| field.name)),
            "selectors": Vec::from_iter(selectors.map(Selector::word)),
            "holdsData": spec.holds_data,
            "actions": all_actions(kind),
            "events": spec.events,
            "terraform": BTreeMap::from_iter(spec.terraform.iter().copied()),
        })
    };
    let kinds: Value = Kind::all().map(describe).collect();
    assert_current("config/kinds.json", &format!("{kinds:#}\n"));
}

/// The benchmark gives ripgrep this file, so that both programs search for the same shapes.
#[test]
fn the_benchmarks_shapes_are_current() {
    let group_name = regex::Regex::new(r"\(\?<\w+>").unwrap();
    let matchers = super::shape::MATCHERS.iter();
    let lines = matchers.filter(|matcher| !matcher.is_hash).map(|matcher| {
        // ripgrep allows each group's name only once, and no line break.
        let expression = group_name.replace_all(matcher.searching().as_str(), "(?:");
        expression.replace(r"\n", r"\r") + "\n"
    });
    assert_current("benches/targets/shapes.txt", &lines.collect::<String>());
}
