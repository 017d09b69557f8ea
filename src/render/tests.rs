//! Both engines, in this process. `tests/it/limits.rs` covers the child.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::child::Request;
use super::job::{Job, Rendered, Scope};
use crate::base::arn::Region;
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::catalog::{Kind, Resource};
use crate::lookup::{Inventory, Miss, Part, Read};
use crate::workspace::gomplate::Gomplate;

fn path(text: &str) -> RepoPath {
    RepoPath::new(text).unwrap()
}

fn inventory(region: &Region) -> Inventory {
    let mut inventory = Inventory::new("111111111111".parse().unwrap(), region.clone());
    for (kind, id, name) in [
        (Kind::Vpc, "vpc-1", "main"),
        (Kind::Subnet, "subnet-1", "a"),
        (Kind::Subnet, "subnet-2", "b"),
    ] {
        let listing = inventory.listing_mut(region, kind);
        listing.set_state(Part::List, Read::Done);
        listing.resources_mut().push(Resource {
            id: id.into(),
            names: vec![name.into()],
            tags: [("tier".into(), "private".into())].into(),
            ..Resource::default()
        });
    }
    inventory
}

/// Renders the files whose names end in `.gotmpl` or `.tera`. All but `secret.txt` are readable.
pub fn render_all(files: &[(&str, &str)]) -> Vec<Rendered> {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let file = root.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    let names = || files.iter().map(|(name, _)| path(name));
    let gomplate = files.iter().find(|(name, _)| *name == Gomplate::FILES[0]);
    let region: Region = "eu-central-1".parse().unwrap();
    let vars = json!({
        "team": "a&b",
        "replicas": 3,
        "empty": "",
        "ports": {"http": 80, "admin": 81},
        "zones": ["a", "b"],
    });
    let request = Request {
        readable: names()
            .filter(|name| name.as_str() != "secret.txt")
            .collect(),
        gomplate: gomplate
            .map(|(name, text)| Gomplate::parse(&path(name), text).unwrap())
            .unwrap_or_default(),
        inventory: inventory(&region),
        assumed: Vec::new(),
        rewritten: Default::default(),
        scope: Scope {
            environment: "staging".into(),
            account: "011111111111".into(),
            region,
            vars: serde_json::from_value(vars).unwrap(),
        },
        templates: names()
            .filter(|name| matches!(name.extension(), "gotmpl" | "tera"))
            .collect(),
    };
    request.render(root.path().to_owned()).collect()
}

/// Renders a job as the child would, but in this process and so without its limits.
pub fn in_this_process(job: &Job) -> anyhow::Result<Vec<Rendered>> {
    let request: Request = serde_json::from_value(serde_json::to_value(job)?)?;
    Ok(request.render(job.root.to_owned()).collect())
}

pub fn render(files: &[(&str, &str)]) -> Result<String, Diagnostic> {
    render_all(files).remove(0).text
}

/// Each template, its error's place, and words that its cause and fix must hold.
#[track_caller]
pub fn assert_errors(name: &str, others: &[(&str, &str)], cases: &[(&str, &str, &str)]) {
    for (template, place, words) in cases {
        let error = render(&[&[(name, *template)], others].concat()).expect_err(template);
        assert!(
            error.location().ends_with(place) && error.to_string().contains(words),
            "{template}\n{error}"
        );
        assert!(error.source_line.is_some(), "{template}\n{error}");
    }
}

fn places(rendered: &Rendered) -> Vec<String> {
    let place = |used: &crate::lookup::Use| {
        format!(
            "{}:{} {}",
            used.file.as_deref().unwrap_or_default(),
            used.line,
            used.query
        )
    };
    rendered.lookups.iter().map(place).collect()
}

#[test]
fn both_engines_know_the_scope_and_the_lookups_and_escape_nothing() {
    let go = "\u{feff}{{ .environment }} {{ .account }} {{ .region }} {{ .vars.team }}\r\n\
        {{ vpc \"main\" }} {{ join (subnets \"tag:tier=private\" \"count=2\") \",\" }}\r\n";
    let tera = "\u{feff}{{ environment }} {{ account }} {{ region }} {{ vars.team }}\r\n\
        {{ vpc(name=\"main\") }} {{ subnets(tags={\"tier\": \"private\"}, count=2) | join(sep=\",\") }}\r\n";
    for rendered in render_all(&[("a.html.gotmpl", go), ("a.html.tera", tera)]) {
        assert_eq!(
            places(&rendered),
            [":2 vpc main", ":2 subnets tag:tier=private count=2"]
        );
        assert_eq!(
            rendered.text.unwrap(),
            "staging 011111111111 eu-central-1 a&b\nvpc-1 subnet-1,subnet-2\n"
        );
    }
}

