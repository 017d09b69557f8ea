//! The examples of gomplate's manual, with the results that its own code gave.

use serde::Deserialize;

use crate::harness::*;

#[derive(Deserialize)]
struct Example {
    template: String,
    expected: String,
    actual: Option<String>,
    check: String,
}

/// The examples with one of these verdicts. Brackets keep an output of mere white space from vanishing.
fn render(checks: &[&str]) -> Vec<(Example, Rendition)> {
    let lines = std::fs::read_to_string(super::shared("gomplate-examples.jsonl")).unwrap();
    let all = lines
        .lines()
        .map(|line| serde_json::from_str::<Example>(line).unwrap());
    let examples: Vec<_> = all
        .filter(|example| checks.contains(&example.check.as_str()))
        .collect();
    let templates: Vec<_> = examples
        .iter()
        .map(|it| (GO, format!("<{}>", it.template)))
        .collect();
    examples
        .into_iter()
        .zip(Project::new().render_all(&templates))
        .collect()
}

#[test]
#[ignore = "needs ../shared"]
fn the_examples_that_ran_give_the_same_text() {
    for (check, count) in [("ran", 118), ("whitespace", 11)] {
        let examples = render(&[check]);
        assert_eq!(examples.len(), count);
        let differs = |(example, ours): &&(Example, Rendition)| {
            // The manual cannot show final line breaks, so only `actual` has them.
            let text = ours.text.as_deref().map(|text| &text[1..text.len() - 1]);
            match &example.actual {
                Some(actual) => text != Some(actual),
                None => text.map(|text| text.trim_end_matches('\n')) != Some(&example.expected),
            }
        };
        let wrong: Vec<_> = examples
            .iter()
            .filter(differs)
            .map(|(it, ours)| (&it.expected, ours))
            .collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_examples_that_must_fail_do() {
    let examples = render(&["error"]);
    assert_eq!(examples.len(), 4);
    for (_, ours) in examples {
        ours.is("failed", &["failed"]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_other_examples_match_the_manual_or_are_refused_by_name() {
    let agrees = |(example, ours): &(Example, Rendition)| match &ours.text {
        Some(text) => text[1..text.len() - 1].trim() == example.expected.trim(),
        None => ours.problems.contains("is not supported"),
    };
    let mut examples = render(&["not-run"]);
    assert_eq!(examples.len(), 46);
    // The manual drops the remainder here, which Go's `Regexp.Split` is documented to keep.
    let misprinted = |example: &Example| example.template.contains("regexp.Split `[\\s,.]` 3");
    examples.retain(|pair| !agrees(pair) && !misprinted(&pair.0));
    let wrong: Vec<_> = examples
        .iter()
        .map(|(it, ours)| (&it.expected, ours))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}
