//! `arnsync init`.

use crate::harness::*;

const WORKFLOW: &str = r#"
on: { push: { paths: ["environments/**"] }, workflow_dispatch: }
env:
  AWS_REGION: eu-central-1
jobs:
  update:
    strategy:
      matrix: { environment: [staging, production] }
    env:
      CLUSTER: ${{ matrix.environment }}-1
      TOKEN: ${{ secrets.TOKEN }}
    steps:
      - id: read
        run: echo "id=$(yq .${{ matrix.environment }} .github/helpers/envs.yaml)" >> "$GITHUB_OUTPUT"
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: arn:aws:iam::${{ steps.read.outputs.id }}:role/arnsync
          aws-region: ${{ env.AWS_REGION }}
      - run: |
          gomplate --input-dir environments/${{ matrix.environment }}/values \
            --include '**/values.yaml.gotmpl' \
            --output-map='environments/${{ matrix.environment }}/values/{{ .in | strings.TrimSuffix ".gotmpl" }}'
      - run: gomplate --version
      - uses: peter-evans/create-pull-request@v5
        with:
          branch: update-${{ matrix.environment }}
          title: "[${{ matrix.environment }}] Update target groups"
          commit-message: Update for ${{ github.sha }}
          labels: |
            auto
            größe
"#;

const IMPORTED: &str = r#"region: eu-central-1
role: arn:aws:iam::{account}:role/arnsync
pasted: repair
include:
  - environments/{environment}/values/**/values.yaml.gotmpl
pullRequest:
  labels:
    - auto
    - "größe"
  title: "[{{ environment }}] Update target groups"
environments:
  production:
    account: "222222222222"
    vars:
      CLUSTER: production-1
  staging:
    account: "111111111111"
    vars:
      CLUSTER: staging-1
"#;

const TEMPLATE: &str = "environments/staging/values/web/values.yaml.gotmpl";
const OUTPUT: &str = "environments/staging/values/web/values.yaml";

pub fn unconfigured() -> Project {
    let project = Project::new();
    std::fs::remove_file(project.path(".arnsync.yaml")).unwrap();
    project
}

fn with_gomplate(save: fn(&str) -> String) -> Project {
    let project = unconfigured();
    project.write(".github/workflows/update.yaml", save(WORKFLOW));
    project.write(
        ".github/helpers/envs.yaml",
        save("staging: 111111111111\nproduction: '222222222222'\n"),
    );
    project.write(
        ".gomplate.yaml",
        save("plugins:\n  targetGroup: .github/helpers/target-group.sh\n"),
    );
    project.write(
        TEMPLATE,
        "cluster: {{ getenv \"CLUSTER\" }}\narn: {{ targetGroup \"web\" }}\n",
    );
    project
}

#[test]
fn an_up_to_date_gomplate_repository_gives_an_empty_plan() {
    let windows = |text: &str| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    for save in [str::to_owned, windows] {
        let project = with_gomplate(save);
        // The plugin's answer ended in a line break.
        let arn = project.staging.target_group("web").id();
        project.write(OUTPUT, format!("cluster: staging-1\narn: {arn}\n\n"));

        project
            .run(&["init"])
            .exits(0)
            .says(&["`commit-message` is known only when the workflow runs"]);
        assert_eq!(project.read(".arnsync.yaml"), IMPORTED);
        project.run(&["plan"]).exits(0).says(&["1 current"]);
    }
}

#[test]
fn the_quoted_spelling_loses_its_stray_space() {
    let project = with_gomplate(str::to_owned);
    let arn = project.staging.target_group("web").id();
    project.write(TEMPLATE, "arn: \"{{ targetGroup \"web\" }}\"\n");
    project.write(OUTPUT, format!("arn: \"{arn}\n\"\n"));
    project.run(&["init"]).exits(0);
    project.run(&["render"]).exits(0).says(&["1 changed"]);
    assert_eq!(project.output(OUTPUT), format!("arn: \"{arn}\"\n"));
}

#[test]
fn environments_split_by_file_name_get_their_accounts_from_their_arns() {
    let project = unconfigured();
    project.write(
        "charts/web/values-staging.yaml",
        format!("arn: {}", project.staging.target_group("web").id()),
    );
    project.write(
        "charts/api/values-prod.yaml",
        format!("arn: {}", project.production.target_group("api").id()),
    );
    project.write("charts/api/values.yaml", "replicas: 1");
    project
        .run(&["init", "--role", &role("{account}")])
        .exits(0)
        .says(&[
            "region: eu-central-1\n",
            "path:\n  - charts/*/values-{environment}.yaml\n",
            "  prod:\n    account: \"222222222222\"\n  staging:\n    account: \"111111111111\"\n",
        ]);
    project
        .run(&["adopt"])
        .exits(0)
        .says(&["+ targetGroup web", "+ targetGroup api"]);
}