#[test]
fn every_miss_is_recorded_once_with_its_line_even_before_an_error() {
    let go = "{{ range 3 }}{{ vpc `gone` }}{{ end }}\n{{ targetGroup `web` }}\n{{ vpc `gone` }}{{ .nope }}";
    let tera = "{% for i in range(end=3) %}{{ vpc(name='gone') }}{% endfor %}\n{{ targetGroup(name='web') }}\n{{ vpc (name='gone') }}{{ nope }}";
    for rendered in render_all(&[("a.gotmpl", go), ("a.tera", tera)]) {
        assert_eq!(
            places(&rendered),
            [":1 vpc gone", ":2 targetGroup web", ":3 vpc gone"]
        );
        assert!(matches!(
            rendered.lookups[0].outcome,
            Err(Miss::NoMatch { .. })
        ));
        assert!(matches!(rendered.lookups[1].outcome, Err(Miss::Unread(_))));
        assert_eq!(rendered.text.unwrap_err().line, Some(3));
    }
}

#[test]
fn a_lookup_in_a_partial_names_the_partial() {
    let files = [
        (
            "a.gotmpl",
            "{{ template `p` }}\n{{ tpl \"{{ subnet `a` }}\" }}",
        ),
        ("a.tera", "{% include \"p.txt\" %}\n{{ subnet(name='a') }}"),
        (".gomplate.yaml", "templates: [p=p.t]"),
        ("p.t", "\n\n{{ vpc `main` }}"),
        ("p.txt", "\n\n{{ vpc(name='main') }}"),
    ];
    let rendered = render_all(&files);
    assert_eq!(places(&rendered[0]), ["p.t:3 vpc main", ":2 subnet a"]);
    assert_eq!(places(&rendered[1]), ["p.txt:3 vpc main", ":2 subnet a"]);
}

#[test]
fn tera_text_that_only_looks_like_a_lookup_stays_as_it_is() {
    let template = "vpc(x) {# vpc( #}{{ \"vpc(\\\"\" }} {% raw %}{{ vpc() }}{% endraw %} {{ vpc(name='main') }}";
    let rendered = render_all(&[("a.tera", template)]).remove(0);
    assert_eq!(places(&rendered), [":1 vpc main"]);
    assert_eq!(rendered.text.unwrap(), "vpc(x) vpc(\" {{ vpc() }} vpc-1");
}

#[test]
fn tera_extends_a_file_among_the_inputs() {
    let child =
        "{% extends \"shared/base.j2\" %}{% block id %}{{ vpc(name='main') }}{% endblock %}";
    assert_eq!(
        render(&[
            ("a.tera", child),
            ("shared/base.j2", "id: {% block id %}{% endblock %}")
        ])
        .unwrap(),
        "id: vpc-1"
    );
}

#[test]
fn tera_errors_have_a_place_and_a_fix() {
    assert_errors(
        "a.tera",
        &[
            ("secret.txt", "s"),
            ("p.txt", "\n{{ vars.taem }}"),
            ("loop.txt", "{{ 1 +"),
        ],
        &[
            (
                "{{ vpc(name='main') }} é {{ enviroment }}",
                "a.tera:1:29",
                "did you mean `environment`?",
            ),
            (
                "\n{{ vpc(name='main') }} {{ targetgroup(name='a') }}",
                "a.tera:2:27",
                "did you mean `targetGroup`?",
            ),
            ("{{ 'a' | uper }}", "a.tera:1:10", "did you mean `upper`?"),
            (
                "{{ get_env(name='HOME') }}",
                "a.tera:1:4",
                "set it in `vars`",
            ),
            ("{{ vpc('main') }}", "a.tera:1:8", "named arguments"),
            (
                "{{ vpc(name='a', feild='id') }}",
                "a.tera:1:4",
                "did you mean `field`?",
            ),
            ("{{ vpc(tags='a') }}", "a.tera:1:4", "tags are a map"),
            (
                "{{ vpc(name=vars.nope) }}",
                "a.tera:1:4",
                "`name` is undefined",
            ),
            ("{{ vpc() }}", "a.tera:1:4", "needs a name"),
            (
                "{% include 'secret.txt' %}",
                "a.tera:1:13",
                "add it to `inputs`",
            ),
            (
                "{% include '../x' %}",
                "a.tera:1:13",
                "leaves the repository",
            ),
            ("{% include 'p.txt' %}", "p.txt:2:9", "did you mean `team`?"),
        ],
    );
}

