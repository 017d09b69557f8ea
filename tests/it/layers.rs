//! Keeps imports pointing one way: down the layers of `docs/architecture.md`, and never in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

/// From the bottom up. A module may import from the rows before its own.
const LAYERS: &[&[&str]] = &[
    &["base"],
    &["config", "process"],
    &["catalog"],
    &["lookup"],
    &["workspace"],
    &["marker", "render"],
    &["watch"],
    &["plan"],
    &["adopt", "check", "impact", "init"],
    &["proposal"],
    &["aws", "git", "github", "store"],
    &["flow"],
    &["server"],
    &["cli"],
];

/// Crates that reach the outside world, and the only modules that may name each.
const ADAPTER_CRATES: &[(&str, &[&str])] = &[
    ("aws_config", &["aws"]),
    ("axum", &["server"]),
    ("git2", &["git"]),
    ("octocrab", &["github"]),
    ("sqlx", &["store"]),
];

/// A path from the crate's root, such as `["plan", "draft", "Draft"]`.
type ItemPath = Vec<String>;

/// The code of each module of `src/`, without comments, strings and tests.
struct Sources(BTreeMap<ItemPath, String>);

impl Sources {
    fn of_arnsync() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let mut files = Vec::new();
        for entry in walkdir::WalkDir::new(&root) {
            let path = entry.unwrap().into_path();
            let name = path.strip_prefix(&root).unwrap().to_str().unwrap();
            if name.ends_with(".rs") && !["lib.rs", "main.rs"].contains(&name) {
                files.push((name.to_owned(), std::fs::read_to_string(&path).unwrap()));
            }
        }
        assert!(files.len() > 100, "found only {} files", files.len());
        Self::new(files)
    }

    fn new(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let not_code = Regex::new(r##"//.*|r#"(?s:.*?)"#|\br"[^"]*"|'\\?"'|"(?s:\\.|[^"\\])*""##);
        let not_code = not_code.unwrap();
        let tests = Regex::new(r"(?s)#\[cfg\(test\)\]\s*(pub\S* )?mod \w+ \{.*").unwrap();
        let mut modules = BTreeMap::new();
        for (name, text) in files {
            let name = name.trim_end_matches(".rs").trim_end_matches("/mod");
            let module: ItemPath = name.split('/').map(str::to_owned).collect();
            if !module.iter().any(|part| part == "tests") {
                let code = not_code.replace_all(&text, "");
                modules.insert(module, tests.replace(&code, "").into_owned());
            }
        }
        Self(modules)
    }

    /// Every item of this crate that a module names. Only `pub use` is left out, since it uses nothing.
    fn named_by(&self, module: &ItemPath) -> BTreeSet<ItemPath> {
        let mut paths = Vec::new();
        for statement in self.0[module].split(';') {
            if !is_reexport(statement) {
                paths.extend(paths_in(statement));
            }
        }
        let absolute = paths.iter().filter_map(|path| self.absolute(module, path));
        absolute.collect()
    }

    /// Resolves a path as `module` writes it. `None` for another crate's item, or a local one.
    fn absolute(&self, module: &[String], path: &[String]) -> Option<ItemPath> {
        let (first, rest) = path.split_first()?;
        match first.as_str() {
            "crate" => Some(rest.to_vec()),
            "super" if rest.first().is_some_and(|next| next == "super") => {
                self.absolute(&module[..module.len() - 1], rest)
            }
            "super" => Some([&module[..module.len() - 1], rest].concat()),
            _ => {
                let child = [module, &path[..1]].concat();
                self.0.contains_key(&child).then(|| [module, path].concat())
            }
        }
    }

    /// The module that defines an item, following `pub use`.
    fn home_of(&self, item: &[String]) -> Option<ItemPath> {
        let depth = (1..=item.len()).rfind(|depth| self.0.contains_key(&item[..*depth]))?;
        let module = &item[..depth];
        let statements = self.0[module].split(';');
        let source = statements
            .filter(|statement| is_reexport(statement))
            .flat_map(paths_in)
            .find(|path| path.last() == item.get(depth))
            .and_then(|path| self.absolute(module, &path));
        source.map_or(Some(module.to_vec()), |source| self.home_of(&source))
    }

    fn upward_imports(&self) -> BTreeSet<String> {
        let layer = |name: &str| {
            let row = LAYERS.iter().position(|row| row.contains(&name));
            row.unwrap_or_else(|| panic!("add `{name}` to LAYERS and to docs/architecture.md"))
        };
        let mut faults = BTreeSet::new();
        for (module, code) in &self.0 {
            let own_layer = layer(&module[0]);
            for path in code.split(';').flat_map(paths_in) {
                let item = self.absolute(module, &path).unwrap_or_default();
                if item
                    .first()
                    .is_some_and(|top| *top != module[0] && layer(top) >= own_layer)
                {
                    faults.insert(format!("{} imports {}", module.join("::"), item.join("::")));
                }
                for (name, owners) in ADAPTER_CRATES {
                    if path[0] == *name && !owners.contains(&module[0].as_str()) {
                        faults.insert(format!("{} imports {name}", module.join("::")));
                    }
                }
            }
        }
        faults
    }

    /// Each group of files that import one another, directly or not.
    fn cycles(&self) -> BTreeSet<String> {
        let mut imports = BTreeMap::new();
        for module in self.0.keys() {
            let items = self.named_by(module);
            let homes = items.iter().filter_map(|item| self.home_of(item));
            let others: BTreeSet<ItemPath> = homes.filter(|home| home != module).collect();
            imports.insert(module, others);
        }
        let mut reachable = BTreeMap::new();
        for module in self.0.keys() {
            let mut seen = BTreeSet::new();
            let mut to_visit: Vec<&ItemPath> = imports[module].iter().collect();
            while let Some(next) = to_visit.pop() {
                if seen.insert(next) {
                    to_visit.extend(&imports[next]);
                }
            }
            reachable.insert(module, seen);
        }
        let mut cycles = BTreeSet::new();
        for (module, reached) in &reachable {
            let mutual = reached
                .iter()
                .filter(|other| reachable[*other].contains(module));
            let names: Vec<String> = mutual.map(|other| other.join("::")).collect();
            if !names.is_empty() {
                cycles.insert(names.join(", "));
            }
        }
        cycles
    }
}

