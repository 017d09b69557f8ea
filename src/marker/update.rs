//! Brings a file's markers up to date, each on its own.

use super::document::Document;
use super::editor::{Editor, Swap};
use super::marked::Marked;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::base::yaml::MAX_VALUES;
use crate::lookup::{Inventory, Use};

/// What a file's markers would change, and how their lookups went.
#[derive(Debug, Default)]
pub struct Update {
    /// The new text, or `None` if nothing changes.
    pub text: Option<String>,
    pub uses: Vec<Use>,
    /// Why markers stay as they are, where the reason is not a lookup that missed.
    pub errors: Vec<Diagnostic>,
    pub swaps: Vec<Swap>,
}

impl Marked {
    /// A marker whose lookups all have an answer is brought up to date; any other stays as it is.
    pub fn update(&self, inventory: &Inventory) -> Update {
        let document = &self.document;
        let mut update = Update {
            errors: self.errors.values().flatten().cloned().collect(),
            ..Update::default()
        };
        let mut edits = Vec::new();
        let mut answered = 0;
        for marker in &self.markers {
            let mut editor = Editor::new(document, marker);
            let uses = editor.resolve(inventory);
            if uses.iter().all(|used| used.outcome.is_ok()) {
                match editor.fill(&uses) {
                    Ok(()) => {
                        edits.append(&mut editor.edits);
                        update.swaps.append(&mut editor.swaps);
                    }
                    Err(error) => update.errors.push(document.error(marker.offset(), error)),
                }
            }
            answered += uses
                .iter()
                .flat_map(|used| &used.outcome)
                .map(|answer| answer.values.len())
                .sum::<usize>();
            if answered > MAX_VALUES {
                let message =
                    format!("the markers of this file give more than {MAX_VALUES} values");
                return Update {
                    errors: vec![
                        Diagnostic::new(&document.path, message).fix("split it into smaller files"),
                    ],
                    ..Update::default()
                };
            }
            update.uses.extend(uses);
        }
        if !edits.is_empty() {
            match checked(document, document.edited(edits)) {
                Ok(text) => update.text = Some(text),
                Err(error) => update.errors.push(error),
            }
        }
        update.errors.sort_by_key(|error| error.line);
        update
    }
}

/// Parses the new text once more, so that a file that no longer parses is never proposed.
fn checked(document: &Document, text: String) -> Result<String, Diagnostic> {
    if text.len() > text::MAX_FILE_BYTES {
        return Err(text::too_large(document.path.as_str()));
    }
    let broken = |error: Diagnostic| Diagnostic {
        message: format!("with its new values, this file would be {}", error.message),
        ..error.fix("put the marked value in quotes")
    };
    Ok(Document::parse(&document.path, text).map_err(broken)?.text)
}
