//! Warns of the places that may hold markers or templates, but that arnsync cannot look into.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::workspace::{Entry, MARKED_EXTENSIONS, Workspace};

/// One warning for each submodule, symbolic link and unusable name among an environment's own files.
pub(super) fn warnings(workspace: &Workspace) -> Vec<Diagnostic> {
    let settings = workspace.settings;
    let matters = |path: &str| {
        (settings.owns(path) || settings.path.leads_through(path))
            && !settings.exclude.matches(path)
    };
    let mut warnings = Vec::new();

    // An empty folder is no input, and that is all that a clone may hold of a submodule.
    let named = settings
        .path
        .stems()
        .flat_map(|stem| Path::new(stem).ancestors());
    let named = named.filter_map(|folder| RepoPath::new(folder.to_str()?).ok());
    let folders: BTreeSet<RepoPath> = named
        .chain(workspace.entries_of(Entry::Folder).cloned())
        .collect();
    let folders = folders
        .into_iter()
        .filter(|folder| matters(folder.as_str()));
    for folder in workspace.checkout.submodules(folders.collect()) {
        let warning = Diagnostic::new(
            folder,
            "this is a submodule, so the server neither reads nor changes its files",
        );
        warnings.push(warning.fix("give that repository an .arnsync.yaml of its own"));
    }
    for link in workspace.entries_of(Entry::Link) {
        let fails_anyway = workspace.is_template(link) || workspace.outputs().contains_key(link);
        if matters(link.as_str()) && !fails_anyway && hides_markers(workspace, link) {
            let warning = Diagnostic::new(
                link,
                "this is a symbolic link, so markers behind it are not kept up to date",
            );
            warnings.push(
                warning.fix("add what it points to to `path`, or put the link under `exclude`"),
            );
        }
    }
    for name in workspace.unusable_names() {
        let extension = Path::new(name)
            .extension()
            .and_then(|extension| extension.to_str());
        let may_be_ours = may_be_a_folder(&workspace.checkout.root().join(name))
            || extension.is_some_and(|extension| MARKED_EXTENSIONS.contains(&extension))
            || settings.include.matches(name);
        if matters(name) && may_be_ours {
            let message = "not searched for markers: its name is not UTF-8, or holds a backslash or a control character";
            warnings.push(Diagnostic::new(name.escape_debug(), message).fix("rename it"));
        }
    }
    warnings
}

/// Whether a link may stand for a marked file or a folder, which the environment does not own by its real name.
fn hides_markers(workspace: &Workspace, link: &RepoPath) -> bool {
    let Ok(target) = link.under(workspace.checkout.root()).read_link() else {
        return false;
    };
    let mut resolved = PathBuf::from(link.folders().next().unwrap_or_default());
    let mut stays_inside = true;
    for step in target.components() {
        match step {
            Component::Normal(name) => resolved.push(name),
            Component::CurDir => {}
            Component::ParentDir => stays_inside &= resolved.pop(),
            Component::RootDir | Component::Prefix(_) => stays_inside = false,
        }
    }
    let is_owned = stays_inside
        && resolved
            .to_str()
            .is_some_and(|path| workspace.settings.owns(path));
    let on_disk = link.under(workspace.checkout.root());
    !is_owned && (workspace.takes_markers(link) || may_be_a_folder(&on_disk))
}

/// The server does not check out what a link points to, so the name has to tell as well: `conf.d` and
/// `v1.2` are folders' names, and `logo.png` is not.
fn may_be_a_folder(path: &Path) -> bool {
    let extension = path.extension().and_then(|extension| extension.to_str());
    let is_of_a_file =
        |extension: &str| extension.len() > 1 && extension.starts_with(char::is_alphabetic);
    path.is_dir() || !extension.is_some_and(is_of_a_file)
}
