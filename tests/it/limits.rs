//! A template that passes a limit fails by name, and those around it are still rendered.

use crate::harness::*;

/// Each template fails with its words, between two that work.
#[track_caller]
fn assert_contained(project: &Project, cases: &[(&str, &str, &str)]) {
    let hostile = cases
        .iter()
        .map(|(engine, template, _)| (*engine, *template));
    let templates: Vec<_> = [(GO, "{{ `first` }}")]
        .into_iter()
        .chain(hostile)
        .chain([(TERA, "{{ 'last' }}")])
        .collect();
    let rendered = project.render_all(&templates);
    rendered[0].gives("first");
    for (rendition, (.., words)) in rendered[1..].iter().zip(cases) {
        rendition.is("failed", &[words]);
    }
    rendered[cases.len() + 1].gives("last");
}

#[test]
fn an_endless_go_loop_runs_out_of_time() {
    let endless = "{{ range 1000000000000 }}{{ end }}";
    let words = "00001.txt.gotmpl:null: this template used more than 5 seconds";
    assert_contained(&Project::new(), &[(GO, endless, words)]);
}

#[test]
fn an_endless_tera_loop_runs_out_of_time() {
    let endless = "{% for i in range(end=99999) %}".repeat(3) + &"{% endfor %}".repeat(3);
    let words = "00001.txt.tera:null: this template used more than 5 seconds";
    assert_contained(&Project::new(), &[(TERA, &endless, words)]);
}

#[test]
#[cfg(target_os = "linux")]
fn doubling_strings_run_out_of_memory() {
    let start = "x".repeat(1000);
    let go = format!(
        "{{{{ $s := `{start}` }}}}{{{{ range 64 }}}}{{{{ $s = printf `%s%s` $s $s }}}}{{{{ end }}}}"
    );
    let tera = format!(
        "{{% set s = '{start}' %}}{{% for i in range(end=64) %}}{{% set_global s = s ~ s %}}{{% endfor %}}"
    );
    let words = "more than 384 MiB of memory";
    assert_contained(&Project::new(), &[(GO, &go, words), (TERA, &tera, words)]);
}

#[test]
fn templates_that_call_themselves_are_stopped() {
    let project = Project::new();
    project.write(
        "environments/staging/self.txt",
        "{% include 'environments/staging/self.txt' %}",
    );
    assert_contained(
        &project,
        &[
            (
                GO,
                "{{ define `t` }}{{ template `t` }}{{ end }}{{ template `t` }}",
                "1000 deep",
            ),
            (
                GO,
                "{{ define `t` }}{{ tmpl.Exec `t` }}{{ end }}{{ tmpl.Exec `t` }}",
                "1000 deep",
            ),
            (
                GO,
                "{{ tpl `{{ tpl .t . }}` (dict `t` `{{ tpl .t . }}`) }}",
                "1000 deep",
            ),
            (
                GO,
                "{{ $m := dict }}{{ $_ := set `m` $m $m }}{{ toJSON $m }}",
                "nested too deeply",
            ),
            (
                TERA,
                "{% include 'environments/staging/self.txt' %}",
                "self.txt",
            ),
            (
                TERA,
                "{% component c() %}{{ <c/> }}{% endcomponent %}{{ <c/> }}",
                "recursion",
            ),
        ],
    );
}

#[test]
fn deep_nesting_is_refused() {
    let nested =
        |open: &str, core: &str, close: &str| open.repeat(50_000) + core + &close.repeat(50_000);
    let action = |inside: String| format!("{{{{ {inside} }}}}");
    let data = |parser: &str| action(format!("{parser} `a: {}`", nested("[", "", "]")));
    assert_contained(
        &Project::new(),
        &[
            (GO, &nested("{{ if 1 }}", "", "{{ end }}"), "100 deep"),
            (GO, &action(nested("(", "1", ")")), "100 deep"),
            (GO, &data("yaml"), "recursion limit"),
            (
                GO,
                &action(format!("jsonArray `{}`", nested("[", "", "]"))),
                "recursion limit",
            ),
            (TERA, &nested("{% if true %}", "", "{% endif %}"), "deep"),
            (TERA, &action(nested("(", "1", ")")), "complex"),
        ],
    );
}

#[test]
fn yaml_aliases_cannot_multiply_in_data_or_in_an_output() {
    let levels =
        (1..30).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1));
    let bomb = format!("a0: &a0 lol\n{}", String::from_iter(levels));
    let project = Project::new();
    assert_contained(
        &project,
        &[(GO, &format!("{{{{ yaml `{bomb}` }}}}"), "aliases")],
    );
    project.write("environments/staging/bomb.yaml.tera", bomb);
    project
        .run(&["plan"])
        .exits(1)
        .says(&["bomb.yaml", "aliases"]);
}

