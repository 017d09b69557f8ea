//! Generated templates give the same bytes here as in Go's `text/template`, and fail where it fails.

mod generate;

use std::process::Command;

use serde_json::json;

use crate::harness::*;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
#[ignore = "needs go"]
fn generated_templates_agree_with_go() {
    let mut random = fastrand::Rng::with_seed(setting("ARNSYNC_TEST_SEED", 1));
    let count = setting("ARNSYNC_TEST_TEMPLATES", 5000);
    let templates: Vec<_> = (0..count)
        .map(|_| generate::template(&mut random))
        .collect();

    let project = Project::new();
    project.write("oracle.go", include_str!("oracle.go"));
    project.write(
        "job.json",
        json!({"Data": generate::data(), "Templates": templates}).to_string(),
    );
    let mut go = Command::new("go");
    go.args(["run", "oracle.go", "job.json"])
        .current_dir(project.root());
    go.envs([
        ("GOTOOLCHAIN", "local"),
        ("GOPROXY", "off"),
        ("CGO_ENABLED", "0"),
    ]);
    let theirs: Vec<Option<String>> =
        serde_json::from_value(Outcome::of(&mut go).exits(0).json()).unwrap();
    let failures = theirs.iter().filter(|output| output.is_none()).count();
    assert!(
        (1..templates.len() / 4).contains(&failures),
        "Go refused {failures}"
    );

    project.write("data.json", generate::data().to_string());
    project.write(".gomplate.yaml", "context: {.: {url: data.json}}");
    let ours = project.render_all(&Vec::from_iter(templates.iter().map(|text| (GO, text))));
    assert_eq!(ours.len(), theirs.len());
    let mut wrong: Vec<_> = ours
        .iter()
        .zip(&theirs)
        .filter(|(ours, theirs)| ours.text != **theirs)
        .collect();
    wrong.sort_by_key(|(ours, _)| ours.template.len());
    assert!(
        wrong.is_empty(),
        "{} differ; the shortest: {:#?}",
        wrong.len(),
        &wrong[..wrong.len().min(12)]
    );
}
