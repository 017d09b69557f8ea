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

fn unconfigured() -> Project {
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
