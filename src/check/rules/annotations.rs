//! What Services and Ingresses share about the form of their annotations.

use super::pass::Pass;
use crate::check::kubernetes::{Field, Object, Type};
use crate::config::Rule;

/// What is wrong with a value, and how to put it right.
pub(super) struct Fault {
    /// Completes a sentence that starts with the annotation's name.
    pub problem: String,
    pub fix: String,
}

impl Fault {
    pub fn new(problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            problem: problem.into(),
            fix: fix.into(),
        }
    }
}

/// Reports annotations that the API server refuses, because YAML reads them as numbers or booleans.
pub(super) fn types(pass: &mut Pass, object: &Object, rule: Rule) {
    for annotation in object.fields(&["metadata", "annotations"]) {
        if !object.is_string_annotation(annotation) {
            let message = format!(
                "the annotation `{}` is {}, and the API server takes only strings",
                annotation.name(),
                Type::of(annotation.value).words()
            );
            pass.add(object.error(rule, annotation.place(), message, "put it in quotes"));
        }
    }
}

/// Tests a list of tags, attributes or node labels.
pub(super) fn pairs(field: Field) -> Result<(), Fault> {
    field.pairs().map(drop).map_err(|piece| {
        Fault::new(
            format!("holds `{piece}`, which is not `key=value`"),
            "write `key=value,key=value`, with `\\,` for a comma in a value",
        )
    })
}
