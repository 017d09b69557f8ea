//! What holds for any file that links rewrite, and for any way in which the links file was saved.

use proptest::prelude::*;

use super::file::append;
use crate::base::repo_path::RepoPath;
use crate::marker::tests::SAVINGS;
use crate::marker::tests::properties::seeded;
use crate::plan::tests::plan;

const LINKS: &str = ".arnsync/staging.yaml";

/// The test account's `web` is `…0a` and its `admin` is `…0b`, so these two links swap their ids.
const SWAP: &str = "version: 1\nlinks:\n- {lookup: securityGroup web, id: sg-0000000b}\n- {lookup: securityGroup admin, id: 'sg-0000000a'}\n";

/// A word before the swap, and after it.
const WORDS: [(&str, &str); 8] = [
    ("sg-0000000a", "sg-0000000b"),
    ("sg-0000000b", "sg-0000000a"),
    ("sg-0000000c", "sg-0000000c"),
    ("sg-0000000a123456789", "sg-0000000a123456789"),
    ("sg-0000000ax", "sg-0000000ax"),
    ("my-sg-0000000a", "my-sg-0000000a"),
    ("xsg-0000000b", "xsg-0000000b"),
    ("größe", "größe"),
];
const SEPARATORS: [&str; 8] = [" ", ",", "\n", "\r\n", "=", "\", \"", "::", "'"];

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn links_swap_whole_ids_only_and_a_second_run_changes_nothing(
        name in prop::sample::select(&["a.json", ".env", "a.jsonnet", "a.toml", "a.yaml"][..]),
        pieces in prop::collection::vec((prop::sample::select(&WORDS[..]), prop::sample::select(&SEPARATORS[..])), 0..12),
        saving in 0..SAVINGS.len(),
    ) {
        let mut before = "sg-0000000a sg-0000000b\n".to_owned();
        let mut after = "sg-0000000b sg-0000000a\n".to_owned();
        for ((old, new), separator) in pieces {
            before.extend([old, separator]);
            after.extend([new, separator]);
        }
        let links = SAVINGS[saving](SWAP);
        let first = plan(&[(name, &before), (LINKS, &links)]);
        let text = |path| first.file(path)?.proposed()?.text.as_deref();
        prop_assert_eq!(text(name), Some(after.as_str()));
        let swapped = links.replace("0a", "0_").replace("0b", "0a").replace("0_", "0b");
        prop_assert_eq!(text(LINKS), Some(swapped.as_str()));

        let second = plan(&[(name, &after), (LINKS, &swapped)]);
        prop_assert_eq!(second.proposed().count() + second.problems().count(), 0);
    }
}

#[test]
fn new_links_follow_the_layout_of_the_file() {
    let path = RepoPath::new(LINKS).unwrap();
    let added = [("vpc {environment}".to_owned(), "vpc-1".to_owned())];
    let new = "- lookup: vpc {environment}\n    id: vpc-1\n";
    for (before, after) in [
        ("version: 1", format!("version: 1\nlinks:\n  {new}")),
        ("version: 1\nlinks:\n", format!("version: 1\nlinks:\n  {new}")),
        ("links: [] # none\nversion: 1\n", format!("links:  # none\n  {new}version: 1\n")),
        (
            "links:\r\n- lookup: a b\r\n  id: c # why\r\nversion: 1\r\n",
            "links:\r\n- lookup: a b\r\n  id: c # why\r\n- lookup: vpc {environment}\r\n  id: vpc-1\r\nversion: 1\r\n".to_owned(),
        ),
    ] {
        assert_eq!(append(&path, Some(before), &added), Ok(after));
    }
    assert!(
        append(&path, None, &added)
            .unwrap()
            .ends_with(&format!("version: 1\nlinks:\n  {new}"))
    );
    assert!(
        append(
            &path,
            Some("{version: 1, links: [{lookup: a, id: b}]}"),
            &added
        )
        .is_err()
    );
}