fn is_reexport(statement: &str) -> bool {
    let last_item = statement.lines().rfind(|line| line.contains("use "));
    last_item.is_some_and(|line| line.starts_with("pub"))
}

/// The paths of two or more parts in a statement, with `a::{b, c}` spelled out.
fn paths_in(statement: &str) -> Vec<ItemPath> {
    static TOKEN: std::sync::LazyLock<Regex> =
        std::sync::LazyLock::new(|| Regex::new(r"(?-u)::\{|::|\w+|[[:punct:]]").unwrap());
    let mut paths = Vec::new();
    let mut open_groups: Vec<ItemPath> = Vec::new();
    let mut current = ItemPath::new();
    let mut continues = false;
    for token in TOKEN.find_iter(statement).map(|found| found.as_str()) {
        let is_word = token.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        match token {
            "::" => {}
            "::{" => open_groups.push(std::mem::take(&mut current)),
            _ if is_word && continues => current.push(token.to_owned()),
            _ => {
                paths.push(std::mem::take(&mut current));
                if is_word {
                    current = open_groups.last().cloned().unwrap_or_default();
                    current.push(token.to_owned());
                } else if token == "}" {
                    open_groups.pop();
                }
            }
        }
        continues = token == "::";
    }
    paths.push(current);
    paths.retain(|path| path.len() > 1);
    paths
}

fn assert_none(faults: BTreeSet<String>) {
    assert!(faults.is_empty(), "\n{}", Vec::from_iter(faults).join("\n"));
}

#[test]
fn each_layer_imports_only_from_those_below_it() {
    assert_none(Sources::of_arnsync().upward_imports());
}

#[test]
fn no_files_import_one_another() {
    assert_none(Sources::of_arnsync().cycles());
}

#[test]
fn an_upward_import_and_a_cycle_are_found() {
    let files = [
        (
            "base/mod.rs",
            "use crate::{plan::{self, Plan}}; // crate::cli::run",
        ),
        (
            "git/mod.rs",
            "fn open() { crate::store::open(\"crate::cli::run\"); git2::init(); }",
        ),
        (
            "plan/mod.rs",
            "mod a;\nmod b;\npub use a::Plan;\npub use b::Draft;",
        ),
        ("plan/a.rs", "use super::Draft;"),
        ("plan/b.rs", "fn new() -> super::a::Plan { git2::init() }"),
    ];
    let sources = Sources::new(files.map(|(name, code)| (name.to_owned(), code.to_owned())));
    assert_eq!(
        Vec::from_iter(sources.upward_imports()),
        [
            "base imports plan::Plan",
            "base imports plan::self",
            "git imports store::open",
            "plan::b imports git2"
        ]
    );
    assert_eq!(Vec::from_iter(sources.cycles()), ["plan::a, plan::b"]);
}
