//! Go's own behaviour is checked against Go, in `tests/it/peers/go.rs`.

use proptest::prelude::*;

use super::functions;
use crate::catalog::Function;
use crate::render::tests::{assert_errors, render, render_all, seeded};

#[track_caller]
fn assert_outputs(others: &[(&str, &str)], cases: &[(&str, &str)]) {
    for (template, expected) in cases {
        let output = render(&[&[("env/a.gotmpl", *template)], others].concat());
        assert_eq!(output.as_deref(), Ok(*expected), "{template}");
    }
}

#[test]
fn the_language_works() {
    assert_outputs(
        &[],
        &[
            ("a {{- /* c */ -}} b {{- 1 }} {{ -1 -}} c", "ab1 -1c"),
            (
                "{{ range $k, $v := .vars.ports }}{{ $k }}={{ $v }} {{ end }}",
                "admin=81 http=80 ",
            ),
            (
                "{{ range 9 }}{{ if eq . 1 }}{{ continue }}{{ else if eq . 3 }}{{ break }}{{ end }}{{ . }}{{ end }}",
                "02",
            ),
            (
                "{{ with .vars.empty }}a{{ else with .vars.team }}{{ . }}{{ $.environment }}{{ end }}",
                "a&bstaging",
            ),
            (
                "{{ $n := 0 }}{{ range .vars.zones }}{{ $n = add $n 1 }}{{ $n := 9 }}{{ end }}{{ $n }}",
                "2",
            ),
            (
                "{{ define `t` }}<{{ . }}>{{ end }}{{ template `t` 1 }}{{ block `b` 2 }}{{ template `t` }}{{ end }}",
                "<1><<no value>>",
            ),
            ("{{ or 0 `a` (fail) }}{{ and 1 0 (fail) }}", "a0"),
            (
                "{{ printf `%05d|%-4s|%.2f|%q|%x|%v|%d` -42 `é` 2.675 `a\"` `hi` 1e6 `x` }}",
                "-0042|é   |2.67|\"a\\\"\"|6869|1e+06|%!d(string=x)",
            ),
            (
                "{{ html .vars.team }} {{ js .vars.team }} {{ urlquery `a b/` }}",
                "a&amp;b a\\u0026b a+b%2F",
            ),
        ],
    );
}

#[test]
fn gomplates_traps_are_kept() {
    assert_outputs(
        &[],
        &[
            (
                "{{ getenv `team` }} {{ getenv `empty` `d` }} [{{ getenv `PATH` }}] {{ .Env.replicas }}",
                "a&b d [] 3",
            ),
            ("{{ env.ExpandEnv `$team ${replicas}x $` }}", "a&b 3x $"),
            (
                "{{ index .vars `nope` | default 1 }}{{ 0 | default 2 }}{{ required 0 }}",
                "120",
            ),
            (
                "{{ \"a\\n\\nb\\n\" | indent 2 }}{{ indent 2 `-` `c` }}",
                "  a\n\n  b\n--c",
            ),
            (
                "{{ slice `a` `b` }} {{ slice 1 2 }} {{ slice `abc` 1 2 }} {{ slice .vars.zones 1 }}",
                "[a b] [1 2] b [b]",
            ),
            (
                "{{ merge (dict `a` (dict `x` 0)) (dict `a` (dict `x` 2 `y` 3) `b` 4) }}",
                "map[a:map[x:0 y:3] b:4]",
            ),
            (
                "{{ contains `abc` `b` }} {{ split `a,b` `,` }} {{ trim `-a-` `-` }} {{ strings.SplitN `` 2 `abc` }}",
                "true [a b] a [a bc]",
            ),
            (
                "{{ div 5 2 }} {{ add `1` 2 }} {{ conv.ToInt `010` }} {{ conv.ToBool `on` }} {{ seq 3 1 }}",
                "2.5 3 8 false [3 2 1]",
            ),
            (
                "{{ toJSON .vars.team }} {{ toJSONPretty ` ` .vars.zones }}",
                "\"a\\u0026b\" [\n \"a\",\n \"b\"\n]",
            ),
            (
                "{{ regexp.FindAll `\\w+` `aé b` }} {{ regexp.Replace `{(\\d)}` `$1` `{1}` }} {{ regexp.Split `` `ab` }}",
                "[a b] 1 [a b]",
            ),
            (
                "{{ crypto.SHA1 `abc` }}",
                "a9993e364706816aba3e25717850c26c9cd0d89d",
            ),
            (
                "{{ csvByRow `;` \"a;b\\n1;2\" }} {{ csvByColumn `` `1,2` }}",
                "[map[a:1 b:2]] map[A:[1] B:[2]]",
            ),
            (
                "{{ if false }}{{ time.Now }}{{ end }}{{ tmpl.Path }} {{ tmpl.PathDir }}",
                "env/a.gotmpl env",
            ),
        ],
    );
}