#[test]
fn what_a_helmfile_renders_is_excluded() {
    let project = unconfigured();
    let values =
        "../environments/{{ .Environment.Name }}/{{`{{ .Release.Name }}`}}/helm.yaml.gotmpl";
    project.write(
        "helmfile.d/apps.yaml",
        format!("releases:\n  - values:\n      - {values}\n      - common.yaml.gotmpl\n"),
    );
    project.write(
        "environments/staging/web/helm.yaml.gotmpl",
        "a: {{ .Values.a }}",
    );
    project.write("environments/staging/web/ids.yaml.gotmpl", "a: 1");
    project
        .run(&[
            "init",
            "--account",
            STAGING,
            "--region",
            REGION,
            "--role",
            &role(STAGING),
        ])
        .exits(0)
        .says(&["exclude:\n  - environments/{environment}/*/helm.yaml.gotmpl\nenvironments:"]);
    project
        .run(&["plan"])
        .exits(2)
        .says(&["ids.yaml", "1 changed"]);
}

#[test]
fn without_a_terminal_it_names_the_flags_that_it_needs() {
    let project = unconfigured();
    project.run(&["init"]).exits(1).says(&["name each with -e"]);

    project.write(
        "envs/blue/a.yaml",
        format!("a: [{}, {}]", role(STAGING), role(PRODUCTION)),
    );
    project.write("envs/green/a.yaml", "a: 1");
    project
        .run(&["init"])
        .exits(1)
        .says(&["--account blue=ID --account green=ID --region REGION"]);
    project
        .run(&["init", "--account", "bleu=111111111111"])
        .exits(1)
        .says(&["did you mean `blue`?"]);
    project
        .run(&["init", "--account", "1111"])
        .exits(1)
        .says(&["12 digits"]);
    assert!(!project.has(".arnsync.yaml"));

    let flags = [
        "init",
        "--account",
        "green=012345670123",
        "--account",
        STAGING,
        "--region",
        REGION,
    ];
    project
        .run(&flags)
        .exits(0)
        .says(&["green:\n    account: \"012345670123\""]);
}

#[test]
fn a_configuration_is_never_overwritten() {
    let project = with_gomplate(str::to_owned);
    project.configure("");
    project.run(&["init"]).exits(1).says(&["is there already"]);
    assert_eq!(project.run(&["init", "--print"]).exits(0).stdout, IMPORTED);
    assert_eq!(project.read(".arnsync.yaml"), CONFIG);
}

#[test]
fn an_output_map_that_renames_is_warned_of() {
    let project = with_gomplate(|text| {
        text.replace(
            "strings.TrimSuffix \".gotmpl\"",
            "strings.ReplaceAll \".yaml.gotmpl\" \".generated.yaml\"",
        )
    });
    project
        .run(&["init", "--print"])
        .says(&["`--output-map` may name outputs in another way"]);
    assert!(
        !with_gomplate(str::to_owned)
            .run(&["init", "--print"])
            .text()
            .contains("output-map")
    );
}

pub fn certificate(account: &str, region: &str) -> String {
    format!("a: arn:aws:acm:{region}:{account}:certificate/0a1b2c3d-0001-4a5b-8c6d-7e8f9a0b1c2d\n")
}

/// Runs `init`, and makes sure that what it wrote owns every id and has no idle pattern.
#[track_caller]
fn init_owning_all(project: &Project) -> Outcome {
    let outcome = project.run(&["init"]).exits(0);
    let listed = project
        .run(&["ids", "--offline", "--format", "json"])
        .json();
    for id in listed["ids"].as_array().unwrap() {
        assert!(id["environment"].is_string(), "{id}\n{}", outcome.text());
    }
    let checked = project.run(&["check", "--offline"]).text();
    assert!(!checked.contains("matches no file"), "{checked}");
    outcome
}

#[test]
fn a_folder_for_each_cluster_is_told_by_its_accounts() {
    let project = unconfigured();
    project.write("walrus/site/values.yaml", certificate(STAGING, REGION));
    project.write("narwhal/site/values.yaml", certificate(PRODUCTION, REGION));
    project.write("narwhal/extras/bot-prod.yaml", "replicas: 1");
    let partners: String = (0..50)
        .map(|n| format!("r{n}: arn:aws:iam::333333333333:role/r{n}\n"))
        .collect();
    project.write("narwhal/site/partners.yaml", partners);
    project.write(
        "narwhal/cluster.yaml",
        format!("\u{feff}accountNumber: {PRODUCTION}\r\n"),
    );
    let outcome = init_owning_all(&project);
    insta::assert_snapshot!(outcome.text());
}

