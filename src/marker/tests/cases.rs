//! In each case, `«old|new»` is what changes. Every other byte must stay, however the file was saved.

use regex::Regex;

use super::{SAVINGS, ids, read, update};
use crate::catalog::arn_hash;
use crate::lookup::Miss;
use crate::marker::mentioned;

fn check(name: &str, cases: &[&str]) {
    let choice = Regex::new("«([^|»]*)[|]([^»]*)»").unwrap();
    for (case, save) in cases
        .iter()
        .flat_map(|case| SAVINGS.map(|save| (case, save)))
    {
        let [old, new] =
            ["$1", "$2"].map(|side| save(&ids(&format!("{}\n", choice.replace_all(case, side)))));
        assert!(mentioned(&old), "{old}");
        let first = update(name, &old);
        assert_eq!(first.errors, [], "{old}");
        assert!(
            !first.uses.is_empty() && first.uses.iter().all(|used| used.outcome.is_ok()),
            "{old}"
        );
        assert_eq!(first.text, (old != new).then(|| new.clone()), "{old}");
        let second = update(name, &new);
        assert_eq!((second.text, second.errors), (None, Vec::new()), "{new}");
    }
}

#[test]
fn only_the_token_changes() {
    check(
        "f.yaml",
        &[
            "a: TG/web/«0|2» # arnsync: targetGroup web\nb: TG/web/0",
            "é:   'TG/web/«0|2»'   #arnsync: targetGroup web",
            "a: TG/staging-jobs/«0|2» # arnsync: targetGroup {environment}-jobs",
            "a: vpc-0000000«0|a» # was vpc-00000010 # arnsync: vpc \"main vpc\" # why",
            "# arnsync: targetGroup web\na: \"TG/web/«0|2»\"\nb: TG/web/0",
            "url: http://db-0«0|2».elb.eu-west-1.amazonaws.com:8080/#x # arnsync: loadBalancer db field=dnsName",
            "a: \"{\\\"arn\\\": \\\"TG/web/«0|2»\\\"}\" # arnsync: targetGroup web",
            "a: >- # arnsync: targetGroup web\n  TG/web/«0|2»\nb: TG/web/0",
            "a: | # arnsync: targetGroup web; vpc edge\n  x: TG/web/«0|2» # é\n  y: [TG/web/«0|2», vpc-0000000«0|b»]\nb: 1",
            "- | # arnsync: vpc edge\n  vpc-0000000«0|b»\n- vpc-00000000",
            "a: &x TG/web/«0|2» # arnsync: targetGroup web\nb: *x\nc: &x 1\n---\nd: '{{ e }}'",
            "a: {b: sg-0000000«0|a», c: vpc-0000000«0|b»} # arnsync: vpc edge # arnsync: securityGroup web",
            "# arnsync: vpc edge\n# arnsync: securityGroup web\na: sg-0000000«0|a» vpc-0000000«0|b»",
            "# a: vpc-00000000 # arnsync: vpc gone\nb: vpc-0000000b # arnsync: vpc edge",
            &format!(
                "name: web-«h0000000|{}» # arnsync: targetGroup web field=hash",
                arn_hash(&ids("TG/web/2"))
            ),
        ],
    );
}

#[test]
fn ids_that_are_among_the_answers_stay() {
    check(
        "f.yaml",
        &[
            "a: sg-0000000b,sg-0000000«0|a» # arnsync: securityGroup web; securityGroup admin",
            "a: TG/api/«0|2»,TG/web/«0|2» # arnsync: targetGroup web; targetGroup api",
            "a: subnet-0000000b, subnet-0000000a # arnsync: subnets tag:tier=private",
            "a: {95: TG/web/2, 5: TG/api/«0|2»} # arnsync: targetGroup tag:role=stable; targetGroup tag:role=canary",
            "a: CERT/2 # arnsync: certificate example.com",
            "a: CERT/«3|1» # arnsync: certificate example.com",
            "a: CERT/«0|1» # arnsync: certificate example.com",
            "a: CERT/«1|2» # arnsync: certificate other.example",
        ],
    );
}

