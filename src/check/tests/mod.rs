//! The rules over plain files. Templates need the real binary: see `tests/it/check.rs`.

mod accounts;
mod bindings;
mod ingresses;
mod networks;
mod quiet;
mod services;
mod storage;

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::{Findings, Neighbours, Reader, Subject};
use crate::catalog::{Kind, Resource};
use crate::config::Config;
use crate::lookup::{Inventory, Need, Read, Reread, Source};
use crate::workspace::Workspace;

/// Stand for the starts of ARNs and annotations in the texts of these tests.
const SHORT: [(&str, &str); 4] = [
    ("ALB/", "alb.ingress.kubernetes.io/"),
    ("LB/", "service.beta.kubernetes.io/aws-load-balancer-"),
    (
        "TG/",
        "arn:aws:elasticloadbalancing:eu-central-1:111111111111:targetgroup/",
    ),
    (
        "CERT/",
        "arn:aws:acm:eu-central-1:111111111111:certificate/",
    ),
];

fn expand(text: &str) -> String {
    SHORT.iter().fold(text.to_owned(), |text, (short, long)| {
        text.replace(short, long)
    })
}

fn resources(kind: Kind) -> Vec<Resource> {
    let group = |name: &str, target_type: &str, protocol: &str| {
        json!({"id": format!("TG/{name}/01"), "names": [name],
               "fields": {"targetType": target_type, "protocol": protocol, "vpcId": "vpc-0000000a"},
               "tags": if name == "web" { json!({"eks:eks-cluster-name": "one"}) } else { json!({}) }})
    };
    let subnet = |id: &str, zone: &str, vpc: &str| {
        json!({
            "id": id,
            "tags": {"Name": format!("private-{zone}")},
            "fields": {"zone": zone, "vpcId": vpc},
        })
    };
    let all = match kind {
        Kind::TargetGroup => json!([
            group("web", "ip", "TCP"),
            group("api", "ip", "TCP"),
            group("nodes", "instance", "TCP"),
            group("quic", "instance", "QUIC"),
            group("function", "lambda", "TCP"),
            {"id": "TG/orphan/01", "fields": {"targetType": "ip", "vpcId": "vpc-0000dead"}},
        ]),
        Kind::Vpc => json!([{"id": "vpc-0000000a"}]),
        Kind::Subnet => json!([
            subnet("subnet-0000000a", "a", "vpc-0000000a"),
            subnet("subnet-0000000b", "b", "vpc-0000000a"),
            subnet("subnet-000000a2", "a", "vpc-0000000a"),
            subnet("subnet-0000000c", "c", "vpc-0000000b"),
        ]),
        Kind::SecurityGroup => json!([
            {"id": "sg-0000000a", "names": ["group", "edge"], "tags": {"Name": "edge"},
             "fields": {"vpcId": "vpc-0000000a"}},
            {"id": "sg-0000000b", "fields": {"vpcId": "vpc-0000000b"}},
        ]),
        Kind::Certificate => json!([
            {"id": "CERT/aa", "names": ["example.com"], "aliases": ["*.example.com"]},
            {"id": "CERT/bb", "names": ["expired.example.org"], "unusable": "expired"},
        ]),
        Kind::LoadBalancer => json!([
            {"id": "shared", "fields": {"scheme": "internal"}, "tags": {"service.k8s.aws/stack": "db/postgres"}},
        ]),
        Kind::EndpointService => json!([{"id": "the-service", "loadBalancers": ["shared"]}]),
        _ => json!([]),
    };
    serde_json::from_str(&expand(&all.to_string())).unwrap()
}

#[derive(Clone, Copy, PartialEq)]
enum Aws {
    Answers,
    Denies,
    Fails,
    /// Shows nothing until it is read again.
    Lags,
}

impl Source for Aws {
    fn read(&mut self, needs: &BTreeSet<Need>, inventory: &mut Inventory) -> anyhow::Result<()> {
        anyhow::ensure!(*self != Self::Fails, "timed out");
        for need in needs {
            let listing = inventory.listing_mut(&need.region, need.kind);
            listing.set_state(need.part.clone(), Read::Done);
            match self {
                Self::Answers => *listing.resources_mut() = resources(need.kind),
                Self::Denies => inventory.deny(need, "denied"),
                _ => {}
            }
        }
        Ok(())
    }

    fn read_again(
        &mut self,
        needs: &BTreeSet<Need>,
        inventory: &mut Inventory,
    ) -> anyhow::Result<Reread> {
        Self::Answers
            .read(needs, inventory)
            .map(|()| Reread::Differs)
    }
}

