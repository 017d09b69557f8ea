//! Seeded properties over generated files.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::{SAVINGS, ids, inventory, read};
use crate::marker::mentioned;

pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Where an id can stand: `K` is a key, `@` the id and `%` the marker's place.
const YAML: [&str; 12] = [
    "K: @%",
    "K:   \"@\"  # é, and vpc-00000020%",
    "K: 'it''s #1 @'%",
    "K: &K !!str @%\nKK: *K",
    "K:\n  - 日本\n  - @%",
    "K: {é: [1, \"@\"]}%",
    "K: [\n  \"@\",%\n  2]",
    "K: \"first\n  @\n  last\"%",
    "K: >-%\n  @",
    "K: |%\n  # é\n  {\"id\": \"@\"}\n\n  again: @",
    "K:\n- a:\n  b: |-%\n    @\n  c:",
    "K: --id=@,x%\n---",
];
const TFVARS: [&str; 4] = [
    "K = \"@\"%",
    "K = { é = \"#${\"x\"} @\" } // old%",
    "K = [\n  \"@\",%\n]",
    "/* vpc-00000020 */ K = [\"@\", 1]%",
];

/// A dead id, the live one, and the lookup that gives it.
pub const LOOKUPS: [[&str; 3]; 5] = [
    ["TG/web/0", "TG/web/2", "targetGroup web"],
    ["vpc-00000000", "vpc-0000000a", "vpc \"main vpc\""],
    ["sg-00000000", "sg-0000000b", "securityGroup admin"],
    ["CERT/0", "CERT/1", "certificate example.com"],
    [
        "db-00.elb.eu-west-1.amazonaws.com",
        "db-02.elb.eu-west-1.amazonaws.com",
        "loadBalancer db field=dnsName",
    ],
];

#[derive(Clone, Debug)]
pub struct Entry {
    setting: &'static str,
    pub lookup: [&'static str; 3],
    pub dead: bool,
    pub marked: bool,
}

#[derive(Clone, Debug)]
pub struct File {
    pub name: &'static str,
    entries: Vec<Entry>,
    saving: usize,
}

impl File {
    /// `state` says whether an entry has its dead id, and whether it has its marker.
    pub fn text(&self, state: impl Fn(&Entry) -> (bool, bool)) -> String {
        let lines = self.entries.iter().enumerate().map(|(at, entry)| {
            let [old, new, lookup] = entry.lookup;
            let (dead, marked) = state(entry);
            let marker = if marked {
                format!(" # arnsync: {lookup}")
            } else {
                String::new()
            };
            let line = entry
                .setting
                .replace('K', &format!("k{at}"))
                .replace('%', &marker);
            line.replace('@', if dead { old } else { new }) + "\n"
        });
        SAVINGS[self.saving](&ids(&lines.collect::<String>()))
    }
}

pub fn files() -> impl Strategy<Value = File> {
    select(vec![("f.yaml", &YAML[..]), ("f.tfvars", &TFVARS[..])]).prop_flat_map(
        |(name, settings)| {
            let entry = (
                select(settings),
                select(&LOOKUPS[..]),
                any::<bool>(),
                any::<bool>(),
            )
                .prop_map(|(setting, lookup, dead, marked)| Entry {
                    setting,
                    lookup,
                    dead,
                    marked,
                });
            (prop::collection::vec(entry, 1..6), 0..SAVINGS.len()).prop_map(
                move |(entries, saving)| File {
                    name,
                    entries,
                    saving,
                },
            )
        },
    )
}

/// Good files with pieces of all three formats strewn in: often nonsense, often a file that still parses.
pub fn jumbles() -> impl Strategy<Value = (&'static str, String)> {
    const PIECES: [&str; 44] = [
        "a: ",
        "b:",
        "a = ",
        "\n",
        "\n",
        "\n",
        "\r\n",
        "\n  ",
        "\n- ",
        "- ",
        " ",
        "\t",
        "[",
        "]",
        "{",
        "}",
        ",",
        "\"",
        "'",
        "\\",
        "|",
        ">-",
        "&a ",
        "*a",
        "!t ",
        "? ",
        "---",
        "<<E\n",
        "\nE\n",
        "/*",
        "*/",
        "#",
        "é",
        "\u{feff}",
        "~",
        "TODO",
        "subnet-00000000",
        "subnet-0000000a",
        "TG/web/0",
        " # arnsync: subnet b\n",
        " # arnsync: subnets tag:tier=private\n",
        " # arnsync: subnets c\n",
        " # arnsync: parameter /odd\n",
        " # arnsync: ",
    ];
    const STARTS: [&str; 9] = [
        "",
        "a: subnet-0000000a\nb: TG/web/0\n",
        "a:\n  - subnet-0000000b\n  - 'TG/web/0'\nb: |\n  subnet-0000000c\n",
        "a: # arnsync: subnets tag:all=yes\n  - subnet-00000000\nb:\n",
        "a: [subnet-00000000, subnet-0000000c] # arnsync: subnets c\n",
        "a: | # arnsync: subnets tag:tier=private\n  [subnet-00000000]\n",
        "a: x # arnsync: parameter /odd\nb: # arnsync: subnet b\n",
        "a = [ # arnsync: subnets tag:all=yes\n  \"subnet-00000000\"\n]\n",
        "a = \"\" # arnsync: parameter /odd\nb = \"TG/web/0\"\n",
    ];
    let insertions = prop::collection::vec((select(&PIECES[..]), any::<Index>()), 0..5);
    let text = (select(&STARTS[..]), insertions).prop_map(|(start, insertions)| {
        let mut text = start.to_owned();
        for (piece, at) in insertions {
            text.insert_str(text.floor_char_boundary(at.index(text.len() + 1)), piece);
        }
        ids(&text)
    });
    (select(vec!["f.yaml", "f.yaml", "f.tfvars", "f.env"]), text)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn an_update_changes_the_marked_tokens_and_nothing_else(file in files()) {
        let old = file.text(|entry| (entry.dead, entry.marked));
        let new = file.text(|entry| (entry.dead && !entry.marked, entry.marked));
        let update = read(file.name, &old).unwrap().update(&inventory());
        prop_assert_eq!(update.errors, []);
        prop_assert_eq!(update.text.unwrap_or(old), new);
    }
}

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn no_text_panics_and_a_second_update_changes_nothing((name, text) in jumbles()) {
        static INVENTORY: std::sync::LazyLock<crate::lookup::Inventory> = std::sync::LazyLock::new(inventory);
        let Ok(marked) = read(name, &text) else { return Ok(()) };
        prop_assert!(marked.is_empty() || mentioned(&text));
        if let Some(text) = marked.update(&INVENTORY).text {
            prop_assert_eq!(read(name, &text).unwrap().update(&INVENTORY).text, None);
        }
    }
}
