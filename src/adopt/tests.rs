use std::collections::BTreeSet;

use proptest::prelude::*;

use super::candidate::Candidate;
use super::run::Adoption;
use super::style::CommentStyle;
use super::{Action, Options, Pasted, Status};
use crate::base::repo_path::RepoPath;
use crate::config::Config;
use crate::lookup::{Inventory, Need, Reread, Source};
use crate::marker::tests::properties::{files, jumbles, seeded};
use crate::marker::tests::{SAVINGS, ids, inventory, read};
use crate::workspace::{FileIds, IdIndex};

/// Stands for AWS where the inventory already holds all that may be read.
struct Denies;

impl Source for Denies {
    fn read(&mut self, needs: &BTreeSet<Need>, inventory: &mut Inventory) -> anyhow::Result<()> {
        needs.iter().for_each(|need| inventory.deny(need, "denied"));
        Ok(())
    }

    fn read_again(&mut self, _: &BTreeSet<Need>, _: &mut Inventory) -> anyhow::Result<Reread> {
        Ok(Reread::Same)
    }
}

/// The rows for a file, and its new text if it gains a marker.
fn adopt(name: &str, text: &str) -> (Vec<Pasted>, Option<String>) {
    let settings = "region: eu-west-1\nenvironments: {qa: {account: 111111111111}}";
    let config = Config::parse(settings).unwrap();
    let path = RepoPath::new(name).unwrap();
    let mut index = IdIndex::default();
    index
        .files
        .insert(path.clone(), FileIds::scan(&path, text, None));
    let candidate = Candidate {
        marked: read(name, text).ok(),
        obstacle: None,
        style: CommentStyle::FREE,
    };
    let adoption = Adoption {
        environment: config.named("qa").unwrap(),
        options: Options::default(),
        index: &index,
        candidates: &[(path, candidate)].into(),
        linked: &Default::default(),
    };
    let mut survey = adoption.run(&mut inventory(), &mut Denies).unwrap();
    (survey.ids, survey.files.pop().map(|(_, text)| text))
}

#[test]
fn each_id_gets_the_lookup_that_will_last() {
    for (line, marker) in [
        ("a: TG/web/2", "targetGroup web"),
        ("a: TG/web/0 # an older comment", "targetGroup web"),
        (
            "a: [vpc-0000000a, sg-0000000b, sg-0000000a, sg-0000000b]",
            "vpc \"main vpc\"; securityGroup admin; securityGroup web",
        ),
        ("a: sg-0000000d", "securityGroup default vpc=edge"),
        (
            "a: sg-0000000a vpc-0000000b # arnsync: vpc edge",
            "securityGroup web",
        ),
        ("a: CERT/2", "certificate other.example"),
        (
            "a: db-02.elb.eu-west-1.amazonaws.com:5432",
            "loadBalancer db field=dnsName",
        ),
        (
            "a: LB/k8s-db-postgres-0123456789/2",
            "loadBalancer tag:elbv2.k8s.aws/cluster=one tag:service.k8s.aws/stack=db/postgres",
        ),
        (
            "a: TG/tf-20260101000000000000000001/2",
            "targetGroup tf-20260101000000000000000001",
        ),
    ] {
        for save in SAVINGS {
            let text = adopt("f.yaml", &save(&ids(&format!("{line}\n")))).1;
            assert_eq!(
                text,
                Some(save(&ids(&format!("{line} # arnsync: {marker}\n"))))
            );
        }
    }
}

#[test]
fn a_heredoc_is_marked_from_above() {
    let text = "a = <<E\nvpc-0000000b\nE\nb = \"sg-0000000a\"\n";
    let expected = "# arnsync: vpc edge\na = <<E\nvpc-0000000b\nE\nb = \"sg-0000000a\" # arnsync: securityGroup web\n";
    assert_eq!(adopt("f.tfvars", text).1.unwrap(), expected);
}

#[test]
fn what_cannot_be_marked_says_why_and_holds_up_nothing_else() {
    let elsewhere = |from, to| ids("a: TG/web/2").replace(from, to);
    for (line, status, note) in [
        ("a: TG/gone/0", Status::Dead, "named `gone`"),
        ("a: sg-0000dead", Status::NotFound, "not in this account"),
        (
            "a: db-00.elb.eu-west-1.amazonaws.com",
            Status::NotFound,
            "whose it was",
        ),
        ("a: CERT/3", Status::Unusable, "it is expired"),
        (
            &elsewhere("111111111111", "222222222222"),
            Status::OtherAccount,
            "",
        ),
        (
            &elsewhere("eu-west-1", "us-east-1"),
            Status::OtherRegion,
            "region=us-east-1",
        ),
        (
            "a: db-02.elb.us-east-1.amazonaws.com",
            Status::OtherRegion,
            "region=us-east-1",
        ),
        (
            "a: arn:aws:lambda:eu-west-1:111111111111:function:web",
            Status::Unsupported,
            "",
        ),
        ("a: nat-0123abcd", Status::Unsupported, ""),
        (
            "a: vpc-0123456789abcdef01",
            Status::Malformed,
            "copy it again",
        ),
        ("a: vpc-0000000c", Status::Live, "Name tag"),
        (
            "a: vpc-0000000b # kpt-set: ${vpc}",
            Status::Live,
            "another tool",
        ),
        (
            "a: vpc-0000000b # arnsync: vcp edge",
            Status::Live,
            "no lookup `vcp`",
        ),
        (
            "a: sg-0000000a,sg-0000dead",
            Status::Live,
            "shares its line",
        ),
        ("a: TG/web/2,TG/web/0", Status::Live, "just this id"),
    ] {
        let before = ids(&format!("{line}\nb: sg-0000000a"));
        let (rows, text) = adopt("f.yaml", &before);
        // An id that has a lookup gets a link in place of the marker.
        let action = rows[0]
            .lookup
            .as_ref()
            .map_or(Action::Skip, |_| Action::Link);
        assert_eq!((rows[0].status, rows[0].action), (status, action), "{line}");
        assert!(
            rows[0].note.as_deref().unwrap_or_default().contains(note),
            "{:?}",
            rows[0]
        );
        assert_eq!(text.unwrap(), before + " # arnsync: securityGroup web");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn after_adoption_only_the_dead_ids_change(file in files()) {
        // Of the dead ids, only a target group's says what its name was.
        let has_heir = |id: &str| id.starts_with("TG/");
        let old = file.text(|entry| (entry.dead, false));
        let adopted = adopt(file.name, &old).1.unwrap_or(old);
        prop_assert_eq!(&adopted, &file.text(|entry| (entry.dead, !entry.dead || has_heir(entry.lookup[0]))));
        prop_assert_eq!(adopt(file.name, &adopted).1, None);

        let repaired = file.text(|entry| {
            let stays_dead = entry.dead && !has_heir(entry.lookup[0]);
            (stays_dead, !stays_dead)
        });
        let update = read(file.name, &adopted).unwrap().update(&inventory());
        prop_assert_eq!(update.text.unwrap_or(adopted), repaired);
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn adoption_never_changes_the_data((name, text) in jumbles()) {
        // Another reader than the one that adoption checks itself with.
        let data = |text: &str| serde_saphyr::from_multiple::<serde_json::Value>(text).ok();
        if let (Some(adopted), "f.yaml") = (adopt(name, &text).1, name) {
            prop_assert_eq!(data(&adopted), data(&text));
        }
    }
}
