//! `storage-immutable-change` against a real API server, which enforces these fields itself.

use arnsync_sandbox::wait_for;
use git2::{IndexAddOption, Repository, Signature};
use reqwest::Method;

use super::kubernetes::Cluster;
use crate::harness::*;

const CLASSES: &str = "apis/storage.k8s.io/v1/storageclasses";
const VOLUMES: &str = "api/v1/persistentvolumes";

const CLASS: &str = "\
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: NAME}
provisioner: fsx.csi.aws.com
";

const VOLUME: &str = "\
apiVersion: v1
kind: PersistentVolume
metadata: {name: NAME}
spec:
  capacity: {storage: 5Gi}
  accessModes: [ReadWriteOnce]
";

/// What follows [`CLASS`] before and after an update.
const CLASS_UPDATES: &[(&str, &str)] = &[
    ("parameters: {a: b}", "parameters: {a: c}"),
    ("parameters: {a: b}", "parameters: {a: 'b'}"),
    ("parameters: {a: b, c: d}", "parameters: {c: d, a: b}"),
    ("parameters: {a: b}", "parameters: {a: b, c: d}"),
    ("parameters: {a: b}", "parameters: {a: b, c: ''}"),
    ("parameters: {a: b}", "parameters: {a: b, c: 'false'}"),
    ("parameters: {a: b, c: d}", "parameters: {a: b}"),
    ("parameters: {a: b}", ""),
    (
        "parameters: {a: b, c: '${.PVC.name}'}",
        "parameters: {a: d, c: '${.PVC.name}'}",
    ),
    ("", "reclaimPolicy: Delete"),
    ("", "reclaimPolicy: Retain"),
    ("reclaimPolicy: Retain", "reclaimPolicy: Delete"),
    ("volumeBindingMode: Immediate", ""),
    ("", "volumeBindingMode: WaitForFirstConsumer"),
    ("", "allowVolumeExpansion: true"),
    ("mountOptions: [tls]", "mountOptions: [iam]"),
    (
        "",
        "allowedTopologies: [{matchLabelExpressions: [{key: a, values: [b]}]}]",
    ),
];

/// What follows [`VOLUME`]. `CSI` and `ZONE` are filled in by [`volume`].
const VOLUME_UPDATES: &[(&str, &str)] = &[
    ("CSI}", "csi: {driver: a.b, volumeHandle: two}"),
    ("CSI}", "csi: {volumeHandle: 'one', driver: a.b}"),
    ("CSI}", "csi: {driver: c.d, volumeHandle: one}"),
    ("CSI}", "CSI, fsType: ext4}"),
    ("CSI}", "CSI, fsType: '', readOnly: false}"),
    ("CSI}", "CSI, readOnly: true}"),
    ("CSI, readOnly: true}", "CSI, readOnly: yes}"),
    ("CSI}", "CSI, volumeAttributes: {}}"),
    ("CSI}", "CSI, volumeAttributes: {a: ''}}"),
    (
        "CSI, volumeAttributes: {a: b}}",
        "CSI, volumeAttributes: {a: c}}",
    ),
    (
        "CSI}",
        "CSI, controllerExpandSecretRef: {name: a, namespace: b}}",
    ),
    (
        "CSI, controllerExpandSecretRef: {name: a, namespace: b}}",
        "CSI}",
    ),
    ("CSI}", "CSI, nodeStageSecretRef: {name: a, namespace: b}}"),
    ("CSI}", "CSI}; volumeMode: Filesystem"),
    ("CSI}", "CSI}; volumeMode: Block"),
    ("CSI}", "CSI}; persistentVolumeReclaimPolicy: Delete"),
    ("CSI}", "CSI}; storageClassName: other; mountOptions: [tls]"),
    (
        "CSI}",
        "CSI}; nodeAffinity: ZONE(topology.kubernetes.io/zone, a)",
    ),
    (
        "CSI}; nodeAffinity: ZONE(zone, a)",
        "CSI}; nodeAffinity: ZONE(zone, b)",
    ),
    ("CSI}; nodeAffinity: ZONE(zone, a)", "CSI}"),
    (
        "CSI}; nodeAffinity: ZONE(failure-domain.beta.kubernetes.io/zone, a)",
        "CSI}; nodeAffinity: ZONE(topology.kubernetes.io/zone, a)",
    ),
    (
        "awsElasticBlockStore: {volumeID: a}",
        "awsElasticBlockStore: {volumeID: b}",
    ),
    (
        "awsElasticBlockStore: {volumeID: a}",
        "awsElasticBlockStore: {volumeID: a, partition: 0}",
    ),
    ("awsElasticBlockStore: {volumeID: a}", "CSI}"),
    ("nfs: {server: a, path: /}", "nfs: {server: b, path: /}"),
    ("hostPath: {path: /a}", "hostPath: {path: /a, type: ''}"),
];