#[test]
fn whole_values_keep_their_quoting_where_it_can_hold_them() {
    check(
        "f.yaml",
        &[
            "a:«| TG/web/2» # arnsync: targetGroup web\nb: 1",
            "a:\n  -«| vpc-0000000b» # arnsync: vpc edge",
            "a: \"«|TG/web/2»\" # arnsync: targetGroup web",
            "a: '«TODO|TG/web/2»' # arnsync: targetGroup web",
            "a: «null|vpc-0000000b» # arnsync: vpc edge",
            "a: «~|vpc-0000000b» # arnsync: vpc edge",
            "a: «vpc-xxxx|vpc-0000000b» # arnsync: vpc edge",
            "a: «80|8080» # arnsync: targetGroup web field=port",
            "a: \"«80|8080»\" # arnsync: targetGroup web field=port",
            "a: «1.9|\"1.10\"» # arnsync: parameter /version",
            "a: «x|\"True\"» # arnsync: parameter /flag",
            "a: «'x'|\"x \\u0023 arnsync: vpc edge\"» # arnsync: parameter /marker",
            "a: «'x'|\"it's: \\\"${x}\\\" #1\\né\"» # arnsync: parameter /odd",
        ],
    );
}

#[test]
fn plurals_grow_and_shrink_their_lists() {
    check(
        "f.yaml",
        &[
            "a: \"subnet-0000000a, subnet-0000000b«|, subnet-0000000c»\" # arnsync: subnets tag:all=yes",
            "a: subnet-0000000a«|,subnet-0000000b» # arnsync: subnets tag:tier=private",
            "a: [«subnet-00000000, |»subnet-0000000c] # arnsync: subnets tag:tier=public",
            "a: [«|subnet-0000000a, subnet-0000000b»] # arnsync: subnets tag:tier=private",
            "a:«| [subnet-0000000a, subnet-0000000b]» # arnsync: subnets tag:tier=private",
            "x.io/a:«| subnet-0000000a,subnet-0000000b» # arnsync: subnets tag:tier=private",
            "a: # arnsync: subnets tag:tier=private\n  - 'subnet-0000000a' # one«|\n  - 'subnet-0000000b'»",
            "# arnsync: subnets tag:tier=public\na:«\n- subnet-00000000|»\n- subnet-0000000c\nb: [subnet-00000000]",
            "a: # arnsync: subnets tag:tier=private field=zone\n  - eu-west-1a«|\n  - eu-west-1b»",
            "a: | # arnsync: subnets tag:tier=private\n  b:\n    - subnet-0000000a«|\n    - subnet-0000000b»\n  c: 1",
            "a: '[\"subnet-0000000a\"«|, \"subnet-0000000b\"»]' # arnsync: subnets tag:tier=private",
        ],
    );
}

#[test]
fn tfvars_and_other_files() {
    check(
        "f.tfvars",
        &[
            "a = \"TG/web/«0|2»\" # arnsync: targetGroup web",
            "a = \"«|vpc-0000000b»\" // arnsync: vpc edge",
            "a = «null|\"vpc-0000000b\"» # arnsync: vpc edge",
            "a = «80|8080» # arnsync: targetGroup web field=port",
            "a = \"«|it's: \\\"$${x}\\\" #1\\né»\" # arnsync: parameter /odd",
            "a = [ # arnsync: subnets tag:tier=private\n  \"subnet-0000000a\"«|,\n  \"subnet-0000000b\"»\n]",
            "a = [«|\"subnet-0000000c\"»] # arnsync: subnets tag:tier=public",
            "# arnsync: vpc edge\na = <<-EOT\n  # vpc-0000000«0|b»\nEOT\n/* vpc-00000000 */",
        ],
    );
    check(
        "f.env",
        &[
            "A=vpc-0000000«0|b» # arnsync: vpc edge",
            "# arnsync: targetGroup web field=port\nPORT=\"«80|8080»\"",
        ],
    );
}

