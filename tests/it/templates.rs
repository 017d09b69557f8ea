//! From a template to its output on disk: the gomplate workflow's cases, encodings and write guards.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use arnsync_sandbox::Fault;

use crate::harness::*;

const TEMPLATE: &str = "environments/staging/values/web/values.yaml.gotmpl";
const OUTPUT: &str = "environments/staging/values/web/values.yaml";
const PLUGINS: &str = "plugins:\n  targetGroup: scripts/tg.sh\n  vpc:\n    cmd: scripts/vpc.sh\n";

/// A repository as the workflow leaves it, and the ARN of `web`.
fn gomplate_repository(template: &str) -> (Project, String) {
    let project = Project::new();
    project.write(".gomplate.yaml", PLUGINS);
    project.write(TEMPLATE, template);
    let arn = project.staging.target_group("web").id();
    (project, arn)
}

fn in_staging(name: &str) -> String {
    format!("environments/staging/{name}")
}

#[test]
fn both_spellings_give_the_clean_value() {
    let (project, arn) =
        gomplate_repository("a: {{ targetGroup \"web\" }}\nb: \"{{ targetGroup \"web\" }}\"\n");
    project.write(OUTPUT, format!("a: {arn}\n\nb: \"{arn}\n  \"\n"));
    project.run(&["render"]).exits(0).says(&["1 changed"]);
    assert_eq!(project.output(OUTPUT), format!("a: {arn}\nb: \"{arn}\"\n"));
}

#[test]
fn blank_lines_are_a_change_only_where_they_are_data() {
    let (project, arn) = gomplate_repository("a: {{ targetGroup \"web\" }}\nb: |\n  x\n  y\n");
    project.write(OUTPUT, format!("a: {arn}\n\nb: |\n  x\n  y\n"));
    project.run(&["plan"]).exits(0);
    project.write(OUTPUT, format!("a: {arn}\nb: |\n  x\n\n  y\n"));
    project.run(&["plan"]).exits(2);
}

#[test]
fn when_aws_does_not_answer_nothing_changes() {
    let (project, _) = gomplate_repository("a: {{ targetGroup \"web\" }}\n");
    project.write(OUTPUT, "a: old\n");
    project.write(&in_staging("plain.yaml.gotmpl"), "a: 1\n");
    project
        .sandbox
        .fail("DescribeTargetGroups", Fault::Status(400));
    project
        .run(&["render"])
        .exits(1)
        .says(&["DescribeTargetGroups"]);
    assert_eq!(project.read(OUTPUT), "a: old\n");
    assert!(!project.has(&in_staging("plain.yaml")));
}

#[test]
fn all_trouble_is_reported_at_once_and_touches_nothing() {
    let (project, arn) = gomplate_repository("a: {{ targetGroup \"web\" }}\n");
    let troubled = [
        ("syntax.yaml", GO, "a: 1\nb: {{ if }}\n"),
        ("unknown.yaml", TERA, "a: {{ enviroment }}\n"),
        (
            "missing.yaml",
            GO,
            "a: {{ targetGroup `wep` }}\nb: {{ vpc `gone` | default `x` }}\n",
        ),
        ("invalid.yaml", GO, "a: [{{ targetGroup `web` }}\n"),
        (
            "invalid.json",
            TERA,
            "{\"a\": {{ targetGroup(name='web') }}}",
        ),
    ];
    for (name, engine, template) in troubled {
        project.write(&in_staging(&format!("{name}.{engine}")), template);
        project.write(&in_staging(name), "old");
    }
    project.run(&["render"]).exits(1).says(&[
        "syntax.yaml.gotmpl:2",
        "did you mean `environment`?",
        "did you mean `web`?",
        "missing.yaml.gotmpl:2",
        "not valid YAML",
        "not valid JSON",
        "1 changed, 4 failed, 1 waiting",
    ]);
    assert!(
        troubled
            .iter()
            .all(|(name, ..)| project.read(&in_staging(name)) == "old")
    );
    assert_eq!(project.output(OUTPUT), format!("a: {arn}\n"));
}

