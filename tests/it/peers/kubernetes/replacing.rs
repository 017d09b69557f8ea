//! The three ways to replace a binding, against an API server that refuses what the controller refuses.

use std::collections::BTreeMap;
use std::process::Command;

use arnsync_sandbox::wait_for;
use reqwest::Method;
use serde_json::{Value, json};

use super::{CRD, Cluster};
use crate::check::commit;
use crate::examples::copy;
use crate::harness::*;
use crate::lookups::hash;
use crate::peers::builds::run;
use crate::renaming::binding;

const EXAMPLE_ARN: &str =
    "arn:aws:elasticloadbalancing:eu-central-1:111111111111:targetgroup/web/73e2d6bc24d8a067";

/// Stands in for the controller's webhook.
const POLICY: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: immutable}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [elbv2.k8s.aws], apiVersions: ['*'], operations: [UPDATE], resources: [targetgroupbindings]}
  validations:
    - expression: >-
        ['targetGroupARN', 'targetType', 'ipAddressType', 'vpcID'].all(field,
        dyn(object.spec)[?field] == dyn(oldObject.spec)[?field])
      message: update may not change these immutable fields
      reason: Forbidden
";
const ENFORCE: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: immutable}
spec: {policyName: immutable, validationActions: [Deny]}
";

/// One of the examples, and its change as pairs of a file and the text that the change adds to it.
struct Shape {
    name: &'static str,
    file_with_arn: &'static str,
    change: &'static [(&'static str, &'static str)],
    /// What arnsync says to do while the change is missing.
    advice: &'static [&'static str],
}

const SETTING: (&str, &str) = (".arnsync.yaml", "onReplace: rename\n");
const SUFFIX: &str = "{{ $hash := .Values.targetGroupARN | sha256sum | trunc 7 }}{{ if not (has $hash ($.Values.keepNameFor | default (list $hash))) }}-h{{ $hash }}{{ end }}";

const SHAPES: [Shape; 3] = [
    Shape {
        name: "plain",
        file_with_arn: "environments/staging/binding.yaml",
        change: &[SETTING],
        advice: &["set `onReplace: rename`"],
    },
    Shape {
        name: "kustomize",
        file_with_arn: "environments/staging/binding.yaml",
        change: &[
            SETTING,
            (
                "environments/staging/kustomization.yaml",
                "    target: { kind: TargetGroupBinding, name: web }\n    options: { allowNameChange: true }\n",
            ),
        ],
        advice: &[
            "set `onReplace: rename`",
            "{path: binding.yaml, target: {kind: TargetGroupBinding, name: web}, options: {allowNameChange: true}}",
        ],
    },
    Shape {
        name: "helm",
        file_with_arn: "apps/web/values-staging.yaml",
        change: &[
            ("charts/service/templates/binding.yaml", SUFFIX),
            ("apps/web/values-staging.yaml", "keepNameFor"),
        ],
        advice: &[SUFFIX, "add `keepNameFor: [\""],
    },
];

/// The bindings of one namespace.
struct Namespace<'a> {
    cluster: &'a Cluster,
    name: String,
}

impl Namespace<'_> {
    fn call(&self, method: Method, url: &str, body: String) -> Result<Value, String> {
        let content_type = match method {
            Method::PATCH => "application/apply-patch+yaml",
            _ => "application/json",
        };
        let request = self.cluster.client.request(method, url).bearer_auth("test");
        let request = request.header("content-type", content_type).body(body);
        let reply: Value = self
            .cluster
            .runtime
            .block_on(async { request.send().await.unwrap().json().await.unwrap() });
        match reply["status"] == "Failure" {
            true => Err(reply["message"].to_string()),
            false => Ok(reply),
        }
    }

    fn server(&self) -> &str {
        &self.cluster.url
    }

    fn create(cluster: &Cluster, name: String) -> Namespace<'_> {
        let namespace = Namespace { cluster, name };
        let url = format!("{}/api/v1/namespaces", namespace.server());
        let object = json!({"metadata": {"name": namespace.name}});
        namespace
            .call(Method::POST, &url, object.to_string())
            .unwrap();
        namespace
    }

    fn url(&self, rest: &str) -> String {
        let api = format!("{}/apis/elbv2.k8s.aws/v1beta1", self.cluster.url);
        format!("{api}/namespaces/{}/targetgroupbindings{rest}", self.name)
    }

    /// Each binding's ARN and uid, by its name.
    fn bindings(&self) -> BTreeMap<String, (String, String)> {
        let list = self
            .call(Method::GET, &self.url(""), String::new())
            .unwrap();
        let text =
            |item: &Value, pointer| item.pointer(pointer).unwrap().as_str().unwrap().to_owned();
        let items = list["items"].as_array().unwrap().iter();
        let row = |item| {
            (
                text(item, "/metadata/name"),
                (
                    text(item, "/spec/targetGroupARN"),
                    text(item, "/metadata/uid"),
                ),
            )
        };
        items.map(row).collect()
    }

    /// Applies manifests on the server's side and prunes all other bindings, as Flux and Argo CD do.
    fn apply(&self, manifests: &str) -> Result<(), String> {
        let mut left_over = self.bindings();
        for object in serde_saphyr::from_multiple::<Value>(manifests).unwrap() {
            let name = object["metadata"]["name"].as_str().unwrap();
            let url = self.url(&format!("/{name}?fieldManager=deployer&force=true"));
            self.call(Method::PATCH, &url, object.to_string())?;
            left_over.remove(name);
        }
        for name in left_over.keys() {
            self.call(
                Method::DELETE,
                &self.url(&format!("/{name}")),
                String::new(),
            )?;
        }
        Ok(())
    }

    fn deploy(&self, shape: &Shape, project: &Project) -> Result<(), String> {
        let program = |line: &str| {
            let (program, arguments) = line.split_once(' ').unwrap();
            let mut command = Command::new(program);
            command
                .env_clear()
                .env("PATH", crate::peers::builds::path());
            command
                .env("HOME", project.path(".git/home"))
                .current_dir(project.root());
            Outcome::of(command.args(arguments.split(' ')))
        };
        match shape.name {
            "plain" => self.apply(&project.read(shape.file_with_arn)),
            "kustomize" => self.apply(
                &program("kustomize build environments/staging")
                    .exits(0)
                    .stdout,
            ),
            _ => {
                let upgraded = program(&format!(
                    "helm upgrade --install web charts/service --values={} --namespace={} \
                     --kube-apiserver={} --kube-token=test --kube-insecure-skip-tls-verify",
                    shape.file_with_arn,
                    self.name,
                    self.server()
                ));
                (upgraded.code == 0).then_some(()).ok_or(upgraded.stderr)
            }
        }
    }
}

