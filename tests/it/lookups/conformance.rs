//! What every kind must do. The kinds come from `config/kinds.json`, which follows the catalog, so a
//! new kind fails here until the sandbox has it too.

use arnsync_sandbox::{Aws, Kind, Region, Resource};
use serde::Deserialize;

use super::{assert_answers, assert_misses, go, marker};
use crate::harness::*;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub function: String,
    fields: Vec<String>,
    id_fields: Vec<String>,
    selectors: Vec<String>,
}

/// Every kind but `parameter`, which has no id.
pub fn entries() -> Vec<Entry> {
    let mut entries: Vec<Entry> =
        serde_json::from_str(include_str!("../../../config/kinds.json")).unwrap();
    entries.retain(|entry| !entry.id_fields.is_empty());
    entries
}

impl Entry {
    fn create(&self, aws: &Region, name: &str) -> Resource {
        let kind = Kind::of_function(&self.function);
        aws.create(
            kind.unwrap_or_else(|| panic!("the sandbox has no {}", self.function)),
            name,
        )
    }

    /// A YAML key for the field. Some values are ids only under a key that says what they are.
    fn key(&self, field: &str) -> String {
        match (self.function.as_str(), field) {
            ("s3Bucket", "name") => "bucket".to_owned(),
            (function, "id") => format!("{function}Id"),
            (function, _) => format!("{function}-{field}"),
        }
    }

    fn takes(&self, selector: &str) -> bool {
        self.selectors.iter().any(|taken| taken == selector)
    }

    /// A lookup with this selector, and any other that the kind requires.
    fn lookup(&self, selector: &str) -> String {
        let owner = if self.takes("owner") {
            "|owner=self"
        } else {
            ""
        };
        format!("{}|{selector}{owner}", self.function)
    }

    fn by_name(&self, name: &str) -> String {
        if self.takes("name") {
            self.lookup(name)
        } else {
            self.lookup(&format!("loadBalancer={name}|port=80"))
        }
    }
}

/// A resource named `wanted` of each kind, on the page after another.
fn populate(aws: &Region) -> Vec<(Entry, Resource)> {
    let create = |entry: Entry| {
        entry.create(aws, "other").tag("team", "other");
        let wanted = entry.create(aws, "wanted").tag("team", "a & b");
        (entry, wanted)
    };
    entries().into_iter().map(create).collect()
}

fn borrowed(cases: &[(String, String)]) -> Vec<(&str, &str)> {
    cases
        .iter()
        .map(|(lookup, text)| (lookup.as_str(), text.as_str()))
        .collect()
}

/// Lookups of every field and by every common selector, with their values.
fn cases(kinds: &[(Entry, Resource)]) -> Vec<(String, String)> {
    let mut cases = Vec::new();
    for (entry, resource) in kinds {
        let id = resource.field(&entry.fields[0]);
        for field in &entry.fields {
            cases.push((
                format!("{}|field={field}", entry.by_name("wanted")),
                resource.field(field),
            ));
        }
        for (selector, argument) in [("prefix", "prefix=want"), ("tag", "tag:team=a & b")] {
            if entry.takes(selector) {
                cases.push((entry.lookup(argument), id.clone()));
            }
        }
    }
    cases
}

#[test]
fn every_kind_gives_every_field_with_no_more_than_the_printed_policy() {
    let project = Project::new();
    project
        .sandbox
        .aws
        .configure(|settings| settings.page_size = Some(1));
    let cases = cases(&populate(&project.staging));
    let template: String = cases.iter().map(|(lookup, _)| go(lookup) + "\n").collect();
    project.write("environments/staging/all.txt.gotmpl", template);
    let policy = project
        .run(&["iam-policy", "--only", "read"])
        .exits(0)
        .json();
    let actions: Vec<String> =
        serde_json::from_value(policy["Statement"][0]["Action"].clone()).unwrap();
    project.sandbox.aws.role(&role(STAGING)).allow_only(actions);
    assert_answers(&project, &borrowed(&cases));
}

#[test]
fn every_kind_waits_for_a_name_that_is_not_there() {
    let project = Project::new();
    let cases = Vec::from_iter(
        entries()
            .iter()
            .map(|entry| (entry.by_name("absent"), "nothing matches".to_owned())),
    );
    assert_misses(&project, "waiting", &borrowed(&cases));
}

