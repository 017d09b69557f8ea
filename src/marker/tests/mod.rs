//! A small account, and a short way to write its ids.

mod cases;
pub mod properties;

use serde_json::json;

use super::update::Update;
use super::{Document, Marked};
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::lookup::Inventory;

const ELB: &str = "arn:aws:elasticloadbalancing:eu-west-1:111111111111";

/// Spells out `TG/web/1`, `LB/db/1` and `CERT/1`.
pub fn ids(text: &str) -> String {
    text.replace("TG/", &format!("{ELB}:targetgroup/"))
        .replace("LB/", &format!("{ELB}:loadbalancer/net/"))
        .replace("CERT/", "arn:aws:acm:eu-west-1:111111111111:certificate/")
}

/// Ids that end in 0 are dead.
pub fn inventory() -> Inventory {
    let listed = |resources| json!({"list": "done", "tags": "done", "resources": resources});
    let subnet = |id, name, zone, tier| {
        json!({
            "id": id,
            "names": [name],
            "fields": {"zone": zone},
            "tags": {"tier": tier, "all": "yes"},
        })
    };
    let group = |id, name, vpc| json!({"id": id, "names": [name], "fields": {"vpcId": vpc}});
    let parameter = |name, value| json!({"id": name, "names": [name], "fields": {"value": value}});
    let kinds = json!({
        "targetGroup": listed(json!([
            {"id": "TG/web/2", "names": ["web"], "fields": {"port": "8080"}, "tags": {"role": "stable"}},
            {"id": "TG/api/2", "names": ["api"], "tags": {"role": "canary"}},
            {"id": "TG/staging-jobs/2", "names": ["staging-jobs"]},
            {"id": "TG/tf-20260101000000000000000001/2", "names": ["tf-20260101000000000000000001"]},
        ])),
        "loadBalancer": listed(json!([{
            "id": "LB/k8s-db-postgres-0123456789/2",
            "names": ["k8s-db-postgres-0123456789"],
            "fields": {"dnsName": "k8s-db-postgres-0123456789-02.elb.eu-west-1.amazonaws.com"},
            "tags": {"service.k8s.aws/stack": "db/postgres", "elbv2.k8s.aws/cluster": "one"},
        }, {
            "id": "LB/db/2",
            "names": ["db"],
            "fields": {"dnsName": "db-02.elb.eu-west-1.amazonaws.com"},
        }])),
        "vpc": listed(json!([
            {"id": "vpc-0000000a", "names": ["main vpc"]},
            {"id": "vpc-0000000b", "names": ["edge"]},
            {"id": "vpc-0000000c"},
        ])),
        "subnet": listed(json!([
            subnet("subnet-0000000a", "a", "eu-west-1a", "private"),
            subnet("subnet-0000000b", "b", "eu-west-1b", "private"),
            subnet("subnet-0000000c", "c", "eu-west-1c", "public"),
        ])),
        "securityGroup": listed(json!([
            group("sg-0000000a", "web", "vpc-0000000a"),
            group("sg-0000000b", "admin", "vpc-0000000a"),
            group("sg-0000000c", "default", "vpc-0000000a"),
            group("sg-0000000d", "default", "vpc-0000000b"),
        ])),
        "certificate": {"list": "done", "items": {"CERT/0": "done"}, "resources": [
            {"id": "CERT/1", "names": ["example.com"]},
            {"id": "CERT/2", "names": ["other.example"], "aliases": ["example.com"]},
            {"id": "CERT/3", "names": ["example.com"], "unusable": "expired"},
        ]},
        "parameter": {"items": {"/odd": "done", "/version": "done", "/flag": "done", "/marker": "done"}, "resources": [
            parameter("/odd", "it's: \"${x}\" #1\né"),
            parameter("/version", "1.10"),
            parameter("/flag", "True"),
            parameter("/marker", "x # arnsync: vpc edge"),
        ]},
    });
    let whole =
        json!({"account": "111111111111", "region": "eu-west-1", "regions": {"eu-west-1": kinds}});
    serde_json::from_str(&ids(&whole.to_string())).unwrap()
}

pub fn read(name: &str, text: &str) -> Result<Marked, Diagnostic> {
    let document = Document::parse(&RepoPath::new(name).unwrap(), text.to_owned())?;
    Ok(Marked::read(document, &|word| {
        word.replace("{environment}", "staging")
    }))
}

fn update(name: &str, text: &str) -> Update {
    read(name, text)
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
        .update(&inventory())
}

/// The ways in which editors save the same text, which must end in a line break.
pub const SAVINGS: [fn(&str) -> String; 6] = [
    str::to_owned,
    |text| text.replace('\n', "\r\n"),
    |text| format!("\u{feff}{text}"),
    |text| text.trim_end_matches('\n').to_owned(),
    |text| format!("# größe 日本語 🦀\n{text}"),
    |text| format!("\u{feff}# é\n{}", text.trim_end_matches('\n')).replace('\n', "\r\n"),
];