type Files<'a> = &'a [(&'a str, &'a str)];

/// Checks the environment `a`. Paths start in its folder.
fn check_with(settings: &str, base: Option<Files>, head: Files, mut aws: Aws) -> Findings {
    let config = Config::parse(&format!(
        "region: eu-central-1\npath: '{{environment}}'\n{settings}\nenvironments:\n  a: {{account: 111111111111}}\n  \
         twin: {{account: 111111111111}}\n  far: {{account: 222222222222, region: us-east-1}}\n"
    ))
    .unwrap();
    let folders = [base.unwrap_or_default(), head].map(|files| {
        let folder = TempDir::new().unwrap();
        for (name, text) in files {
            let path = folder.path().join("a").join(name);
            fs::create_dir_all(folder.path().join("a")).unwrap();
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, expand(text)).unwrap();
        }
        folder
    });
    let [old, new] = folders.each_ref().map(|folder| folder.path().to_owned());
    let open = |root, name| Workspace::open(root, &config, config.named(name).unwrap()).unwrap();
    let mut neighbours = Neighbours::default();
    neighbours.add(&open(&new, "twin"));
    let workspace = open(&new, "a");
    let base = base.map(|_| open(&old, "a"));
    let environment = workspace.environment;
    let mut inventory = Inventory::new(environment.account.clone(), environment.region.clone());
    let subject = Subject {
        config: &config,
        workspace: &workspace,
        neighbours: &neighbours,
        builds: super::BuildAccess::Run,
    };
    let today = jiff::civil::date(2026, 1, 1);
    super::revision(
        subject,
        base.as_ref(),
        &mut inventory,
        &mut Reader::new(&mut aws),
        today,
    )
    .unwrap()
    .1
}

/// A line for each finding: `error tgb-schema a/x.yaml:7:15: message (fix)`.
fn listed(findings: &Findings) -> String {
    let lines = findings.findings.iter().map(|finding| {
        let existing = if finding.existing { "existing " } else { "" };
        format!(
            "{existing}{} {} {}\n",
            finding.level.word(),
            finding.rule,
            finding.diagnostic
        )
    });
    lines.collect()
}

fn check(head: Files) -> String {
    listed(&check_with("", None, head, Aws::Answers))
}

/// `expected` is empty, or the start of the only finding, then ` | ` and a piece of its text.
#[track_caller]
fn expect(found: &str, expected: &str, case: &str) {
    let (start, piece) = expected.split_once(" | ").unwrap_or((expected, ""));
    assert!(
        found.lines().count() == usize::from(!expected.is_empty())
            && found.starts_with(start)
            && found.contains(&expand(piece)),
        "{case}\nexpected: {expected}\nfound:\n{found}"
    );
}

/// `good` gives no finding, and each edit of it, `old => new && old => new`, gives the expected one.
#[track_caller]
fn edits(settings: &str, good: &str, rows: &[(&str, &str)]) {
    check_edits(settings, None, good, rows);
}

/// Like [`edits`], where `good` is what is deployed.
#[track_caller]
fn updates(settings: &str, good: &str, rows: &[(&str, &str)]) {
    check_edits(settings, Some(&[("x.yaml", good)]), good, rows);
}

#[track_caller]
fn check_edits(settings: &str, base: Option<Files>, good: &str, rows: &[(&str, &str)]) {
    let run = |text: &str| {
        listed(&check_with(
            settings,
            base,
            &[("x.yaml", text)],
            Aws::Answers,
        ))
    };
    expect(&run(good), "", good);
    for (edit, expected) in rows {
        let text = edit.split(" && ").fold(good.to_owned(), |text, step| {
            let (old, new) = step.split_once(" => ").unwrap();
            assert!(text.contains(old), "{old}");
            text.replacen(old, new, 1)
        });
        expect(&run(&text), expected, edit);
        let saved_on_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(run(&saved_on_windows), run(&text));
    }
}

const BINDING: &str = "\
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata:
  name: web
  namespace: shop
spec:
  targetGroupARN: TG/web/01
  targetType: ip
  serviceRef: {name: front, port: 80}
";

#[test]
fn a_read_that_failed_is_not_checked_and_a_late_answer_counts() {
    let dead = BINDING.replace("web/01", "web/99") + "  vpcID: none\n";
    for (aws, reason) in [
        (Aws::Denies, "denied"),
        (Aws::Fails, "what needs AWS, which did not answer"),
    ] {
        let findings = check_with(
            "",
            None,
            &[("x.yaml", &dead), ("v.yaml", "a: sg-0000dead")],
            aws,
        );
        expect(&listed(&findings), "error arn-malformed", reason);
        assert_eq!(findings.not_checked, [reason.to_owned()].into());
    }
    assert_eq!(
        check_with("", None, &[("x.yaml", BINDING)], Aws::Lags),
        Findings::default()
    );
}