#[test]
fn a_marker_follows_every_id_through_a_recreation_and_notices_its_death() {
    const FILE: &str = "environments/staging/ids.yaml";
    let project = Project::new();
    let kinds = populate(&project.staging);
    let ids = || {
        kinds.iter().flat_map(|(entry, resource)| {
            entry
                .id_fields
                .iter()
                .map(move |field| (entry, resource, field))
        })
    };
    let text = || {
        let line = |(entry, resource, field): (&Entry, &Resource, &String)| {
            let key = entry.key(field);
            let lookup = format!("{}|field={field}", entry.by_name("wanted"));
            format!("{key}: \"{}\" {}\n", resource.field(field), marker(&lookup))
        };
        String::from_iter(ids().map(line))
    };
    project.write(FILE, text());
    project.run(&["plan"]).exits(0);
    let watched = project.run(&["ids", "--format", "json"]).exits(0).json();
    let rows = watched["ids"].as_array().unwrap();
    assert_eq!(rows.len(), ids().count());
    for (row, (entry, ..)) in rows.iter().zip(ids()) {
        assert!(
            row["kind"] == entry.function && row["state"] == "live",
            "{row}"
        );
    }

    for (_, resource) in &kinds {
        resource.recreate();
    }
    project.run(&["render"]).exits(0);
    assert_eq!(project.read(FILE), text());

    for (_, resource) in &kinds {
        resource.delete();
    }
    let dead = format!("{} dead ids", ids().count());
    project.run(&["plan"]).exits(3).says(&[&dead]);
}

#[test]
fn adopt_finds_a_lookup_for_every_kind() {
    const FILE: &str = "environments/staging/ids.yaml";
    let project = Project::new();
    let kinds = populate(&project.staging);
    let line = |(entry, resource): &(Entry, Resource)| {
        let field = &entry.fields[0];
        format!("{}: {}\n", entry.key(field), resource.field(field))
    };
    project.write(FILE, String::from_iter(kinds.iter().map(line)));
    project.run(&["adopt", "--write", "--all"]).exits(0);
    let watched = project.run(&["ids", "--format", "json"]).exits(0).json();
    let rows = watched["ids"].as_array().unwrap();
    assert_eq!(rows.len(), kinds.len());
    for row in rows {
        assert!(row["keptBy"].is_string(), "{row}");
    }
    project.run(&["plan"]).exits(0);
}

#[test]
fn secrets_in_the_replies_reach_no_inventory_log_or_database() {
    let lookups = |aws: &Region| -> String {
        let kinds = populate(aws);
        kinds
            .iter()
            .map(|(entry, _)| go(&entry.by_name("wanted")) + "\n")
            .collect()
    };
    let project = Project::new();
    project.write(
        "environments/staging/all.txt.gotmpl",
        lookups(&project.staging),
    );
    let inventory = project
        .run(&["inventory"])
        .exits(0)
        .says(&["cloudfront.net", "rds.amazonaws.com"]);
    assert!(!inventory.text().contains(Aws::PLANTED_SECRET));

    let stage = Stage::new("").set("ARNSYNC_LOG", "trace");
    let template = lookups(&stage.staging);
    stage.repo.commit(
        "main",
        "Look everything up",
        [("environments/staging/all.txt.gotmpl", template)],
    );
    let world = stage.serve();
    assert!(
        world
            .repo
            .file(BRANCH, "environments/staging/all.txt")
            .is_some()
    );
    assert!(!world.server.log().contains(Aws::PLANTED_SECRET));
    let files = walkdir::WalkDir::new(world.data.path())
        .into_iter()
        .flatten();
    let stored: Vec<_> = files
        .filter_map(|file| std::fs::read(file.path()).ok())
        .collect();
    let holds = |text: &str| {
        stored
            .iter()
            .any(|bytes| String::from_utf8_lossy(bytes).contains(text))
    };
    assert!(
        holds("hostedZone wanted"),
        "the database is among the files"
    );
    assert!(!holds(Aws::PLANTED_SECRET));
}