#[test]
fn large_files_and_outputs_are_refused() {
    let project = Project::new();
    let large = "x".repeat((16 << 20) + 1);
    project.write("environments/staging/large.txt", &large);
    let line = &large[..100_000];
    assert_contained(
        &project,
        &[
            (GO, &large, "larger than 16 MiB"),
            (
                GO,
                "{{ strings.Repeat 9000000000 `ab` }}",
                "larger than 16 MiB",
            ),
            (
                GO,
                "{{ file.Read `environments/staging/large.txt` | len }}",
                "larger than 16 MiB",
            ),
            (
                GO,
                &format!("{{{{ range 99999 }}}}{line}{{{{ end }}}}"),
                "larger than 16 MiB",
            ),
            (
                TERA,
                &format!("{{% for i in range(end=99999) %}}{line}{{% endfor %}}"),
                "larger than 16 MiB",
            ),
        ],
    );
}

#[test]
fn lookups_in_a_loop_cost_a_bounded_number_of_calls() {
    let project = Project::new();
    let regions = "{{ range 60 }}{{ vpc `main` (print `region=eu-west-` (add . 1)) }}{{ end }}";
    let names = "{{ range 200000 }}{{ $_ := targetGroup (print .) }}{{ end }}";
    assert_contained(
        &project,
        &[
            (GO, regions, "at most 20 regions"),
            (GO, names, "more than 100000 lookups"),
        ],
    );
    assert!(project.sandbox.calls().len() < 50);
}

#[test]
fn a_file_that_is_not_text_fails_alone() {
    let project = Project::new();
    project.write(
        "environments/staging/latin.yaml.gotmpl",
        b"a: 1\nb: caf\xe9\n",
    );
    project.write("environments/staging/wide.yaml.tera", b"\xff\xfea\0:\0");
    project.write("environments/staging/fine.yaml.tera", "a: 1\n");
    project.run(&["render"]).exits(1).says(&[
        "latin.yaml.gotmpl:2",
        "wide.yaml.tera",
        "UTF-8",
        "1 changed, 2 failed",
    ]);
}

/// The most memory that the server's process has held at once, in MiB.
#[cfg(target_os = "linux")]
fn peak_memory(world: &World) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", world.server.pid())).unwrap();
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .unwrap();
    peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() >> 10
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_of_millions_of_values_fails_without_taking_the_servers_memory() {
    let world = World::in_sync("");
    let marked = format!(
        "a: '' # arnsync: targetGroup web\nb: [{}]\n",
        "1,".repeat(2_000_000)
    );
    let printed = "a: [{{ strings.Repeat 3000000 `1,` }}]\n".to_owned();
    world.push([
        ("environments/staging/marked.yaml", marked),
        ("environments/staging/list.yaml.gotmpl", printed),
    ]);

    assert!(peak_memory(&world) < 512, "{} MiB", peak_memory(&world));
    assert_has(
        &world.state().to_string(),
        &["2 failed", "more than 500000 values"],
    );
}

#[test]
fn a_short_configuration_cannot_multiply_itself() {
    let doublings =
        (1..=17).map(|level| format!("  a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
    let environments = (0..20).map(|number| format!("  e{number}:\n"));
    let project = Project::new();
    project.write(
        ".arnsync.yaml",
        format!(
            "region: eu-central-1\naccount: '111111111111'\nvars:\n  a0: &a0 x\n{}environments:\n{}",
            String::from_iter(doublings),
            String::from_iter(environments)
        ),
    );
    project
        .run(&["plan", "-e", "e0"])
        .exits(1)
        .says(&[".arnsync.yaml:", "with aliases written out"]);
}

/// A text with this many different ids, one on each line.
fn security_groups(count: usize) -> String {
    (1..=count)
        .map(|number| format!("sg-a{number:07x}\n"))
        .collect()
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_of_a_million_ids_is_not_searched() {
    let world = World::in_sync("");
    world.push([(
        "environments/staging/groups.txt",
        security_groups(1_300_000),
    )]);
    assert!(peak_memory(&world) < 256, "{} MiB", peak_memory(&world));
    let reason = "groups.txt: this file holds more than 50000 ids";
    assert_has(&world.state().to_string(), &["inSync", reason]);
}

#[test]
fn check_says_that_it_passed_over_a_file_of_too_many_ids() {
    let project = Project::new();
    project.write("environments/staging/groups.txt", security_groups(50_001));
    let reason = "Not checked: the ids in environments/staging/groups.txt: this file holds more";
    project
        .run(&["check", "--offline"])
        .exits(0)
        .says(&[reason]);
}

#[test]
fn the_file_that_would_overfill_an_index_is_not_searched() {
    let project = Project::new();
    for (name, count) in [
        ("a", 50_000),
        ("b", 50_000),
        ("c", 50_000),
        ("d", 49_999),
        ("e", 2),
        ("f", 1),
    ] {
        project.write(&format!("other/{name}.txt"), security_groups(count));
    }
    project.run(&["ids", "--offline"]).exits(0).says(&[
        "other/e.txt: with this file there are more than 200000 ids",
        "200000 ids in 5 files",
    ]);
}