#[test]
fn a_single_cluster_owns_everything_but_other_tools_files() {
    let project = unconfigured();
    project.write("apps/kelp/values.yaml", certificate(STAGING, REGION));
    project.write("apps/kelp/README.md.gotmpl", "{{ .Name }}");
    project.write("apps/kelp/README.md", certificate(PRODUCTION, REGION));
    project.run(&["init", "--print"]).exits(0).says(&[
        "  default:\n    account: \"111111111111\"\n",
        "Nobody owns 1 id, in 1 file",
    ]);
    project.run(&["init", "-e", "live"]).exits(0).says(&[
        "path:\n  - \".\"\nexclude:\n  - apps/kelp/README.md.gotmpl\n  - \"**/*.md\"\n",
        "  live:\n",
    ]);
}

#[test]
fn a_shared_registry_is_a_hint_and_documentation_is_listed_last() {
    let project = unconfigured();
    let image = format!("image: {STAGING}.dkr.ecr.{REGION}.amazonaws.com/kelp:1\n");
    project.write("envs/blue/a.yaml", &image);
    project.write("envs/green/a.yaml", &image);
    project.write("base/a.yaml", &image);
    project.write("README.md", image.repeat(3));
    project.run(&["init"]).exits(1).says(&[
        "no file tells it; its images are in 111111111111",
        "1  base/a.yaml\n     3  README.md",
    ]);
}

#[test]
fn a_cache_in_seoul_tells_its_region() {
    let project = unconfigured();
    let host = "host: master.kelp.a1b2c3.apn2.cache.amazonaws.com";
    project.write("clusters/prod/a.yaml", host);
    let outcome = project.run(&["init", "--account", STAGING]).exits(0);
    outcome.says(&["region: ap-northeast-2\n"]);
}

#[test]
fn the_region_is_weighed() {
    let pool = format!("arn:aws:resource-groups:eu-south-2:{STAGING}:group/macs");
    let image = format!("{STAGING}.dkr.ecr.us-east-1.amazonaws.com/kelp:1");
    let host = "kelp.c1a2b3c4d5e6.eu-north-1.rds.amazonaws.com";
    for (file, text) in [
        (
            "a.yaml",
            format!("region: eu-north-1\nmac:\n  region: eu-south-2\n  pool: {pool}"),
        ),
        ("a.yaml", format!("image: {image}\ndb: {host}")),
        ("eu-north-1/a.yaml", format!("image: {image}")),
        (
            ".env",
            format!("export AWS_REGION='eu-north-1'\r\nIMAGE={image}"),
        ),
        (
            "a.yaml",
            format!("env:\n  - name: AWS_REGION\n    value: eu-north-1\nimage: {image}"),
        ),
        (
            "a.json",
            format!("{{\"region\":\"eu-north-1\",\"image\":\"{image}\"}}"),
        ),
    ] {
        let project = unconfigured();
        project.write(&format!("clusters/prod/{file}"), text);
        init_owning_all(&project).says(&["region: eu-north-1\n", "which outweighs"]);
    }

    let project = unconfigured();
    let both = certificate(STAGING, REGION) + &certificate(STAGING, "us-east-1");
    project.write("clusters/prod/a.yaml", both);
    project
        .run(&["init"])
        .exits(1)
        .says(&["the files disagree: eu-central-1 (ids in 1 file) and us-east-1"]);
}

#[test]
fn argo_cd_and_flux_tell_which_cluster_gets_a_folder() {
    let application = |cluster: &str, path: &str| {
        format!(
            "apiVersion: argoproj.io/v1alpha1\nkind: Application\n\
             spec: {{destination: {{name: {cluster}}}, source: {{path: {path}}}}}\n"
        )
    };
    let kustomization = |path: &str| {
        format!(
            "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec: {{path: ./{path}}}\n"
        )
    };
    let argo = [
        ("argocd/a.yaml", application("walrus", "apps/shop")),
        ("argocd/b.yaml", application("narwhal", "apps/blog")),
    ];
    let flux = [
        ("clusters/walrus/apps.yaml", kustomization("apps/shop")),
        ("clusters/narwhal/apps.yaml", kustomization("apps/blog")),
    ];
    for manifests in [argo, flux] {
        let project = unconfigured();
        for (path, text) in manifests {
            project.write(path, text);
        }
        project.write("apps/shop/a.yaml", certificate(STAGING, REGION));
        project.write("apps/blog/a.yaml", certificate(PRODUCTION, REGION));
        init_owning_all(&project).says(&[
            "  narwhal:\n    account: \"222222222222\"\n    path:\n      - apps/blog\n",
            "  walrus:\n    account: \"111111111111\"\n    path:\n      - apps/shop\n",
        ]);
    }
}

