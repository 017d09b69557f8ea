//! Account ids that are bare numbers.

use super::*;

#[test]
fn an_account_id_is_no_number() {
    const RELEASE: &str =
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nspec:\n  values: ";
    let embedded = format!("{RELEASE}{{account: 333333333333}}");
    for (file, text, piece) in [
        (
            "values.yaml",
            "aws:\n  accountId: 123456789012",
            "as `1.23456789012e+11`",
        ),
        (
            "values.yaml",
            "account: 012345670123 # ours",
            "as `1.402433619e+09`",
        ),
        (
            "values.yaml",
            "account: 098765432109",
            "as `9.8765432109e+10`",
        ),
        (
            "values/a.yml",
            "owners: [111111111111]",
            "write `\"111111111111\"`",
        ),
        ("values.yaml", "a: &id 222222222222\nb: *id", ":1:"),
        ("release.yaml", &embedded, ":4:"),
        ("data.yaml", "account: 012345670123", "octal"),
    ] {
        let expected = format!("warning account-id-unquoted | {piece}");
        expect(&check(&[(file, text)]), &expected, text);
    }
    for (file, text) in [
        ("values.yaml", "account: '123456789012'"),
        ("values.yaml", "maxBytes: 107374182400"),
        ("values.yaml", "# account: 123456789012"),
        ("values.yaml", "note: the account 111111111111 is ours"),
        ("data.yaml", "account: 123456789012"),
    ] {
        expect(&check(&[(file, text)]), "", text);
    }
}

#[test]
fn an_arn_shows_that_its_account_was_taken_for_a_number() {
    for account in ["1402433619", "9.8765432109e+10", "1.234567e+11"] {
        let text = format!("role: arn:aws:iam::{account}:role/shop");
        expect(&check(&[("x.yaml", &text)]), "error id-malformed", account);
    }
}