#[test]
fn mistakes_change_nothing_and_say_why() {
    for (text, expected) in [
        (
            "a: vpc-00000000 # arnsnyc: vpc edge",
            "f.yaml:1:19: this looks like a marker",
        ),
        ("a: vpc-00000000 # arnsync vpc edge", "not spelled as one"),
        ("a: vpc-00000000 # Arnsync: vpc edge", "not spelled as one"),
        ("a: vpc-00000000 # arnsync:", "names no lookup"),
        (
            "a: vpc-00000000 #\u{a0}arnsync:\u{a0}vpc\u{a0}edge",
            "f.yaml:1:18: this marker holds a no-break space",
        ),
        (
            "# arnsync： vpc edge\na: vpc-00000000",
            "f.yaml:1:10: this marker holds a full-width colon",
        ),
        (
            "a: {95: TG/old/0, 5: TG/web/2} # arnsync: targetGroup tag:role=stable; targetGroup tag:role=canary",
            "cannot tell which id belongs to which lookup",
        ),
        (
            "a: {95: TG/old/0, 5: TG/web/2} # arnsync: targetGroup web; targetGroup tag:role=canary",
            "cannot tell which id belongs to which lookup",
        ),
        (
            "a: [TG/api/2, TG/web/2] # arnsync: targetGroup tag:role=stable; targetGroup tag:role=canary",
            "cannot tell which id belongs to which lookup",
        ),
        (
            &format!("a: vpc-00000000{}", " # arnsync: vpc edge".repeat(501)),
            "more than 500 lookups",
        ),
        (
            "a: TG/web/0 # arnsync: targetgroup web",
            "did you mean `targetGroup`?",
        ),
        (
            "a: vpc-00000000 # arnsync: vpc main vpc",
            "quote a value that has spaces",
        ),
        ("a: vpc-00000000 # arnsync: vpc \"main", "not closed"),
        (
            "a: vpc-00000000 # arnsync: vpc {env}",
            "unknown placeholder `{env}`",
        ),
        (
            "a: vpc-0123456789abcdef01 # arnsync: vpc edge",
            "finds no VPC id",
        ),
        ("a: keep-this # arnsync: vpc edge", "finds no VPC id"),
        ("# arnsync: vpc edge\n\na: vpc-00000000", "covers no value"),
        (
            "a: sg-00000000,sg-00000010 # arnsync: securityGroup web",
            "gives 1 security group id and covers 2",
        ),
        (
            "a: --port=80 # arnsync: targetGroup web field=port",
            "more than that here",
        ),
        (
            "a: |\n  b: vpc-00000000 # arnsync: vpc edge",
            "f.yaml:2:19: this marker is part of a value",
        ),
        ("a: \"vpc-00000000 # arnsync: vpc edge\"", "part of a value"),
        (
            "a: # arnsync: subnets tag:all=yes\n- subnet-00000000 # arnsync: subnet a",
            "covers the same text",
        ),
        (
            "a: # arnsync: subnets tag:all=yes\n- id: subnet-00000000",
            "not clear how",
        ),
    ] {
        let text = ids(text);
        let update = update("f.yaml", &text);
        let errors: Vec<String> = update.errors.iter().map(ToString::to_string).collect();
        assert!(
            mentioned(&text) && errors.concat().contains(expected),
            "{text}: {errors:?}"
        );
        assert_eq!(update.text, None, "{text}");
    }
}

#[test]
fn one_marker_does_not_hold_up_another() {
    let text = "a: vpc-00000000 # arnsync: vpc gone\nb: vpc-00000000 # arnsync: vcp edge\nc: vpc-00000000 # arnsync: vpc edge";
    let update = update("f.yaml", text);
    assert_eq!(
        update.text.unwrap(),
        text.replace("c: vpc-00000000", "c: vpc-0000000b")
    );
    assert!(matches!(update.uses[0].outcome, Err(Miss::NoMatch { .. })));
    assert_eq!(update.errors[0].line, Some(2));
}

#[test]
fn two_ids_that_share_a_quote_stay_as_they_are() {
    let text = r#"x: '["subnet-0000000a"subnet-0000000b"]' # arnsync: subnet a; subnet b"#;
    let update = update("f.yaml", text);
    assert!(
        update.uses.iter().all(|used| used.outcome.is_ok()),
        "{:?}",
        update.uses
    );
    assert_eq!(update.text, None);
}

#[test]
fn some_files_are_never_edited() {
    for (name, text, expected) in [
        ("f.yaml", "a: 1\nsops: {mac: x}", "sops protects"),
        ("f.yaml", "a: [", "not valid YAML"),
        (
            "f.yaml",
            "a: x\u{a0}# arnsync: vpc edge",
            "a no-break space",
        ),
        ("f.yaml", "a: 1\rb: 2", "carriage return"),
        ("f.tfvars", "a = [\"", "not valid HCL"),
    ] {
        let error = read(name, text).unwrap_err();
        assert!(error.message.contains(expected), "{error}");
    }
}