#[test]
fn a_cluster_without_aws_is_left_out_until_a_flag_names_it() {
    let project = unconfigured();
    project.write("clusters/walrus/a.yaml", "group: sg-0a11b22c33d44e55f");
    project.write("clusters/azure/a.yaml", "a: 1");
    project.write(
        "accounts.yaml",
        format!("walrus: {{id: '{STAGING}', in: {REGION}}}"),
    );
    project
        .run(&["init", "--print"])
        .exits(0)
        .says(&["no sign of AWS: `azure`", "from its row in accounts.yaml"]);
    let account = format!("azure={PRODUCTION}");
    project
        .run(&["init", "--account", &account, "--region", REGION])
        .exits(0)
        .says(&["  azure:\n", "  walrus:\n"]);
}

#[test]
fn helmfile_values_that_hold_ids_are_watched_but_never_rendered() {
    let project = unconfigured();
    project.write(
        "clusters/walrus.yaml",
        "releases:\n  - chart: a/b\n    values: [../config/walrus/a.yaml.gotmpl]\n",
    );
    project.write("config/walrus/a.yaml.gotmpl", certificate(STAGING, REGION));
    init_owning_all(&project).says(&["include: []\n"]);
    project.run(&["render"]).exits(0);
    assert!(!project.has("config/walrus/a.yaml"));
}

#[test]
fn helmfile_values_are_no_templates_even_without_exclude() {
    for (helmfile, folder) in [
        ("environments/staging/helmfile.yaml.gotmpl", "."),
        ("helmfile.yaml", "environments/{{ .Environment.Name }}"),
    ] {
        let project = Project::new();
        let values = format!("[{folder}/a.yaml.gotmpl, \"{folder}/b.yaml.gotmpl\"]");
        project.write(helmfile, format!("releases:\r\n  - values: {values}\r\n"));
        for (name, text) in [
            ("a", "a: {{ requiredEnv \"A\" }}"),
            ("b", "b: 2"),
            ("c", "c: 3"),
        ] {
            project.write(&format!("environments/staging/{name}.yaml.gotmpl"), text);
        }
        project.run(&["render"]).exits(0).says(&["1 changed"]);
        assert!(project.has("environments/staging/c.yaml"));
    }
}

#[test]
fn a_workflow_that_cannot_be_imported_names_the_cause() {
    let project =
        with_gomplate(|text| text.replace("staging: 111111111111", "staging: 11111111111"));
    project.run(&["init"]).exits(1).says(&[
        "`11111111111` is not an AWS account id: it has 11 digits",
        ".github/helpers/envs.yaml:1:10",
        "--account staging=ID",
    ]);

    let project = with_gomplate(|text| text.replace("dir environments/$", "dir environments/"));
    project.run(&["init"]).exits(0).says(&[
        "`{{ matrix.environment }}` lacks its `$`",
        ".github/workflows/update.yaml:20:",
    ]);
    assert_eq!(project.read(".arnsync.yaml"), IMPORTED);

    let project = with_gomplate(|text| text.replace("dir environments/", "dir envs/"));
    let outcome = project.run(&["init"]).exits(0);
    outcome.says(&["`envs/{environment}`, which matches no file"]);
    assert!(!project.read(".arnsync.yaml").contains("envs/"));
}

#[test]
fn a_path_that_matches_nothing_is_warned_of() {
    let project = Project::new();
    project.write("apps/staging/a.yaml", "a: 1");
    project.write("apps/production/a.yaml", "a: 1");
    project.write("infra/staging.tfvars", "a = 1");
    let commands: [&[&str]; 3] = [&["plan"], &["check"], &["doctor"]];
    for (path, warning) in [
        (
            "",
            Some("`environments/staging` in the default `path` of `staging`"),
        ),
        (
            "path: ['apps/{environment}', 'infra/{environment}.tfvars']",
            None,
        ),
        (
            "path: ['apps/{environment}', 'infar/{environment}.tfvars']",
            Some(".arnsync.yaml:6"),
        ),
        (
            "path: 'apps/*/values-{environment}.yaml'",
            Some("matches no file"),
        ),
    ] {
        project.configure(&format!("{AND_PRODUCTION}{path}"));
        for command in commands {
            let text = project.run(command).exits(0).text();
            assert_eq!(
                text.contains("matches no file"),
                warning.is_some(),
                "{text}"
            );
            assert_has(&text, warning.as_slice());
        }
    }
}
