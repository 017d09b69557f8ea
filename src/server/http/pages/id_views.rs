//! Ids and their coverage in the shapes that the templates print.

use serde_json::{Value, json};
use url::Url;

use super::html::with_code;
use crate::base::names::{CommitId, RepoName};
use crate::proposal::markdown;
use crate::store::{IdCounts, IdPlace, NotSearched};
use crate::watch::{Coverage, IdState};

const MAX_REASONS: usize = 20;

/// The commit on GitHub that ids were read at, for links to their lines.
pub struct Revision<'a> {
    pub web_url: &'a str,
    pub repository: &'a RepoName,
    pub commit: Option<&'a CommitId>,
}

impl Revision<'_> {
    fn link(&self, file: &str, line: usize) -> Option<String> {
        let mut url = Url::parse(self.web_url).ok()?;
        url.path_segments_mut()
            .ok()?
            .pop_if_empty()
            .extend(self.repository.as_str().split('/'))
            .extend(["blob", self.commit?.as_str()])
            .extend(file.split('/'));
        Some(format!("{url}#L{line}"))
    }
}

/// One row of a table of ids.
pub fn id(place: &IdPlace, revision: &Revision) -> Value {
    let row = &place.row;
    let protection = match (row.kept_by, row.state) {
        (Some(keeper), _) => format!("Kept by a {}", keeper.word()),
        (None, IdState::Unchecked) => "Not watched".to_owned(),
        (None, _) => "Watched".to_owned(),
    };
    // A dead id's note names its successor already.
    let note = row.note.as_deref().unwrap_or_default();
    let successor = row
        .successor
        .as_ref()
        .filter(|successor| !note.contains(&successor.id));
    json!({
        "id": row.id,
        "kind": row.kind,
        "name": row.name,
        "state": row.state,
        "label": row.state.label(),
        "file": row.file,
        "line": row.line,
        "url": revision.link(row.file.as_str(), row.line),
        "protection": protection,
        "lookup": place.lookup,
        "template": place.template.as_ref().map(|template| template.file_name()),
        "note": with_code(note),
        "successor": successor.map(|successor| &successor.id),
    })
}

/// The badges for the states that need a look, such as "2 not found".
pub fn troubles(counts: Option<&IdCounts>) -> Value {
    let troubles = counts.into_iter().flat_map(IdCounts::troubles);
    troubles
        .map(|(state, count)| json!({"state": state, "text": format!("{count} {}", state.label())}))
        .collect()
}

/// Why ids or files were not examined.
pub fn gaps(coverage: Option<&Coverage>) -> Value {
    let gaps = coverage.map(Coverage::gaps).unwrap_or_default();
    let gaps: Vec<Value> = gaps.iter().map(|gap| with_code(gap)).collect();
    markdown::first(&gaps, MAX_REASONS)
}

/// The environments and repositories in which a search may have missed an id.
pub fn not_searched(gaps: &[NotSearched]) -> Value {
    let view = |gap: &NotSearched| {
        let environment = gap.environment.as_ref();
        json!({
            "repository": gap.repository,
            "name": environment,
            "url": environment.map(|name| format!("/environments/{}/{name}", gap.repository_id)),
            "reason": with_code(&gap.reason),
        })
    };
    markdown::first(&gaps.iter().map(view).collect::<Vec<_>>(), MAX_REASONS)
}
