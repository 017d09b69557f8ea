//! Makes up Go templates from a grammar. Most are sound; some have a wrong type or a slip of syntax.

use fastrand::Rng;
use serde_json::{Value, json};

pub fn data() -> Value {
    json!({
        "s": "plain", "empty": "", "odd": "é <a href='x'>&\"\\\t=+/日本\u{2028}\u{7f}😀",
        "n": 3, "zero": 0, "minus": -42, "big": 9_007_199_254_740_993_i64,
        "f": 2.5, "tiny": 1.25e-7, "huge": 1.5e300, "yes": true, "no": false, "null": null,
        "l": ["b", "a", "c d"], "mixed": [1, "x", 0.5, false, [2], {"s": "in"}], "none": [],
        "m": {"s": "inner", "n": 7, "Z": 1.5, "é": "accent", "l": [4, 5]}, "bare": {},
    })
}

/// Each symbol's alternatives, parted by `¦`. `‹name›` stands for a symbol. Those that recur come
/// after the first `‖`, and are left out once the depth is used up.
const GRAMMAR: &[(&str, &str)] = &[
    (
        "body",
        "‹text›¦‹print›‖‹node›¦‹node›‹node›¦‹node›‹text›‹node›",
    ),
    ("text", "a¦ b ¦\n¦ \n\tc\n ¦é¦}}¦{ ¦-¦"),
    ("o", "{{¦{{ ¦{{ ¦{{- ¦{{-\n¦{{\t"),
    ("c", "}}¦ }}¦ }}¦ -}}¦\n-}}¦\n}}"),
    ("end", "‹o›end‹c›"),
    ("print", "‹o›‹pipe›‹c›"),
    (
        "node",
        "‹print›¦‹print›¦‹print›¦‹o›.‹c›¦‹o›$v‹c›¦{{/* a }} */}}¦{{- /* a\n */ -}}\
        ¦‹o›$v := ‹pipe›‹c›¦‹o›$v = ‹pipe›‹c›¦‹o›template \"t\" ‹pipe›‹c›¦‹o›template `t`‹c›\
        ‖‹o›if ‹pipe›‹c›‹body›‹else›‹end›\
        ¦‹o›if ‹bool›‹c›‹body›‹o›else if $v := ‹pipe›‹c›‹body›‹else›‹end›\
        ¦‹o›with ‹pipe›‹c›{{.}}‹body›‹else›‹end›\
        ¦‹o›with $v := ‹any›‹c›‹body›‹o›else with ‹any›‹c›{{.}}{{$v}}‹else›‹end›\
        ¦‹o›range ‹iterable›‹c›{{.}}‹jump›‹body›‹else›‹end›\
        ¦‹o›range $v := ‹iterable›‹c›‹body›‹jump›{{$v}}‹else›‹end›\
        ¦‹o›range $k, $v := ‹collection›‹c›{{$k}}={{$v}}‹jump›‹body›‹end›\
        ¦‹o›range $v = ‹iterable›‹c›‹body›‹end›",
    ),
    ("else", "¦‹o›else‹c›‹body›"),
    (
        "jump",
        "¦¦{{if ‹bool›}}‹o›break‹c›{{end}}¦{{with ‹bool›}}‹o›continue‹c›{{end}}",
    ),
    ("iterable", "‹collection›¦‹collection›¦$.n¦0¦2¦-1¦$.null"),
    ("collection", "‹list›¦$.m¦$.bare"),
    (
        "pipe",
        "‹any›¦‹any›¦‹any› | ‹escape›¦‹any› | printf ‹format›¦printf ‹format› ‹any›\
        ¦printf `<%‹flags›‹width›‹precision›‹radix›>` ‹digital›¦‹any› | ‹logic› ‹any› | not¦‹string› | len | ‹compare› ‹int›",
    ),
    (
        "any",
        "‹string›¦‹string›¦‹int›¦‹float›¦‹bool›¦‹collection›‖(‹logic› ‹any› ‹any› ‹any›)¦(‹pipe›)¦‹rare›",
    ),
    (
        "rare",
        "$.null¦(index $.m `gone`)¦$v¦.¦(index $.mixed ‹int›)¦‹any›¦‹any›¦‹slip›",
    ),
    (
        "slip",
        "$.gone¦$.s.x¦$.null.x¦$w¦nil¦(len 1)¦(‹compare› ‹any› ‹any›)¦(len ‹any›)¦(index ‹any› ‹any›)\
        ¦(not)¦(1 2)¦()¦(¦\"¦'ab'¦1x¦08¦..s¦gone¦(print nil)¦(eq nil ‹any›)¦(1 | 2)¦$.m.¦(call ‹any›)",
    ),
    (
        "string",
        "$.s¦$.odd¦$.empty¦$.m.s¦$.m.é¦($.m).s¦\"\"¦\"a\\tb\\\"\\u00e9\\x41\\101\\U0001F600\"¦`r\\n\n}}`¦(index $.l 1)\
        ‖(‹escape› ‹any›)¦(‹escape› ‹any› ‹any› ‹any›)¦(printf ‹format› ‹any›)¦(slice $.s ‹place›)\
        ¦(slice `abcdef` ‹place› ‹place›)¦(printf `%d‹flags›%s|%[1]v %%` ‹int› ‹string›)\
        ¦(printf `%*d|%.*f` ‹place› ‹int› ‹place› ‹float›)¦(printf `%v %v` ‹any›)",
    ),
    ("place", "0¦1¦1¦2¦3"),
    (
        "int",
        "0¦1¦2¦-7¦+5¦0x1F¦0o17¦017¦0b101¦1_000¦'a'¦'\\n'¦'é'¦$.n¦$.zero¦$.minus¦$.big¦$.m.n\
        ‖(len ‹string›)¦(len ‹collection›)¦(index $.m `l` 1)¦(index $.m \"n\")",
    ),
    (
        "float",
        "0.0¦1.0¦-0.5¦.25¦1e3¦1e21¦1e-5¦123456789.125¦2.675¦0x1p-2¦$.f¦$.tiny¦$.huge",
    ),
    (
        "bool",
        "true¦false¦$.yes¦$.no‖(not ‹any›)¦(‹compare› ‹int› ‹int›)¦(‹compare› ‹string› ‹string›)\
        ¦(‹compare› ‹float› ‹float›)¦(eq ‹int› ‹int› ‹int›)¦(ne ‹bool› ‹bool›)",
    ),
    (
        "list",
        "$.l¦$.mixed¦$.none¦$.m.l‖(slice $.l ‹place›)¦(slice $.mixed ‹place› 4)",
    ),
    ("logic", "and¦or"),
    ("compare", "eq¦ne¦lt¦le¦gt¦ge"),
    ("escape", "print¦print¦println¦html¦js¦urlquery"),
    ("format", "`<%‹flags›‹width›‹precision›‹verb›>`"),
    ("radix", "x¦X¦b¦c¦O"),
    ("digital", "‹int›¦$.s¦$.odd¦$.l¦$.m.l¦$.yes"),
    ("flags", "¦¦¦¦-¦+¦0¦ ¦#¦+0¦-0"),
    ("width", "¦¦¦1¦6¦12"),
    ("precision", "¦¦¦¦.0¦.2¦.10"),
    ("verb", "v¦v¦v¦s¦s¦d¦d¦q¦t¦f¦e¦g¦G¦o¦U¦z"),
];

fn expand(text: &str, depth: u32, random: &mut Rng, output: &mut String) {
    let mut pieces = text.split('‹');
    output.extend(pieces.next());
    for piece in pieces {
        let (symbol, rest) = piece.split_once('›').unwrap();
        let (_, rule) = GRAMMAR.iter().find(|(name, _)| *name == symbol).unwrap();
        let groups = rule.split('‖').take(if depth == 0 { 1 } else { 2 });
        let choices: Vec<_> = groups.flat_map(|group| group.split('¦')).collect();
        expand(
            random.choice(choices).unwrap(),
            depth.saturating_sub(1),
            random,
            output,
        );
        output.push_str(rest);
    }
}

/// It starts with `~`, so its output is never blank.
pub fn template(random: &mut Rng) -> String {
    let start = "~‹text›{{$v := 0}}{{$v = ‹string›}}‹body›‹o›block \"t\" ‹int›‹c›[{{.}}{{$}}]‹text›‹end›{{$v}}";
    let mut output = String::new();
    expand(start, random.u32(3..8), random, &mut output);
    output
}