#[test]
fn only_an_output_with_the_header_is_removed() {
    let (project, _) = gomplate_repository("a: 1\n");
    let emptied = in_staging("emptied.yaml");
    let by_hand = in_staging("by-hand.yaml");
    project.write(&format!("{emptied}.tera"), "a: 1\n");
    project.run(&["render"]).exits(0);

    fs::remove_file(project.path(TEMPLATE)).unwrap();
    project.write(
        &format!("{emptied}.tera"),
        "{% if false %}a: 1{% endif %}\n",
    );
    project.write(&format!("{by_hand}.gotmpl"), "{{/* nothing */}}\n");
    project.write(&by_hand, "a: 1\n");
    project.run(&["render"]).exits(0).says(&["removed"]);
    assert_eq!(
        [OUTPUT, &emptied, &by_hand].map(|file| project.has(file)),
        [false, false, true]
    );
}

#[test]
fn gomplates_datasources_partials_and_excludes_work() {
    let (project, _) = gomplate_repository(
        "[[ range (ds `services`).names ]][[ template `parts/binding.t` . ]][[ end -]]\n\
         team: [[ .owner.team ]]-[[ getenv `suffix` ]]\nhelm: '{{ .Values.kept }}'\n",
    );
    project.configure("vars: {suffix: 7}\n");
    let settings = "leftDelim: '[['\nrightDelim: ']]'\ndatasources: {services: {url: data/services.yaml}}\n\
        context: {owner: {url: data/owner.json}}\ntemplates: [parts=partials/]\nexcludes: ['draft.*']\n";
    project.write(".gomplate.yaml", format!("{PLUGINS}{settings}"));
    project.write("data/services.yaml", "names: [web]");
    project.write("data/owner.json", r#"{"team": "shop"}"#);
    project.write(
        "partials/binding.t",
        "[[ . ]]: [[ targetGroup . `field=port` ]]\n",
    );
    project.write(&in_staging(".gomplateignore"), "old/\n");
    project.write(&in_staging("chart/Chart.yaml"), "name: chart\n");
    for not_ours in [
        "draft.yaml.gotmpl",
        "old/a.yaml.gotmpl",
        "helmfile.yaml.gotmpl",
        "chart/templates/a.yaml.gotmpl",
    ] {
        project.write(&in_staging(not_ours), "[[ fail ]]");
    }
    project.run(&["render"]).exits(0);
    assert_eq!(
        project.output(OUTPUT),
        "web: 80\nteam: shop-7\nhelm: '{{ .Values.kept }}'\n"
    );
}

#[test]
fn plugins_never_run_and_unsupported_functions_name_an_alternative() {
    let project = Project::new();
    project.write(
        ".gomplate.yaml",
        "plugins: {dbHost: ./mark.sh}\npostExec: [./mark.sh]\n",
    );
    project.write("mark.sh", "#!/bin/sh\n: >ran\n");
    fs::set_permissions(project.path("mark.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    let [plugin, random, helm] =
        project.render_go(["{{ dbHost }}", "{{ uuid.V4 }}", "{{ toYaml 1 }}"]);
    plugin.is("failed", &["`dbHost` is a gomplate plugin"]);
    random.is("failed", &["uuid.V4", "every run"]);
    helm.is("failed", &["did you mean `toYAML`?"]);
    assert!(!project.has("ran"));
}

#[test]
fn a_template_reads_only_its_inputs() {
    let project = Project::new();
    project.configure("inputs: [shared]\n");
    project.write("shared/a.txt", "shared");
    project.write("private.txt", "private");
    project.write(&in_staging("out.txt.gotmpl"), "output");
    project.write(&in_staging("out.txt"), "output");
    symlink("../private.txt", project.path("shared/link.txt")).unwrap();
    symlink("..", project.path("shared/up")).unwrap();
    let outside = [
        "private.txt",
        "shared/../private.txt",
        "shared/link.txt",
        "shared/up/private.txt",
        "environments/staging/out.txt",
    ];
    let absolute = project.path("private.txt").display().to_string();
    let reads = |path: &str| {
        [
            (GO, format!("{{{{ file.Read {path:?} }}}}")),
            (
                GO,
                format!("{{{{ defineDatasource `d` {path:?} }}}}{{{{ include `d` }}}}"),
            ),
            (TERA, format!("{{% include {path:?} %}}")),
        ]
    };
    project
        .render_all(&reads("shared/a.txt"))
        .iter()
        .for_each(|read| read.gives("shared"));
    let refused: Vec<_> = outside
        .into_iter()
        .chain([absolute.as_str()])
        .flat_map(reads)
        .collect();
    project
        .render_all(&refused)
        .iter()
        .for_each(|read| read.is("failed", &[":1: "]));

    let [process] = project.render_go([
        "[{{ getenv `AWS_SECRET_ACCESS_KEY` }}{{ env.ExpandEnv `$AWS_ACCESS_KEY_ID` }}]",
    ]);
    process.gives("[]");
}

#[test]
fn outputs_go_only_where_the_environment_may_write() {
    let project = Project::new();
    project.write("private.txt", "private");
    for template in [
        ".github/ci.yaml.gotmpl",
        "link.txt.gotmpl",
        "twice.yaml.gotmpl",
        "twice.yaml.tera",
    ] {
        project.write(&in_staging(template), "a: 1\n");
    }
    symlink("../../private.txt", project.path(&in_staging("link.txt"))).unwrap();
    let outcome = project.run(&["render"]).exits(1);
    outcome.says(&[
        "configures arnsync or GitHub",
        "is a symbolic link",
        "twice.yaml` too",
        "3 failed",
    ]);
    assert_eq!(project.read("private.txt"), "private");
    assert!(
        !project.has(&in_staging(".github/ci.yaml")) && !project.has(&in_staging("twice.yaml"))
    );
}

#[test]
fn the_header_suits_the_format_and_the_mode_follows_the_template() {
    let project = Project::new();
    let script = in_staging("run.sh.gotmpl");
    project.write(&script, "#!/bin/sh\necho {{ .region }}\n");
    fs::set_permissions(project.path(&script), fs::Permissions::from_mode(0o755)).unwrap();
    project.write(
        &in_staging("a.json.tera"),
        "{\"account\": \"{{ account }}\"}\n",
    );
    project.run(&["render"]).exits(0);
    let header = format!("# Generated by arnsync from {script}. Do not edit.");
    assert_eq!(
        project.read(&in_staging("run.sh")),
        format!("#!/bin/sh\n{header}\necho {REGION}\n")
    );
    assert_ne!(
        project
            .path(&in_staging("run.sh"))
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o100,
        0
    );
    assert_eq!(
        project.read(&in_staging("a.json")),
        format!("{{\"account\": \"{STAGING}\"}}\n")
    );

    project.configure("header: false\n");
    project.write(TEMPLATE, "a: 1\n");
    project.run(&["render"]).exits(0);
    assert_eq!(project.read(OUTPUT), "a: 1\n");
}

/// Every mix of CRLF, a BOM and no final line break.
fn savings() -> impl Iterator<Item = impl Fn(&str) -> String> {
    (0..8).map(|bits: u8| {
        move |text: &str| {
            let text = if bits & 1 == 0 { text } else { text.trim_end() };
            let bom = if bits & 2 == 0 { "" } else { "\u{feff}" };
            bom.to_owned() + &text.replace('\n', if bits & 4 == 0 { "\n" } else { "\r\n" })
        }
    })
}

#[test]
fn however_files_are_saved_the_result_is_the_same_and_settles() {
    let templates = [
        (
            "gö.yaml",
            GO,
            "# été\nvpc: {{ vpc \"réseau\" }}\n{{- range (ds `d`).l }}\n{{ . }}: {{ $.vars.équipe }}\n{{- end }}\nz: 日本\n",
        ),
        (
            "tëra.yaml",
            TERA,
            "# été\nvpc: {{ vpc(name=\"réseau\") }}\n{%- for k in ['a', 'b'] %}\n{{ k }}: {{ vars['équipe'] }}\n{%- endfor %}\nz: 日本\n",
        ),
    ];
    for save in savings() {
        let project = Project::new();
        let vpc = project.staging.vpc("réseau");
        project.write(
            ".arnsync.yaml",
            save(&format!("{CONFIG}vars:\n  équipe: café\n")),
        );
        project.write(
            ".gomplate.yaml",
            save("datasources:\n  d:\n    url: données.yaml\n"),
        );
        project.write("données.yaml", save("l:\n  - a\n  - b\n"));
        for (name, engine, template) in templates {
            project.write(&in_staging(&format!("{name}.{engine}")), save(template));
        }
        for cause in ["new", "recreated"] {
            let id = vpc.recreate();
            project
                .run(&["render"])
                .exits(0)
                .says(&[cause, "2 changed"]);
            for (name, engine, _) in
                templates.map(|(name, engine, text)| (in_staging(name), engine, text))
            {
                let header = format!("# Generated by arnsync from {name}.{engine}. Do not edit.");
                assert_eq!(
                    project.read(&name),
                    save(&format!(
                        "{header}\n# été\nvpc: {id}\na: café\nb: café\nz: 日本\n"
                    ))
                );
            }
            project.run(&["plan"]).exits(0).says(&["2 current"]);
        }
    }
}

#[test]
fn whatever_a_template_gives_rendering_twice_changes_nothing() {
    let pieces = [
        "a",
        "# c",
        "k: v",
        "k: |",
        "  ",
        "\t",
        "\n",
        "\n",
        "\r\n",
        "\r",
        "\u{feff}",
        "é",
        "---",
        "#!/bin/sh",
        "\"",
        "{{ \"\\r\" }}",
        "{{ \"\\n\" }}",
        "{{ \"\\ufeff\" }}",
        "{{ vpc `main` }}",
        "{{- 1 -}}",
        "# Generated by arnsync from gone.gotmpl. Do not edit.\n",
        "# arnsync: vpc main",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for header in ["true", "false"] {
        let project = Project::new();
        project.configure(&format!("header: {header}\n"));
        project.staging.vpc("main");
        for number in 0..1500 {
            let text: String = (0..random.usize(1..7))
                .map(|_| random.choice(pieces).unwrap())
                .collect();
            let extension = ["yaml", "sh", "txt", "tfvars"][number % 4];
            project.write(&in_staging(&format!("{number}.{extension}.gotmpl")), text);
        }
        let changed = |command| {
            let report = project.run(&[command, "--format", "json"]).json();
            let files = report["environments"][0]["files"]
                .as_array()
                .unwrap()
                .iter();
            let changed = files.filter(|file| file["state"] == "changed");
            Vec::from_iter(changed.map(|file| project.read(file["template"].as_str().unwrap())))
        };
        assert!(changed("render").len() > 1000);
        assert_eq!(changed("plan"), [""; 0]);
    }
}

#[test]
fn a_damaged_file_gets_an_error_and_never_a_panic() {
    let originals = [
        (".arnsync.yaml", format!("{CONFIG}vars: &v {{a: [1, 'é'], b: {{c: ~}}}}\npath: ['environments/{{environment}}/**']\nhold: [{{files: '*.x', until: 2030-01-01}}]\n")),
        (".gomplate.yaml", format!("{PLUGINS}context:\n  d: {{url: 'd.toml?type=application/toml'}}\ntemplates: [t=d.toml]\n")),
        ("d.toml", "a = [1, \"é\"]\n[b]\nc = 1.5\n".into()),
        (TEMPLATE, "{{- range $i, $v := .d.a }}\n- {{ printf \"%-3v\\u00e9\" $v | quote }}{{ end }} # {{ 'é' }}\n".into()),
        (OUTPUT, "# Generated by arnsync from a.gotmpl. Do not edit.\n- &a !!str é\n- *a\n- >-\n  vpc-0123abcd\n".into()),
    ];
    let project = Project::new();
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..150 {
        originals
            .iter()
            .for_each(|(name, text)| project.write(name, text));
        let (name, text) = &originals[round % originals.len()];
        let mut bytes = text.clone().into_bytes();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len() - 2);
            let noise = random
                .choice(b"\0\t\n\r \"'\\{}[]:,*&!|>%-#$\xc3\xff")
                .copied();
            bytes.splice(at..at + random.usize(..3), noise);
        }
        project.write(name, &bytes);
        let outcome = project.run(&["plan"]);
        let orderly = (0..=3).contains(&outcome.code) && !outcome.text().contains("panicked");
        assert!(orderly, "{}\n{}", bytes.escape_ascii(), outcome.text());
    }
}

#[test]
fn cloud_inits_first_line_stays_first() {
    let project = Project::new();
    project.write(
        "environments/staging/user-data.yaml.gotmpl",
        "#cloud-config\nhostname: {{ .environment }}\n",
    );
    project.run(&["render"]).exits(0);
    assert!(
        project
            .read("environments/staging/user-data.yaml")
            .starts_with("#cloud-config\n# Generated by arnsync")
    );
    project.run(&["plan"]).exits(0);
}
