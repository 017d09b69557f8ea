//! Renders many templates in one run.

use std::collections::HashMap;

use serde_json::Value;

use super::{Project, assert_has};

pub const GO: &str = "gotmpl";
pub const TERA: &str = "tera";

/// How one template fared.
#[derive(Debug)]
pub struct Rendition {
    pub template: String,
    pub state: String,
    /// `None` if there is no output.
    pub text: Option<String>,
    /// A line for each: `FILE:LINE: MESSAGE; HELP`.
    pub problems: String,
}

impl Rendition {
    #[track_caller]
    pub fn gives(&self, expected: &str) {
        assert_eq!(self.text.as_deref(), Some(expected), "{self:#?}");
    }

    /// It is in this state, for this reason, and has no output.
    #[track_caller]
    pub fn is(&self, state: &str, words: &[&str]) {
        assert_eq!(
            (self.state.as_str(), &self.text),
            (state, &None),
            "{self:#?}"
        );
        assert_has(&self.problems, words);
    }
}

impl Project {
    /// Takes each template with its engine. They are `environments/staging/batch/N.txt.ENGINE`, and
    /// replace those of an earlier batch.
    pub fn render_all(&self, templates: &[(&str, impl AsRef<str>)]) -> Vec<Rendition> {
        let folder = "environments/staging/batch";
        let _ = std::fs::remove_dir_all(self.path(folder));
        let output = |number| format!("{folder}/{number:05}.txt");
        for (number, (engine, template)) in templates.iter().enumerate() {
            self.write(&format!("{}.{engine}", output(number)), template.as_ref());
        }
        let report = self
            .run(&["render", "-e", "staging", "--format", "json"])
            .json();
        let environment = &report["environments"][0];
        assert_eq!(environment["error"], Value::Null);
        let files = environment["files"].as_array().unwrap().iter();
        let files: HashMap<_, _> = files
            .map(|file| (file["path"].as_str().unwrap(), file))
            .collect();
        let rendition = |(number, (_, template)): (usize, &(_, _))| {
            let path = output(number);
            let template = AsRef::<str>::as_ref(template);
            let file = files[path.as_str()];
            Rendition {
                template: template.chars().take(2000).collect(),
                state: file["state"].as_str().unwrap().into(),
                text: self.has(&path).then(|| self.read(&path)),
                problems: file["problems"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(describe)
                    .collect(),
            }
        };
        templates.iter().enumerate().map(rendition).collect()
    }

    pub fn render_go<const N: usize>(&self, templates: [&str; N]) -> [Rendition; N] {
        self.render_all(&templates.map(|template| (GO, template)))
            .try_into()
            .unwrap()
    }
}

fn describe(problem: &Value) -> String {
    let text = |key: &str| problem[key].as_str().unwrap_or_default();
    format!(
        "{}:{}: {}; {}\n",
        text("file"),
        problem["line"],
        text("message"),
        text("help")
    )
}
