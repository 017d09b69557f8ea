//! Planning in this process, against a scripted AWS.

use std::collections::{BTreeSet, VecDeque};
use std::fs;

use super::model::{Change, Plan, State};
use super::planner::plan_with;
use crate::config::{Cause, Config};
use crate::lookup::{Inventory, Need, Read, Reread, Source};
use crate::marker::tests::{ids, inventory};
use crate::render::tests::in_this_process;
use crate::workspace::Workspace;

const CONFIG: &str =
    "region: eu-west-1\nenvironments: {staging: {account: '111111111111', path: .}}";

/// Answers as the markers' test account, but leaves an id out of some of its answers.
#[derive(Default)]
struct Aws {
    /// The id that each further answer lacks. After these, answers are complete.
    omissions: VecDeque<&'static str>,
    repeats: usize,
}

impl Aws {
    fn omitting(omissions: &[&'static str]) -> Self {
        Self {
            omissions: omissions.iter().copied().collect(),
            repeats: 0,
        }
    }
}

impl Source for Aws {
    fn read(&mut self, needs: &BTreeSet<Need>, into: &mut Inventory) -> anyhow::Result<()> {
        let account = inventory();
        let omitted = ids(self.omissions.pop_front().unwrap_or_default());
        for need in needs {
            let listing = into.listing_mut(&need.region, need.kind);
            let all = account.listing(&need.region, need.kind);
            *listing.resources_mut() = all.map(|all| all.resources().to_vec()).unwrap_or_default();
            listing
                .resources_mut()
                .retain(|resource| resource.id != omitted);
            listing.set_state(need.part.clone(), Read::Done);
        }
        Ok(())
    }

    fn read_again(
        &mut self,
        needs: &BTreeSet<Need>,
        into: &mut Inventory,
    ) -> anyhow::Result<Reread> {
        self.repeats += 1;
        let before = serde_json::to_value(&into)?;
        self.read(needs, into)?;
        let is_same = before == serde_json::to_value(&into)?;
        Ok(if is_same {
            Reread::Same
        } else {
            Reread::Differs
        })
    }
}

fn plan_against(aws: &mut Aws, files: &[(&str, &str)]) -> Plan {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().to_owned();
    for (name, text) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), ids(text)).unwrap();
    }
    let config = Config::parse(CONFIG).unwrap();
    let environment = config.named("staging").unwrap();
    let workspace = Workspace::open(&root, &config, environment).unwrap();
    let mut inventory = Inventory::new(environment.account.clone(), environment.region.clone());
    let today = jiff::civil::date(2027, 1, 1);
    plan_with(in_this_process, &workspace, &[], &mut inventory, aws, today).unwrap()
}

pub(super) fn plan(files: &[(&str, &str)]) -> Plan {
    plan_against(&mut Aws::default(), files)
}

/// Plans `a.yaml` from its template and its committed text.
fn output(template: &str, committed: &str) -> Plan {
    plan(&[("a.yaml.gotmpl", template), ("a.yaml", committed)])
}

#[track_caller]
fn change(plan: &Plan) -> &Change {
    plan.files[0]
        .change
        .as_ref()
        .unwrap_or_else(|| panic!("no change in {plan:#?}"))
}

#[test]
fn each_file_has_its_own_state() {
    let plan = plan(&[
        ("changed.yaml", "a: TG/web/0 # arnsync: targetGroup web"),
        ("current.yaml", "a: TG/web/2 # arnsync: targetGroup web"),
        ("failed.yaml.gotmpl", "a: {{ if }}"),
        ("plain.yaml", "a: 1"),
        ("waiting.yaml.tera", "a: {{ vpc(name='gone') }}"),
    ]);
    let states: Vec<_> = plan.files.iter().map(|file| file.state()).collect();
    assert_eq!(
        states,
        [
            State::Changed,
            State::Current,
            State::Failed,
            State::Waiting
        ]
    );
}

#[test]
fn a_lookup_may_rest_on_the_answer_of_another() {
    let plan = output(
        "a: {{ securityGroup `default` (print `vpc=` (vpc `edge`)) }}",
        "",
    );
    assert!(
        change(&plan)
            .text
            .as_ref()
            .unwrap()
            .ends_with("a: sg-0000000d")
    );
}

#[test]
fn a_file_that_is_current_costs_no_second_read() {
    let mut aws = Aws::default();
    plan_against(
        &mut aws,
        &[("a.yaml", "a: TG/web/2 # arnsync: targetGroup web")],
    );
    assert_eq!(aws.repeats, 0);
}

#[test]
fn no_single_list_makes_an_id_dead() {
    let text = "a: [subnet-0000000a, subnet-0000000b, subnet-00000000] # arnsync: subnets tag:tier=private";
    let live = "subnet-0000000b";
    for omissions in [
        &[live][..],
        &["", live],
        &[live, "", live, "", live],
        &["", live, "", live, ""],
    ] {
        let plan = plan_against(&mut Aws::omitting(omissions), &[("a.yaml", text)]);
        let dropped: Vec<_> = change(&plan)
            .dropped
            .iter()
            .map(|dropped| &dropped.id)
            .collect();
        assert_eq!(dropped, ["subnet-00000000"], "{omissions:?}");
        assert_eq!(plan.files[0].dead, ["subnet-00000000"], "{omissions:?}");
    }
}