#[test]
fn checks_and_comments_set_the_level() {
    let line = "a: TG/web/99";
    for (settings, text, expected) in [
        ("", line.to_owned(), "error id-dead"),
        ("checks: {id-dead: off}", line.to_owned(), ""),
        (
            "checks: {id-dead: warning}",
            line.to_owned(),
            "warning id-dead",
        ),
        (
            "checks: {id-dead: error}",
            "a: sg-0000dead".to_owned(),
            "error id-dead",
        ),
        (
            "",
            format!("{line} # arnsync-ignore: id-malformed, id-dead until Monday"),
            "",
        ),
        (
            "",
            format!("# arnsync-warn: id-dead\n{line}"),
            "warning id-dead",
        ),
        (
            "",
            "a: >- # arnsync-ignore: id-dead\n  TG/web/99".to_owned(),
            "",
        ),
        (
            "",
            format!("b: 1 # arnsync-ignore: id-dead\n{line}"),
            "error id-dead",
        ),
        (
            "",
            format!("{line} # arnsync-ignore: id-malformed"),
            "error id-dead",
        ),
        (
            "",
            format!("{line} # arnsync-ignore: id-deda"),
            "error id-dead | the comment says `id-deda`",
        ),
    ] {
        expect(
            &listed(&check_with(
                settings,
                None,
                &[("v.yaml", &text)],
                Aws::Answers,
            )),
            expected,
            &text,
        );
    }
    let error = Config::parse("checks: {tgb-shema: off}")
        .unwrap_err()
        .to_string();
    assert!(
        error.contains(":1:10: ") && error.contains("did you mean `tgb-schema`?"),
        "{error}"
    );
}

#[test]
fn what_the_base_had_fails_nothing_though_it_moves() {
    let base: Files = &[("old.yaml", "a: TG/web/99\n")];
    let moved = check_with(
        "",
        Some(base),
        &[("new.yaml", "b: 1\na: TG/web/99\n")],
        Aws::Answers,
    );
    expect(
        &listed(&moved),
        "existing error id-dead a/new.yaml:2",
        "moved",
    );
    assert!(!moved.fail());

    let copied = check_with(
        "",
        Some(base),
        &[("copy.yaml", base[0].1), base[0]],
        Aws::Answers,
    );
    assert!(listed(&copied).starts_with("error id-dead a/copy.yaml:1") && copied.fail());
    assert_eq!(copied.summary(), "1 error, 1 already in the base");
}

#[test]
fn ids_in_any_file() {
    let values = "group: TG/web/01\ncert: CERT/aa\nnested: |\n  groups: [sg-0000000a]\n";
    edits(
        "",
        values,
        &[
            (
                "web/01 => web/99",
                "error id-dead a/x.yaml:1:8 | `web` is now TG/web/01",
            ),
            ("web/01 => wbe/01", "error id-dead | did you mean `web`?"),
            ("CERT/aa => CERT/cc", "error id-dead a/x.yaml:2"),
            (
                "CERT/aa => CERT/bb",
                "warning certificate-unusable | expired",
            ),
            (
                "sg-0000000a => sg-0000dead",
                "warning id-dead a/x.yaml:4:12",
            ),
            (
                "sg-0000000a => sg-0123456789abcdef01",
                "error id-malformed a/x.yaml:4:12",
            ),
            ("web/01 => web", "error id-malformed a/x.yaml:1:8"),
            (
                "CERT/aa => arn:aws:acm:eu-central-1:1111:certificate/aa",
                "error id-malformed",
            ),
            (
                "CERT/aa => arn:aws:acm:eu-central-1:222222222222:certificate/aa",
                "error id-wrong-environment | the account of `far`",
            ),
            (
                "TG/ => arn:aws:elasticloadbalancing:us-east-1:111111111111:targetgroup/",
                "error id-wrong-environment | the region of `far`",
            ),
            (
                "CERT/aa => arn:aws:acm:us-east-1:111111111111:certificate/aa",
                "",
            ),
            (
                "CERT/aa => arn:aws:acm:eu-central-1:333333333333:certificate/aa",
                "",
            ),
        ],
    );
    expect(
        &check(&[(
            "a.tfvars",
            "// was TG/web/98\n/* or\nTG/web/97 */\na = \"TG/web/99\"",
        )]),
        "error id-dead a/a.tfvars:4:6",
        "tfvars",
    );
}