fn volume(fields: &str) -> String {
    let fields = fields
        .replace("CSI", "csi: {driver: a.b, volumeHandle: one")
        .replace("; ", "\n  ");
    let zone = regex::Regex::new(r"ZONE\((.*), (.*)\)").unwrap();
    let term = "{matchExpressions: [{key: $1, operator: In, values: [$2]}]}";
    let affinity = format!("{{required: {{nodeSelectorTerms: [{term}]}}}}");
    format!("{VOLUME}  {}\n", zone.replace(&fields, affinity))
}

fn commit(project: &Project) {
    let repository = Repository::init(project.root()).unwrap();
    let mut index = repository.index().unwrap();
    index.add_all(["*"], IndexAddOption::DEFAULT, None).unwrap();
    let tree = repository.find_tree(index.write_tree().unwrap()).unwrap();
    let author = Signature::now("test", "test@example.com").unwrap();
    let head = Some("HEAD");
    repository
        .commit(head, &author, &author, "Base", &tree, &[])
        .unwrap();
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn the_storage_rule_agrees_with_the_api_server() {
    let class = |fields: &str| format!("{CLASS}{fields}\n");
    let mut updates = vec![(CLASSES, class(""), class("").replace("fsx", "efs"))];
    updates.extend(
        CLASS_UPDATES
            .iter()
            .map(|(old, new)| (CLASSES, class(old), class(new))),
    );
    updates.push((
        VOLUMES,
        volume("CSI}"),
        volume("CSI}").replace("5Gi", "6Gi"),
    ));
    updates.extend(
        VOLUME_UPDATES
            .iter()
            .map(|(old, new)| (VOLUMES, volume(old), volume(new))),
    );
    let named = |row: usize, yaml: &str| yaml.replace("NAME", &format!("row-{row}"));
    let file = |row: usize| format!("environments/staging/{row}.yaml");

    let project = Project::new();
    for (row, (_, old, _)) in updates.iter().enumerate() {
        project.write(&file(row), named(row, old));
    }
    commit(&project);
    for (row, (_, _, new)) in updates.iter().enumerate() {
        project.write(&file(row), named(row, new));
    }
    let arguments = ["check", "--offline", "--base", "HEAD", "--format", "json"];
    let checked = project.run(&arguments).exits(1).json();

    let cluster = Cluster::start();
    wait_for("the API server to be ready", || {
        (cluster.send(Method::GET, "readyz", "") == 200).then_some(())
    });
    let mut disagreements = Vec::new();
    let mut refused = 0;
    for (row, (collection, old, new)) in updates.iter().enumerate() {
        assert_eq!(
            cluster.send(Method::POST, collection, &named(row, old)),
            201,
            "{old}"
        );
        let path = format!("{collection}/row-{row}");
        let status = cluster.send(Method::PUT, &path, &named(row, new));
        assert!([200, 422].contains(&status), "{status} for\n{new}");
        refused += usize::from(status == 422);
        let findings = checked["findings"].as_array().unwrap().iter();
        let levels: Vec<_> = findings
            .filter(|found| found["file"] == file(row))
            .map(|found| format!("{} {}", found["level"], found["rule"]).replace('"', ""))
            .collect();
        let expected = (status == 422).then_some("error storage-immutable-change");
        if levels != expected.as_slice() {
            disagreements.push(format!("{old}to\n{new}status {status}, found {levels:?}\n"));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    println!(
        "{} updates, of which the API server refused {refused}",
        updates.len()
    );
    assert!(refused > updates.len() / 4 && refused < updates.len() * 3 / 4);
}