#[test]
fn a_port_counts_as_recreated_only_if_its_lookup_changed_it() {
    let template =
        "arn: {{ targetGroup `web` }}\nport: {{ targetGroup `web` `field=port` }}\nadmin: 8080\n";
    for (port, admin, expected) in [
        (80, 8080, Cause::Recreated),
        (8080, 9000, Cause::Edited),
        (80, 9000, Cause::Edited),
        (9000, 9000, Cause::Edited),
    ] {
        let plan = output(
            template,
            &format!("arn: TG/web/0\nport: {port}\nadmin: {admin}\n"),
        );
        assert_eq!(change(&plan).cause, expected, "{port} and {admin}");
    }
}

#[test]
fn an_id_that_leaves_a_list_is_named() {
    let plan = output(
        "a:\n{{- range subnets `tag:tier=public` }}\n- {{ . }}\n{{- end }}\n",
        "a:\n- subnet-00000000\n- subnet-0000000c\n",
    );
    assert_eq!(change(&plan).dropped[0].id, "subnet-00000000");
    assert_eq!(change(&plan).undone, []);
}

#[test]
fn a_bare_id_is_dead_only_if_it_was_this_environments() {
    let peer = ("peer.txt", "vpc-00000099");
    for (template, committed, dead) in [
        ("a: {{ vpc `edge` }}", "a: vpc-00000000", true),
        ("a: {{ vpc `gone` }}", "a: vpc-00000000", true),
        ("a: {{ vpc `edge` }}\nb: 1", "a: vpc-00000000", true),
        (
            "a: [{{ vpc `edge` }}, {{ file.Read `peer.txt` }}]",
            "a: [vpc-0000000b, vpc-00000099]",
            false,
        ),
        (
            "a: [{{ vpc `edge` }}, {{ file.Read `peer.txt` }}]",
            "a: [vpc-0000000b, vpc-00000098]",
            false,
        ),
        (
            "a: {{ vpc `far` `region=us-east-1` }}{{ if }}",
            "a: vpc-00000099",
            false,
        ),
    ] {
        let plan = plan(&[("a.yaml.gotmpl", template), ("a.yaml", committed), peer]);
        assert_eq!(
            !plan.files[0].dead.is_empty(),
            dead,
            "{template} over {committed}"
        );
    }
}

#[test]
fn what_a_formatter_did_stays_even_through_a_repair() {
    let template = "a: '{{ targetGroup `web` }}'\nb: [1, 2]\n";
    let formatted = |id: &str| {
        ids(&format!(
            "# Generated by arnsync from a.yaml.gotmpl. Do not edit.\na: \"{id}\"\nb:\n  - 1\n  - 2\n"
        ))
    };
    assert_eq!(
        output(template, &formatted("TG/web/2")).files[0].state(),
        State::Current
    );

    let plan = output(template, &formatted("TG/web/0"));
    assert_eq!(change(&plan).text, Some(formatted("TG/web/2")));
    assert_eq!(change(&plan).cause, Cause::Recreated);
}

#[test]
fn a_change_knows_the_edit_that_it_takes_back() {
    let text =
        |tag: &str, arn: &str| format!("tag: {tag} # {{\"$imagepolicy\": \"shop\"}}\narn: {arn}\n");
    let plan = output(
        &text("1.0.0", "{{ targetGroup `web` }}"),
        &text("1.4.0", "TG/web/0"),
    );
    let [undone] = &change(&plan).undone[..] else {
        panic!("{plan:#?}")
    };
    assert_eq!((undone.line, undone.tool.as_deref()), (1, Some("Flux")));
    assert!(undone.old.starts_with("tag: 1.4.0"));
    assert!(undone.new.as_ref().unwrap().starts_with("tag: 1.0.0"));
}

#[test]
fn a_header_counts_only_where_its_template_renders() {
    let headed =
        |template: &str| format!("# Generated by arnsync from {template}. Do not edit.\na: 1\n");
    let plan = plan(&[
        ("a.yaml.tera", "a: 1\n"),
        ("a.yaml", &headed("a.yaml.gotmpl")),
        ("copy/gone.yaml", &headed("gone.yaml.gotmpl")),
        ("gone.yaml", &headed("gone.yaml.gotmpl")),
    ]);
    let changes: Vec<_> = plan
        .proposed()
        .map(|(file, change)| (file.path.as_str(), change.text.clone()))
        .collect();
    assert_eq!(
        changes,
        [("a.yaml", Some(headed("a.yaml.tera"))), ("gone.yaml", None)]
    );
    assert_eq!(plan.warnings[0].file, "copy/gone.yaml");
}