#[test]
fn gomplate_names_its_inputs() {
    let text = "datasources:\n  a: {url: './data/a.yaml?type=application/json'}\n  b: {url: 'https://example.com/b'}\n  \
        c: {url: 'merge:a|data/c.yaml'}\n  d: {url: ../d.yaml}\ncontext:\n  e: {url: 'file:e.toml'}\n\
        templates:\n  t: {url: partials/}\nplugins:\n  vpc: {cmd: x.sh}\noutputMap: x\npostExec: [rm]\n";
    let gomplate = Gomplate::parse(&path(".gomplate.yaml"), text).unwrap();
    assert_eq!(
        gomplate.inputs(),
        ["data/a.yaml", "data/c.yaml", "e.toml", "partials"]
    );

    let error = Gomplate::parse(&path(".gomplate.yaml"), "\nmissingKey: eror").unwrap_err();
    assert_eq!(
        (error.line, error.help.as_deref()),
        (Some(2), Some("did you mean `error`?"))
    );
}

#[test]
fn ignore_files_nest_as_in_git() {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("env")).unwrap();
    fs::write(
        root.path().join(".gomplateignore"),
        "\u{feff}old*\r\ndrafts/\r\n",
    )
    .unwrap();
    fs::write(
        root.path().join("env/.gomplateignore"),
        "!old-but-used\n/top\n!drafts/kept",
    )
    .unwrap();
    let gomplate = Gomplate::parse(
        &path(".gomplate.yaml"),
        "inputDir: env\nexcludes: ['/sub/*.skip']",
    )
    .unwrap();
    let ignored = gomplate.ignored(
        root.path(),
        &[path(".gomplateignore"), path("env/.gomplateignore")].into(),
    );
    for name in [
        "old",
        "env/old",
        "env/top",
        "env/drafts/kept",
        "env/sub/a.skip",
    ] {
        assert!(ignored(&path(name)), "{name}");
    }
    for name in [
        "top",
        "env/old-but-used",
        "env/sub/top",
        "sub/a.skip",
        "env/a",
    ] {
        assert!(!ignored(&path(name)), "{name}");
    }
}

fn soup(pieces: &'static str) -> impl Strategy<Value = String> {
    let pieces: Vec<_> = pieces.split('~').collect();
    prop::collection::vec(prop::sample::select(pieces), 0..14).prop_map(|pieces| pieces.concat())
}

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn no_text_panics_a_parser(
        go in soup("{{~{{ ~}}~ }}~{{- ~ -}}~/*~*/~if ~else~end~range ~with ~define ~template ~block ~break~$~$x~:=~=~,~|~(~)~.~.é~\"~`~'~\\~\\x~\\u00~1~0x~e~-~ ~\n~é~nil~strings~vpc~print "),
        tera in soup("{{~}}~{%~%}~{#~#}~{~-~ raw ~ endraw ~include ~vpc~(~)~name=~\"~'~\\~é~ ~\n~|~."),
        config in soup("templates:~datasources:~context:~excludes:~leftDelim: ~\n~  ~- ~a~=~url: ~merge:~|~[~]~{~}~: ~é~.~*"),
    ) {
        let files = [("a.gotmpl", go.clone()), ("b.gotmpl", format!("{{{{{go}}}}}")), ("a.tera", tera.clone()), ("b.tera", format!("{{{{{tera}}}}}"))];
        for rendered in render_all(&files.each_ref().map(|(name, text)| (*name, text.as_str()))) {
            prop_assert!(rendered.text.err().is_none_or(|error| !error.file.is_empty()));
        }
        let _ = Gomplate::parse(&path(".gomplate.yaml"), &config).map(|gomplate| gomplate.inputs());
    }
}

#[test]
fn a_snippet_sees_its_context_and_nothing_else() {
    let render = |source: &str| {
        let snippet = super::job::Snippet {
            source: source.into(),
            context: json!({"files": ["a&b", "c"]}),
        };
        super::tera::snippet(&snippet).map_err(|error| error.to_string())
    };
    assert_eq!(
        render("{{ files | length }}: {{ files[0] }}").unwrap(),
        "2: a&b"
    );
    for (source, expected) in [
        ("{{ file }}", "did you mean `files`?"),
        ("{{ vpc(name='main') }}", "lookups work in templates"),
        ("{% include 'a.txt' %}", "cannot read files"),
    ] {
        let error = render(source).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}