#[test]
fn to_yaml_quotes_what_would_change_its_type() {
    let data = r#"{"k10": [{"a": [], "b": "x\ny\n"}, [1.5, null]], "k2": {"no": "010", "s": "a: b", "t": "a:b", "u": ""}}"#;
    let expected = "k2:\n  \"no\": \"010\"\n  s: 'a: b'\n  t: a:b\n  u: \"\"\nk10:\n  - a: []\n    b: |\n      x\n      y\n  - - 1.5\n    - null\n";
    assert_outputs(
        &[("d.json", data)],
        &[("{{ file.Read `d.json` | json | toYAML }}", expected)],
    );
}

const REPOSITORY: &[(&str, &str)] = &[
    (
        ".gomplate.yaml",
        "datasources:\n  y: {url: data/a.yaml}\n  all: {url: data/}\n  both: {url: 'merge:y|data/b.toml'}\n  \
         web: {url: 'https://user:hunter2@example.com/a.json'}\n  bad: {url: bad.yaml}\n\
         context:\n  c: {url: data/b.toml}\ntemplates: [p=partials/, broken.t]\nplugins:\n  vpc: vpc.sh\n  dbHost: db.sh\n",
    ),
    (
        "data/a.yaml",
        "\u{feff}base: &b {port: 0x50, on: yes}\r\nweb: {<<: *b, id: '1'}\r\n",
    ),
    ("data/b.toml", "n = 1\n[web]\nport = 1\nx = 2"),
    ("data/c.env", "# c\nexport A=1 # c\nB=\"x\\ny\"\n"),
    ("data/d.csv", "a,b\n1,2\n"),
    (
        "partials/ok.t",
        "{{ define `inner` }}<{{ . }}>{{ end }}ok {{ . }}",
    ),
    ("partials/bad.t", "\n{{ .vars.taem }}"),
    ("broken.t", "\n\n{{ if }}"),
    ("bad.yaml", "a: 1\nb: [\n"),
    ("secret.txt", "s"),
];

#[test]
fn datasources_context_and_partials_work() {
    assert_outputs(
        REPOSITORY,
        &[
            (
                "{{ (ds `y`).web }} {{ .c.n }} {{ (ds `both`).web.port }}{{ (ds `both`).web.x }}",
                "map[id:1 on:yes port:80] 1 802",
            ),
            (
                "{{ ds `all` }} {{ ds `all` `c.env` }} {{ ds `all` `d.csv` }}",
                "[a.yaml b.toml c.env d.csv] map[A:1 B:x\ny] [[a b] [1 2]]",
            ),
            (
                "{{ defineDatasource `n` `data/d.csv?type=text/plain` }}{{ ds `n` }}{{ include `n` | len }}",
                "a,b\n1,2\n8",
            ),
            (
                "{{ ds `env:team` }} {{ datasourceExists `web` }} {{ datasourceReachable `web` }}",
                "a&b true false",
            ),
            (
                "{{ file.Exists `data` }} {{ file.Exists `secret.txt` }} {{ file.Exists `/etc` }} {{ file.ReadDir `partials` }}",
                "true false false [bad.t ok.t]",
            ),
            (
                "{{ template `p/ok.t` 1 }} {{ tmpl.Exec `inner` 2 | len }} {{ vpc `main` }}",
                "ok 1 3 vpc-1",
            ),
        ],
    );
}

