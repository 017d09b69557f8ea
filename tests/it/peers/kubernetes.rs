//! `tgb-schema` against a real API server that holds the controller's own CRD.

mod replacing;

use std::fs;
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};

use arnsync_sandbox::wait_for;
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use base64::Engine;
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::harness::*;

const CRD: &str = "elbv2.k8s.aws_targetgroupbindings.yaml";

const GOOD: &str = "\
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata: {name: web}
spec:
  targetGroupName: web
  serviceRef: {name: front, port: 80}
";

/// Each is tried as a further line of the spec.
const ADDITIONS: &[&str] = &[
    "",
    "targetType: ip",
    "targetType: instance",
    "targetType: IP",
    "targetType: lambda",
    "targetType: ''",
    "targetType: null",
    "targetType: [ip]",
    "ipAddressType: ipv6",
    "ipAddressType: dualstack",
    "targetGroupProtocol: TCP_QUIC",
    "targetGroupProtocol: tcp",
    "vpcID: vpc-0123abcd",
    "vpcID: 12",
    "targetGroupARN: ''",
    "targetGroupARN: {}",
    "multiClusterTargetGroup: true",
    "multiClusterTargetGroup: yes",
    "multiClusterTargetGroup: Off",
    "multiClusterTargetGroup: 'true'",
    "multiClusterTargetGroup: 1",
    "assumeRoleExternalId: '123'",
    "assumeRoleExternalId: 123",
    "assumeRoleExternalId: 0x1f",
    "assumeRoleExternalId: 1e3",
    "assumeRoleExternalId: 12e3456",
    "assumeRoleExternalId: 1.2.3",
    "assumeRoleExternalId: 2026-01-01",
    "assumeRoleExternalId: no",
    "assumeRoleExternalId: !!str 123",
    "iamRoleArnToAssume: arn:aws:iam::111111111111:role/a",
    "weight: 1",
    "nodeSelector: {}",
    "nodeSelector: []",
    "nodeSelector: {tier: edge}",
    "nodeSelector: {matchLabels: {tier: edge, empty: null}}",
    "nodeSelector: {matchLabels: {edge: true}}",
    "nodeSelector: {matchExpressions: [{key: a, operator: In, values: [b]}]}",
    "nodeSelector: {matchExpressions: [{key: a}]}",
    "nodeSelector: {matchExpressions: [{key: a, operator: In, values: [1]}]}",
    "nodeSelector: {matchExpressions: [null]}",
    "networking: {}",
    "networking: {ingress: []}",
    "networking: {ingress: {from: [], ports: []}}",
    "networking: {ingress: [{from: [], ports: []}]}",
    "networking: {ingress: [{ports: []}]}",
    "networking: {ingress: [{from: [], ports: null}]}",
    "networking: {ingress: [{from: [{securityGroup: {groupID: a}}], ports: [{port: http, protocol: UDP}]}]}",
    "networking: {ingress: [{from: [{securityGroup: {groupId: a}}], ports: []}]}",
    "networking: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8}}], ports: [{}]}]}",
    "networking: {ingress: [{from: [{ipBlock: {}}], ports: []}]}",
    "networking: {ingress: [{from: [], ports: [{protocol: tcp}]}]}",
    "networking: {ingress: [{from: [], ports: [{port: 80, name: a}]}]}",
];

const EDITS: &[(&str, &str)] = &[
    ("port: 80", "port: http"),
    ("port: 80", "port: '80'"),
    ("port: 80", "port: 80.0"),
    ("port: 80", "port: 80.5"),
    ("port: 80", "port: true"),
    ("port: 80", "port: null"),
    ("port: 80", "port: {number: 80}"),
    ("port: 80", "port: 80, namespace: other"),
    ("name: front, ", ""),
    ("name: front", "name: 404"),
    ("{name: front, port: 80}", "front"),
    ("{name: front, port: 80}", "{<<: {name: front}, port: 80}"),
    ("  serviceRef: {name: front, port: 80}\n", ""),
    ("serviceRef", "serviceref"),
    ("name: web}", "name: web.v2}"),
    ("name: web}", "name: Web_1}"),
    ("name: web}", "name: 12}"),
    ("name: web}", "generateName: web-}"),
    ("name: web}", "labels: {a: b}}"),
    ("name: web}", "name: web, labels: {a: 1}}"),
    ("name: web}", "name: web, annotations: {a: true}}"),
    ("name: web}", "name: web, annotations: {a: 'true'}}"),
    ("spec:", "extra: 1\nspec:"),
    ("spec:", "status: {}\nspec:"),
];

/// The API server stores these, but no controller can use them, so they are errors all the same.
const USELESS: &[(&str, &str)] = &[
    ("  targetGroupName: web\n", ""),
    ("targetGroupName", "targetgroupname"),
    ("spec:", "spec:\n  targettype: ip"),
];

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(super) struct Cluster {
    url: String,
    client: reqwest::Client,
    runtime: Runtime,
    _programs: [Running; 2],
    _folder: TempDir,
}

impl Cluster {
    pub(super) fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let key = KeyPair::generate(KeySize::Rsa2048)
            .unwrap()
            .as_der()
            .unwrap();
        let key = base64::engine::general_purpose::STANDARD.encode(key.as_ref());
        let pem = format!("-----BEGIN PRIVATE KEY-----\n{key}\n-----END PRIVATE KEY-----\n");
        fs::write(folder.path().join("key.pem"), pem).unwrap();
        fs::write(
            folder.path().join("tokens.csv"),
            "test,test,1,system:masters\n",
        )
        .unwrap();

