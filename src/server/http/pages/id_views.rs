//! Ids and their coverage in the shapes that the templates print.

use serde_json::{Value, json};

use crate::proposal::markdown;
use crate::server::links::{self, Revision};
use crate::store::{FoundId, IdCounts, IdPlace, NotSearched};
use crate::watch::{Coverage, IdState};

const MAX_REASONS: usize = 20;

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
        "url": revision.line_url(&row.file, row.line),
        "page": links::resource_path(&row.id),
        "repair": row.repaired_by.map(|number| json!({"number": number, "url": revision.pull_url(number)})),
        "protection": protection,
        "lookup": place.lookup,
        "template": place.template.as_ref().map(|template| template.file_name()),
        "note": note,
        "successor": successor.map(|successor| &successor.id),
    })
}

/// A table of ids for each environment.
pub fn by_environment(found: &[FoundId], web_url: &str) -> Value {
    let groups =
        found.chunk_by(|a, b| a.repository_id == b.repository_id && a.environment == b.environment);
    let view = |group: &[FoundId]| {
        let first = &group[0];
        let revision = Revision {
            web_url,
            repository: &first.repository,
            commit: first.commit.as_ref(),
        };
        let ids: Value = group
            .iter()
            .map(|found| id(&found.place, &revision))
            .collect();
        json!({
            "repository": first.repository,
            "name": first.environment,
            "url": links::environment_path(first.repository_id, &first.environment),
            "ids": ids,
        })
    };
    groups.map(view).collect()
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
    markdown::first(&gaps, MAX_REASONS)
}

/// The environments and repositories in which a search may have missed an id.
pub fn not_searched(gaps: &[NotSearched]) -> Value {
    let view = |gap: &NotSearched| {
        let environment = gap.environment.as_ref();
        json!({
            "repository": gap.repository,
            "name": environment,
            "url": environment.map(|name| links::environment_path(gap.repository_id, name)),
            "reason": gap.reason,
        })
    };
    markdown::first(&gaps.iter().map(view).collect::<Vec<_>>(), MAX_REASONS)
}