#[test]
fn settings_change_delimiters_missing_keys_and_the_root() {
    let settings = |text| [(".gomplate.yaml", text), ("d.yaml", "a: 1")];
    assert_outputs(
        &settings("leftDelim: '[['\nrightDelim: ']]'"),
        &[("{{ a }} [[- .region ]]", "{{ a }}eu-central-1")],
    );
    assert_outputs(
        &settings("missingKey: default"),
        &[("{{ .a.b }} {{ .a | default 1 }}", "<no value> 1")],
    );
    assert_outputs(
        &settings("context: {.: {url: d.yaml}}"),
        &[("{{ . }}", "map[a:1]")],
    );
}

#[test]
fn one_template_leaves_nothing_behind_for_the_next() {
    let first = "{{ $_ := set `n` 2 .c }}{{ $_ = set `team` 2 .vars }}{{ define `t` }}{{ end }}{{ defineDatasource `n` `x` }}{{ .c.n }}";
    let second = "{{ .c.n }} {{ .vars.team }} {{ datasourceExists `n` }}";
    let templates = [
        ("1.gotmpl", first),
        ("2.gotmpl", second),
        ("3.gotmpl", "{{ template `t` }}"),
    ];
    let texts: Vec<_> = render_all(&[&templates, REPOSITORY].concat())
        .into_iter()
        .map(|rendered| rendered.text.ok())
        .collect();
    assert_eq!(texts, [Some("2".into()), Some("1 a&b false".into()), None]);
}

#[test]
fn errors_have_a_place_and_a_fix() {
    assert_errors(
        "a.gotmpl",
        REPOSITORY,
        &[
            ("a\né {{ if 1 }}\nb", "a.gotmpl:2:3", "add `{{ end }}`"),
            ("a{{ end }}b", "a.gotmpl:1:2", "nothing is open"),
            ("{{ vpc `a`", "a.gotmpl:1:1", "end it with `}}`"),
            ("{{ vpc 'main' }}", "a.gotmpl:1:8", "double quotes"),
            (
                "{{ vpc(`a`) }}",
                "a.gotmpl:1:7",
                "separate arguments with spaces",
            ),
            ("{{ .vars.my-key }}", "a.gotmpl:1:9", "index . \"my-key\""),
            (
                "{{ $name := 1 }}{{ $nmae }}",
                "a.gotmpl:1:20",
                "did you mean `$name`?",
            ),
            (
                "{{ targetgroup `a` }}",
                "a.gotmpl:1:4",
                "did you mean `targetGroup`?",
            ),
            ("{{ 1 | toYaml }}", "a.gotmpl:1:8", "did you mean `toYAML`?"),
            ("{{ 1 | nindent 2 }}", "a.gotmpl:1:8", "Helm"),
            (
                "{{ strings.Toupper 1 }}",
                "a.gotmpl:1:4",
                "did you mean `strings.ToUpper`?",
            ),
            (
                "{{ replaceAll `a` `b` }}",
                "a.gotmpl:1:4",
                "write `replaceAll OLD NEW TEXT`",
            ),
            (
                "{{ join `,` .vars.zones }}",
                "a.gotmpl:1:4",
                "write `join LIST SEPARATOR`",
            ),
            (
                "{{ .vars.taem | default 1 }}",
                "a.gotmpl:1:9",
                "did you mean `team`?",
            ),
            (
                "{{ .Env.HOME }}",
                "a.gotmpl:1:8",
                "never the process environment",
            ),
            (
                "{{ vpc `a` `feild=id` }}",
                "a.gotmpl:1:4",
                "did you mean `field`?",
            ),
            ("{{ vpc (index .vars `nope`) }}", "a.gotmpl:1:4", "is nil"),
            (
                "{{ (time.Now).Year }}",
                "a.gotmpl:1:5",
                "would differ on every run",
            ),
            (
                "{{ time.Now.Format `2006` }}",
                "a.gotmpl:1:4",
                "would differ on every run",
            ),
            (
                "{{ dbHost }}",
                "a.gotmpl:1:4",
                "`dbHost` is a gomplate plugin",
            ),
            (
                "{{ file.Read `secret.txt` }}",
                "a.gotmpl:1:4",
                "add it to `inputs`",
            ),
            (
                "{{ file.Read `data/../../x` }}",
                "a.gotmpl:1:4",
                "leaves the repository",
            ),
            (
                "{{ ds `web` }}",
                "a.gotmpl:1:4",
                "a `https:` source cannot be read",
            ),
            ("{{ ds `bad` }}", "bad.yaml:2:4", "YAML"),
            (
                "{{ template `p/bad.t` . }}",
                "partials/bad.t:2:9",
                "did you mean `team`?",
            ),
            (
                "{{ tpl (file.Read `partials/bad.t`) }}",
                "partials/bad.t:2:9",
                "did you mean `team`?",
            ),
            ("\n{{ tpl `{{ .nope }}` }}", "a.gotmpl:2:4", "no key `nope`"),
            ("{{ template `broken.t` }}", "broken.t:3:1", "incomplete"),
        ],
    );
}

