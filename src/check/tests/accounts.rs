//! The accounts and regions in ids: bare numbers, typos, and those of other environments.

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

#[test]
fn a_mistyped_account_or_region_is_malformed() {
    const ECR: &str = "dkr.ecr.eu-central-1.amazonaws.com";
    const SQS: &str = "https://sqs.eu-central-1.amazonaws.com";
    for account in [
        "3141592653",
        "31415926535",
        "3141592653589",
        "3.14159265358e+11",
    ] {
        for id in [
            format!("{account}.{ECR}"),
            format!("{account}.{ECR}/shop:1.2"),
            format!("{account}.{ECR}/${{NAME}}"),
            format!("{SQS}/{account}/orders"),
        ] {
            let expected =
                format!("error id-malformed a/x.yaml:2:5 | 12 digits, unlike `{account}`");
            expect(
                &check(&[("x.yaml", &format!("a: ä\nä: '{id}'"))]),
                &expected,
                &id,
            );
        }
    }
    for region in ["us-east1", "useast-1", "us-east", "us-east-1a"] {
        for id in [
            format!("arn:aws:sqs:{region}:111111111111:orders"),
            format!("arn:aws:lambda:{region}:333333333333:function:shop"),
            format!("333333333333.dkr.ecr.{region}.amazonaws.com/shop"),
            format!("https://sqs.{region}.amazonaws.com/333333333333/orders"),
        ] {
            let expected = format!("error id-malformed | `{region}` is no region");
            expect(&check(&[("x.yaml", &format!("a: {id}"))]), &expected, &id);
        }
    }
    for text in [
        format!("a: 333333333333.{ECR}/shop"),
        format!("a: {SQS}/333333333333/orders"),
        format!("a: b # was 31415926535.{ECR}/shop"),
        format!("a: 1234567890.{ECR}/shop"),
        format!("a: ${{ZERO}}31415926535.{ECR}/shop"),
        "a: arn:aws:lambda:region:333333333333:function:shop".to_owned(),
        "a: arn:aws-us-gov:sqs:us-gov-west-1:333333333333:orders".to_owned(),
        "a: us-east1-docker.pkg.dev/shop".to_owned(),
    ] {
        expect(&check(&[("x.yaml", &text)]), "", &text);
    }
}