fn cluster_with_policy() -> Cluster {
    let crd = std::fs::read_to_string(crate::peers::shared(CRD)).expect(CRD);
    let cluster = Cluster::start();
    wait_for("the CRD to be served", || {
        cluster.post("apiextensions.k8s.io/v1/customresourcedefinitions", &crd);
        (cluster.try_binding("v1beta1", super::GOOD, "Strict") == 201).then_some(())
    });
    let admission = "admissionregistration.k8s.io/v1";
    assert_eq!(
        cluster.post(&format!("{admission}/validatingadmissionpolicies"), POLICY),
        201
    );
    assert_eq!(
        cluster.post(
            &format!("{admission}/validatingadmissionpolicybindings"),
            ENFORCE
        ),
        201
    );
    let probe = Namespace::create(&cluster, "probe".to_owned());
    let mut attempt = 0;
    wait_for("the policy to be enforced", || {
        attempt += 1;
        let refusal = probe
            .apply(&binding("probe", &format!("arn-{attempt}")))
            .err();
        refusal.filter(|message| message.contains("immutable fields"))
    });
    cluster
}

/// The example with the sandbox's ARN and without its change, and the changed files' texts.
fn before_the_change(shape: &Shape) -> (Project, Vec<(&'static str, String)>) {
    let project = copy(&format!("replacing-a-binding/{}", shape.name));
    let arn = project.staging.target_group("web").id();
    let text = project.read(shape.file_with_arn).replace(EXAMPLE_ARN, &arn);
    project.write(
        shape.file_with_arn,
        text.replace(&hash(EXAMPLE_ARN)[1..], &hash(&arn)[1..]),
    );
    let mut changed = Vec::new();
    for (file, addition) in shape.change {
        let text = project.read(file);
        assert_has(&text, &[addition]);
        let line = text.lines().find(|line| line.starts_with(addition));
        project.write(file, text.replace(line.unwrap_or(addition), ""));
        changed.push((*file, text));
    }
    commit(&project);
    (project, changed)
}

#[test]
#[ignore = "needs kube-apiserver, etcd, helm, kustomize and ../shared"]
fn a_repair_deploys_with_each_shapes_change_and_is_refused_without_it() {
    let cluster = cluster_with_policy();
    for shape in &SHAPES {
        let (project, _) = before_the_change(shape);
        let namespace = Namespace::create(&cluster, format!("{}-without", shape.name));
        namespace.deploy(shape, &project).unwrap();
        run(&project, &["check", "--rehearse"])
            .exits(1)
            .says(shape.advice);
        project.staging.target_group("web").recreate();
        run(&project, &["render"]).exits(0);
        run(&project, &["check", "--base", "HEAD"])
            .exits(1)
            .says(&["[tgb-immutable-change]"])
            .says(shape.advice);
        assert_has(
            &namespace.deploy(shape, &project).unwrap_err(),
            &["immutable fields"],
        );

        let (project, change) = before_the_change(shape);
        let namespace = Namespace::create(&cluster, format!("{}-with", shape.name));
        namespace.deploy(shape, &project).unwrap();
        let deployed = namespace.bindings();
        for (file, text) in change {
            project.write(file, text);
        }
        run(&project, &["check", "--rehearse"])
            .exits(0)
            .says(&["no findings"]);
        let deploy_change = || {
            run(&project, &["render"]).exits(0);
            let checked = run(&project, &["check", "--base", "HEAD"]).exits(0);
            assert_eq!(checked.text(), "no findings\n");
            commit(&project);
            namespace.deploy(shape, &project).unwrap();
            namespace.bindings()
        };
        assert_eq!(
            deploy_change(),
            deployed,
            "{} touches no binding",
            shape.name
        );
        for _ in 0..2 {
            let arn = project.staging.target_group("web").recreate();
            let bindings = deploy_change().into_iter();
            let bindings: Vec<_> = bindings.map(|(name, (arn, _))| (name, arn)).collect();
            assert_eq!(bindings, [(format!("web-{}", hash(&arn)), arn)]);
        }
    }
}