#[test]
fn the_manual_lists_every_function() {
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/templates.md")).unwrap();
    let is_listed = |name: &str| {
        let (namespace, member) = name.split_once('.').unwrap_or(("", name));
        let in_row = |row: &str| {
            (namespace.is_empty() || row.contains(&format!("`{namespace}.`")))
                && row.contains(&format!("`{member}`"))
        };
        manual.contains(&format!("`{name}`")) || manual.lines().any(in_row)
    };
    let listed_as_a_whole = |name: &str| {
        let namespace = format!("`{}`", name.split_inclusive('.').next().unwrap());
        let mut rows = manual.lines().filter(|row| row.starts_with("| all of"));
        rows.any(|row| row.contains(&namespace))
    };
    let refused = functions::refused::TABLE
        .iter()
        .flat_map(|(names, ..)| names.split(' '));
    let refused = refused.filter(|name| !listed_as_a_whole(name));
    let missing: Vec<_> = functions::names()
        .filter(|name| Function::named(name).is_none())
        .chain(refused)
        .filter(|name| !is_listed(name))
        .collect();
    assert_eq!(missing, [""; 0]);
}

fn call() -> impl Strategy<Value = String> {
    let arguments = [
        "nil",
        "true",
        "0",
        "1",
        "-1",
        "3",
        "1.5",
        "``",
        "`é`",
        "`a,b`",
        "`%[2]*.*[9]é%`",
        "`%.2000f%#.0g`",
        "`[\\Qé{\\p{`",
        "`[[:é\\`",
        "`../.`",
        "`${é`",
        "`a: [`",
        "`data/`",
        "`NaN`",
        "`0x`",
        "`merge:|`",
        "`y`",
        ".vars",
        ".vars.zones",
        "(coll.Slice 1 `a` nil)",
        "(crypto.SHA1Bytes 1)",
    ];
    let name = prop::sample::select(functions::names().collect::<Vec<_>>());
    let arguments = prop::collection::vec(prop::sample::select(arguments.to_vec()), 0..4);
    (name, arguments)
        .prop_map(|(name, arguments)| format!("{{{{ $_ := {name} {} }}}}", arguments.join(" ")))
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn no_arguments_panic_a_function(calls in prop::collection::vec(call(), 100)) {
        let names: Vec<_> = (0..calls.len()).map(|number| format!("{number}.gotmpl")).collect();
        let files: Vec<_> = names.iter().zip(&calls).map(|(name, call)| (name.as_str(), call.as_str())).collect();
        for rendered in render_all(&[&files, REPOSITORY].concat()) {
            prop_assert!(rendered.text.err().is_none_or(|error| error.line.is_some()));
        }
    }

    #[test]
    fn to_yaml_reads_back_as_the_same_data(texts in prop::collection::vec("[-a1 :#'\"\n\t.é|]{0,5}", 20)) {
        let entries: serde_json::Map<_, _> = texts.iter().map(|text| (text.clone(), serde_json::json!([text, {"k": text}]))).collect();
        let data = serde_json::to_string(&entries).unwrap();
        let template = "{{ file.Read `d.json` | json | toYAML | yaml | toJSON }}";
        prop_assert_eq!(render(&[("a.gotmpl", template), ("d.json", &data)]), Ok(data.clone()));
    }
}