        let [clients, peers, api] =
            [(); 3].map(|()| SocketAddr::from(([127, 0, 0, 1], crate::harness::free_port())));
        let spawn = |line: String| {
            let (program, arguments) = line.split_once(' ').unwrap();
            let mut command = Command::new(program);
            command
                .args(arguments.split(' '))
                .current_dir(folder.path())
                .stderr(Stdio::null());
            Running(
                command
                    .spawn()
                    .unwrap_or_else(|error| panic!("{program}: {error}")),
            )
        };
        let etcd = spawn(format!(
            "etcd --unsafe-no-fsync --listen-client-urls=http://{clients} --advertise-client-urls=http://{clients} \
             --listen-peer-urls=http://{peers} --initial-advertise-peer-urls=http://{peers} --initial-cluster=default=http://{peers}"
        ));
        let mut server = spawn(format!(
            "kube-apiserver --etcd-servers=http://{clients} --bind-address=127.0.0.1 --secure-port={} \
             --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24 \
             --cert-dir=. --token-auth-file=tokens.csv --service-account-issuer=test \
             --service-account-key-file=key.pem --service-account-signing-key-file=key.pem",
            api.port()
        ));
        wait_for("the API server to listen", || {
            assert_eq!(server.0.try_wait().unwrap(), None, "kube-apiserver stopped");
            std::net::TcpStream::connect(api).ok()
        });
        // It makes up its own certificate.
        let client = reqwest::Client::builder()
            .no_proxy()
            .danger_accept_invalid_certs(true);
        Self {
            url: format!("https://{api}"),
            client: client.build().unwrap(),
            runtime: Runtime::new().unwrap(),
            _programs: [server, etcd],
            _folder: folder,
        }
    }

    fn post(&self, path: &str, yaml: &str) -> u16 {
        self.send(reqwest::Method::POST, &format!("apis/{path}"), yaml)
    }

    /// Gives the reply's status, or 0 if there is none.
    pub(super) fn send(&self, method: reqwest::Method, path: &str, yaml: &str) -> u16 {
        let request = self
            .client
            .request(method, format!("{}/{path}", self.url))
            .bearer_auth("test");
        let request = request
            .header("content-type", "application/yaml")
            .body(yaml.to_owned());
        let reply = self.runtime.block_on(async { request.send().await });
        reply.map_or(0, |reply| reply.status().as_u16())
    }

    /// `validation` says what becomes of unknown fields.
    fn try_binding(&self, version: &str, yaml: &str, validation: &str) -> u16 {
        let path = format!("elbv2.k8s.aws/{version}/namespaces/default/targetgroupbindings");
        self.post(
            &format!("{path}?dryRun=All&fieldValidation={validation}"),
            yaml,
        )
    }

    fn takes(&self, version: &str, yaml: &str, validation: &str) -> bool {
        let status = self.try_binding(version, yaml, validation);
        assert!([201, 400, 422].contains(&status), "{status} for\n{yaml}");
        status == 201
    }
}

#[test]
#[ignore = "needs kube-apiserver, etcd and ../shared"]
fn tgb_schema_agrees_with_the_api_server() {
    let crd = fs::read_to_string(super::shared(CRD)).expect(CRD);
    let cluster = Cluster::start();
    wait_for("the CRD to be served", || {
        cluster.post("apiextensions.k8s.io/v1/customresourcedefinitions", &crd);
        (cluster.try_binding("v1beta1", GOOD, "Strict") == 201).then_some(())
    });

    let edited = |(old, new): &(&str, &str)| {
        assert!(GOOD.contains(old), "{old}");
        GOOD.replacen(old, new, 1)
    };
    let added = ADDITIONS.iter().map(|line| format!("{GOOD}  {line}\n"));
    let table = added
        .chain(EDITS.iter().map(edited))
        .map(|yaml| (yaml, false));
    let table = table.chain(USELESS.iter().map(|edit| (edited(edit), true)));
    let cases: Vec<_> = table
        .flat_map(|(yaml, useless)| {
            ["v1beta1", "v1alpha1"]
                .map(|version| (version, yaml.replace("v1beta1", version), useless))
        })
        .collect();

    let project = Project::new();
    let file = |row: usize| format!("environments/staging/{row}.yaml");
    for (row, (_, yaml, _)) in cases.iter().enumerate() {
        project.write(&file(row), yaml);
    }
    let checked = project
        .run(&["check", "--offline", "--format", "json"])
        .exits(1)
        .json();

    let mut disagreements = Vec::new();
    let mut refused = 0;
    for (row, (version, yaml, useless)) in cases.iter().enumerate() {
        let findings = checked["findings"].as_array().unwrap().iter();
        let findings: Vec<_> = findings
            .filter(|found| found["rule"] == "tgb-schema" && found["file"] == file(row))
            .collect();
        let error = findings.iter().any(|found| found["level"] == "error");
        let [stored, exact] =
            ["Ignore", "Strict"].map(|validation| cluster.takes(version, yaml, validation));
        refused += usize::from(!stored);
        let agrees = match useless {
            true => stored && error,
            false => error != stored && findings.is_empty() == exact,
        };
        if !agrees {
            disagreements.push(format!(
                "{yaml}stored: {stored}, strictly: {exact}, found: {findings:?}\n"
            ));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    println!(
        "{} bindings, of which the API server refused {refused}",
        cases.len()
    );
    assert!(refused > cases.len() / 4 && refused < cases.len() * 3 / 4);
}
