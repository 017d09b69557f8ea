//! False alarms are worse than misses.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const PATCH: &str = "\
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata: {name: web}
spec: {targetGroupARN: TG/web/01}
";

#[test]
fn patches_and_what_they_patch() {
    expect(
        &check(&[("p.yaml", PATCH)]),
        "error tgb-schema | serviceRef",
        "no patch",
    );
    let unfilled = BINDING.replace("TG/web/01", "FILLED_IN_BY_THE_OVERLAY");
    let inline = format!(
        "patches:\n- patch: |\n    {}",
        PATCH.replace('\n', "\n    ")
    );
    let flux = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec: {patches: [{target: {name: w.*}}]}";
    for (name, kustomization) in [
        ("o/kustomization.yaml", "patches: [{path: ../o/p.yaml}]"),
        ("o/Kustomization", "patchesStrategicMerge: [p.yaml]"),
    ] {
        let files = [
            ("base/x.yaml", &*unfilled),
            ("o/p.yaml", PATCH),
            (name, kustomization),
        ];
        expect(&check(&files), "", kustomization);
    }
    for (name, kustomization, expected) in [
        ("kustomization.yaml", &*inline, ""),
        (
            "kustomization.yaml",
            "patches: [{target: {kind: TargetGroupBinding}, patch: '[]'}]",
            "",
        ),
        (
            "kustomization.yaml",
            "replacements: [{targets: [{select: {name: web}}]}]",
            "",
        ),
        ("kustomization.yaml", "components: [../components/ids]", ""),
        ("flux.yaml", flux, ""),
        (
            "kustomization.yaml",
            "patches: [{target: {kind: Deployment}, patch: '[]'}]",
            "error arn-malformed",
        ),
    ] {
        expect(
            &check(&[("x.yaml", &unfilled), (name, kustomization)]),
            expected,
            kustomization,
        );
    }
    expect(&check(&[("binding-patch.yaml", PATCH)]), "", "by its name");
    expect(
        &check(&[("p.yaml", PATCH), ("../kustomization.yaml", "")]),
        "",
        "unseen kustomization",
    );
    let dead = PATCH.replace("web/01", "web/99");
    expect(
        &check(&[("patches/p.yaml", &dead)]),
        "error id-dead",
        "its ids still count",
    );
}

#[test]
fn kustomize_quotes_the_annotations_of_the_files_that_it_builds() {
    const FLUX: &str = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec: ";
    let binding = BINDING.replace("shop\n", "shop\n  annotations: {a: 1}\n");
    let service = "apiVersion: v1\nkind: Service\nmetadata: {name: a, annotations: {a: true}}\n\
                   spec: {type: LoadBalancer, ports: []}";
    let ingress =
        "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {annotations: {a: 1}}";
    for manifest in [&binding, service, ingress] {
        for (name, kustomization, expected) in [
            ("app/kustomization.yaml", "resources: [./web.yaml]", ""),
            ("kustomization.yaml", "resources: [app/web.yaml]", ""),
            ("flux.yaml", &format!("{FLUX}{{path: ./a/app}}"), ""),
            ("flux.yaml", &format!("{FLUX}{{path: ./a/other}}"), "error"),
            (
                "app/kustomization.yaml",
                "resources: [old-web.yaml]",
                "error",
            ),
        ] {
            let found = check(&[("app/web.yaml", manifest), (name, kustomization)]);
            expect(&found, expected, kustomization);
        }
        let under_flux = check_with(
            "deployer: flux",
            None,
            &[("x.yaml", manifest)],
            Aws::Answers,
        );
        expect(&listed(&under_flux), "", "Flux builds every manifest");
    }
    let labelled = binding.replace("annotations", "labels");
    let files = [
        ("x.yaml", &*labelled),
        ("kustomization.yaml", "resources: [x.yaml]"),
    ];
    expect(&check(&files), "error tgb-schema", "it leaves labels alone");
}

#[test]
fn a_kustomization_lists_a_file_only_by_its_whole_name() {
    let second = BINDING.replace("name: web", "name: old");
    for (resources, level) in [
        ("[old-web.yaml, web.yaml]", "error"),
        ("[old-web.yaml, ../a/web.yaml]", "error"),
        ("[old-web.yaml]", "warning"),
        ("[old-web.yaml, other/web.yaml]", "warning"),
        ("[old-web.yaml] # and later web.yaml", "warning"),
    ] {
        let found = check(&[
            ("web.yaml", BINDING),
            ("old-web.yaml", &second),
            ("kustomization.yaml", &format!("resources: {resources}")),
        ]);
        expect(&found, &format!("{level} tgb-duplicate"), resources);
    }
}

#[test]
fn variables_charts_and_unrelated_files() {
    for value in [
        "${ARN}",
        "$(ARN)",
        "{{ .Values.arn }}",
        "'{{ .arn }}'",
        "<path:a#b>",
        "!Ref Group",
        "TG/${name}/${id}",
    ] {
        expect(
            &check(&[("x.yaml", &BINDING.replace("TG/web/01", value))]),
            "",
            value,
        );
    }
    let broken = BINDING.replace("web/01", "web/99");
    let files = [
        ("chart/Chart.yaml", "name: chart"),
        ("chart/templates/x.yaml", &broken),
        ("README.md", &broken),
        (
            "values.yaml",
            "# arn: TG/web/99\nname: my-sg-0123456789abcdef01\nhost: vpc-0123456789abcdef01.example.com\nkind: Service",
        ),
        (
            "policy.json",
            r#"{"Resource": ["TG/*", "TG/web/*", "TG/web/0*", "arn:aws:acm:*:*:certificate/aa"]}"#,
        ),
        (
            "peer.yaml",
            "name: com.amazonaws.vpce.eu-central-1.vpce-svc-0123abcd\nhost: a-1.elb.eu-central-1.amazonaws.com",
        ),
        (
            "knative.yaml",
            "apiVersion: serving.knative.dev/v1\nkind: Service\nspec: {type: LoadBalancer}\nmetadata: {annotations: {a: 1}}",
        ),
        (
            "other.yaml",
            "apiVersion: example.com/v1\nkind: TargetGroupBinding\n---\n- Service\n---\n",
        ),
        ("broken.yaml", "kind: Service\n{{- if .x }}\n\t]"),
        ("one/x.yaml", &BINDING.replace("  namespace: shop\n", "")),
        ("two/x.yaml", &BINDING.replace("  namespace: shop\n", "")),
    ];
    expect(&check(&files), "", "unrelated");
}

#[test]
fn lists_and_json_are_manifests_too() {
    let list = r#"{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "elbv2.k8s.aws/v1beta1",
        "kind": "TargetGroupBinding", "metadata": {"name": "web"}, "spec": {"targetGroupName": "web"}}]}"#;
    expect(
        &check(&[("x.json", list)]),
        "error tgb-schema a/x.json:2 | serviceRef",
        "list",
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_edit_of_a_manifest_panics(
        edits in prop::collection::vec((0..BINDING.len(), 0..12_usize, r#"[\[\]{}:#&*!|>'"é \n-]{0,4}|null|TG/|sg-0000dead"#), 1..4),
    ) {
        let mut text = BINDING.to_owned();
        for (at, length, new) in edits {
            let range = text.floor_char_boundary(at)..text.floor_char_boundary(at + length);
            text.replace_range(range, &new);
        }
        let findings = check_with("", Some(&[("x.yaml", BINDING)]), &[("x.yaml", &text)], Aws::Answers);
        for finding in findings.findings {
            prop_assert!(finding.diagnostic.render("error").contains("a/x.yaml"));
        }
    }
}
