//! Finds the places where linked ids stand, and tells which of them a link may write.

use std::collections::HashSet;

use jiff::civil::Date;

use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::marker;
use crate::plan::header;
use crate::workspace::{FileIds, Occurrence, Workspace};

/// A file that holds some of the ids, at places that no marker or template keeps.
pub(super) struct LinkedFile {
    pub path: RepoPath,
    /// As it was saved.
    pub text: String,
    /// In the order of the text.
    pub places: Vec<Occurrence>,
    pub access: Access,
}

/// Whether a file may be written.
#[derive(PartialEq, Eq)]
pub(super) enum Access {
    Writable,
    /// A `hold` keeps it as it is for now.
    Held,
    /// arnsync must never write it, for this reason.
    Forbidden(String),
}

/// The files of the index that hold any of these ids.
pub(super) fn find(workspace: &Workspace, ids: &HashSet<&str>, today: Date) -> Vec<LinkedFile> {
    let index = workspace.ids();
    let files = index.files.iter().filter(|(path, file)| {
        !workspace.outputs().contains_key(*path)
            && file.ids.iter().any(|place| ids.contains(place.id.as_str()))
    });
    files
        .filter_map(|(path, _)| read(workspace, path, ids, today))
        .collect()
}

fn read(
    workspace: &Workspace,
    path: &RepoPath,
    ids: &HashSet<&str>,
    today: Date,
) -> Option<LinkedFile> {
    let environment = workspace.environment;
    let text = workspace.read(path).ok()??;
    // An output whose template is gone is about to be removed.
    if header::is_generated(path, &text) {
        return None;
    }
    // The index keeps no text, so the offsets are taken from the very text that will be edited.
    let mut places = FileIds::scan(path, &text, Some(&environment.account)).ids;
    places.retain(|place| ids.contains(place.id.as_str()));

    let mut forbidden = workspace
        .foreign_writer(path, &text)
        .map(str::to_owned)
        .or_else(|| workspace.write_guard(path).map(|error| error.message));
    if environment.owns(path.as_str())
        && !workspace.is_template(path)
        && workspace.takes_markers(path)
        && marker::mentioned(&text)
    {
        match workspace.markers(path, text.clone()) {
            Ok(marked) => places.retain(|place| {
                place
                    .token()
                    .is_none_or(|token| marked.lookups_of(&token).next().is_none())
            }),
            Err(_) => forbidden = forbidden.or(Some("its markers cannot be read".to_owned())),
        }
    }
    let access = match forbidden {
        Some(reason) => Access::Forbidden(reason),
        None if environment.hold(path, today).is_some() => Access::Held,
        None => Access::Writable,
    };
    (!places.is_empty()).then(|| LinkedFile {
        path: path.clone(),
        text,
        places,
        access,
    })
}

impl LinkedFile {
    /// The warning for a place that should change, but that arnsync leaves as it is.
    pub fn left_alone(&self, place: &Occurrence, new: &str, reason: &str) -> Diagnostic {
        Diagnostic::new(
            &self.path,
            format!("{} is not replaced here: {reason}", place.id),
        )
        .line(place.line)
        .fix(format!("change it to {new} at its source"))
    }
}

/// The words of the other environments' links files, which are inputs wherever there are `sharedPaths`.
/// They are not parsed, so that a file with a mistake still protects its ids.
pub(super) fn other_links(workspace: &Workspace) -> HashSet<String> {
    let own = &workspace.links_file();
    let others = workspace
        .files()
        .filter(|path| *path != own && path.folders().next() == own.folders().next());
    let is_separator = |c: char| c.is_whitespace() || "\"',{}[]".contains(c);
    let mut words = HashSet::new();
    for text in others.filter_map(|path| workspace.read(path).ok().flatten()) {
        words.extend(text.split(is_separator).map(str::to_owned));
    }
    words
}
