//! Whether Kustomize or Flux finds a binding by its name, so that a new name would break the build.

use std::collections::BTreeMap;

use crate::base::repo_path::RepoPath;
use crate::base::yaml::{self, Node};
use crate::workspace::Workspace;
use crate::workspace::builds::{is_kustomization, resolve, split};

const KIND: &str = "TargetGroupBinding";
const FLUX_API: &str = "kustomize.toolkit.fluxcd.io/v";
const PATCH_KEYS: [&str; 4] = [
    "patches",
    "patchesStrategicMerge",
    "patchesJson6902",
    "replacements",
];

/// What a binding's file is to the kustomizations around it.
pub enum Role<'a> {
    /// Nothing refers to the binding by its name.
    Alone,
    /// A patch that is matched by its `target`, and that may change the name.
    RenamingPatch,
    /// A patch of this kustomization, in which the name must stay as it is.
    Patch(&'a RepoPath),
    /// This kustomization patches the binding, and finds it by its name.
    Patched(&'a RepoPath),
}

/// Reads the inputs that can be a kustomization, or a patch of a binding.
pub(super) fn files_in(workspace: &Workspace) -> Vec<(RepoPath, String)> {
    let candidates = workspace.files().filter(|path| {
        matches!(path.extension(), "yaml" | "yml" | "json") || is_kustomization(path)
    });
    let texts = candidates.filter_map(|path| Some((path.clone(), workspace.read(path).ok()??)));
    texts.filter(|(path, text)| matters(path, text)).collect()
}

fn matters(path: &RepoPath, text: &str) -> bool {
    is_kustomization(path) || text.contains(FLUX_API) || text.contains(KIND)
}

/// Tells the role of `file`, which holds the binding `name`, among an environment's `files`.
pub fn role<'a>(
    file: &RepoPath,
    name: &str,
    files: impl Iterator<Item = (&'a RepoPath, &'a str)>,
) -> Role<'a> {
    let files: BTreeMap<&str, (&RepoPath, &str)> = files
        .map(|(path, text)| (path.as_str(), (path, text)))
        .collect();
    let mut role = Role::Alone;
    for (path, text) in files.values() {
        let has_patches = text.contains("patches") || text.contains("replacements");
        if !(is_kustomization(path) || text.contains(FLUX_API)) || !has_patches {
            continue;
        }
        for patch in patches_of(path, text) {
            let relative = patch.get("path").unwrap_or(&patch).text();
            let patch_path =
                relative.and_then(|relative| resolve(split(path.as_str()).0, relative));
            if patch_path.as_deref() == Some(file.as_str()) {
                let option = patch
                    .get("options")
                    .and_then(|options| options.get("allowNameChange"));
                let may_rename = option.and_then(Node::text) == Some("true");
                return match patch.get("target") {
                    Some(_) if may_rename => Role::RenamingPatch,
                    _ => Role::Patch(path),
                };
            }
            let patch_file = patch_path.and_then(|path| files.get(path.as_str()));
            let content = patch_file.map_or("", |(_, text)| text);
            if refers_to(
                &patch,
                text.get(patch.range.clone()).unwrap_or(text),
                content,
                name,
            ) {
                role = Role::Patched(path);
            }
        }
    }
    role
}

/// The patches and replacements of a kustomization, or of the Flux Kustomizations in a file.
fn patches_of(path: &RepoPath, text: &str) -> Vec<Node> {
    let roots = yaml::parse(path.as_str(), text).unwrap_or_default();
    let settings = roots.iter().map(|root| root.get("spec").unwrap_or(root));
    let lists = settings.flat_map(|settings| PATCH_KEYS.iter().filter_map(|key| settings.get(key)));
    lists.flat_map(Node::items).cloned().collect()
}

/// Whether a patch may find the binding by its name. `written` is its entry's text, and `content` its file's.
fn refers_to(patch: &Node, written: &str, content: &str, name: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '-';
    let Some(target) = patch.get("target") else {
        return [written, content].iter().any(|text| {
            text.contains(KIND)
                && text
                    .split(|c| !is_word(c) && c != '.')
                    .any(|word| word == name)
        });
    };
    // Both are regular expressions, and one that is more than a word may match anything.
    let may_match = |pattern: &str, word: &str| pattern == word || !pattern.chars().all(is_word);
    let field = |key| target.get(key).and_then(Node::text);
    field("kind").is_none_or(|kind| may_match(kind, KIND))
        && field("name").is_some_and(|pattern| may_match(pattern, name))
}
