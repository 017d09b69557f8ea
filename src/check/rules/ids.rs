//! The rules for ids wherever they stand: Helm values, patches, tfvars.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::pass::Pass;
use crate::base::arn::Arn;
use crate::base::diagnostic::Diagnostic;
use crate::check::comments;
use crate::check::document::Document;
use crate::check::finding::Finding;
use crate::check::live::Seen;
use crate::config::{Config, Rule};
use crate::lookup::{self, Kind, Shape, Token};

/// What can only be meant as an id: an ARN of a kind that is looked up, or an EC2 id of nearly the right length.
static ATTEMPT: LazyLock<Regex> = LazyLock::new(|| {
    let arn = r#"arn:aws[a-z-]*:(?:elasticloadbalancing|acm):[^\s"',\\]*?:(?:targetgroup|loadbalancer/(?:app|net)|certificate)/[^\s"',;\\\])}]*"#;
    let ec2 = r"(?:vpc|subnet|sg)-[0-9a-f]{15,19}";
    Regex::new(&format!(r#"(?:^|[\s"',=\[:])({arn}|{ec2}(?-u:\b))"#)).expect("the pattern is valid")
});

pub(super) fn check(pass: &mut Pass) {
    let tree = pass.cluster.documents;
    let config = pass.config;
    for file in tree.owned() {
        let mut scan = Scan {
            assumes_role: file.text.contains("iamRoleArnToAssume"),
            pass,
            config,
            looked_up: &tree.looked_up,
            file,
        };
        let mut in_block_comment = false;
        for (number, line) in (1..).zip(file.text.lines()) {
            let code = comments::code(line);
            if !in_block_comment {
                scan.line(number, code);
            }
            let opens =
                line[code.len()..].starts_with("/*") && !file.path.extension().starts_with('y');
            in_block_comment = (in_block_comment || opens) && !line.contains("*/");
        }
    }
}

struct Scan<'a, 'p> {
    pass: &'p mut Pass<'a>,
    config: &'p Config,
    looked_up: &'a HashSet<String>,
    file: &'a Document,
    /// Then a target group may well be another account's.
    assumes_role: bool,
}

impl<'a> Scan<'a, '_> {
    fn line(&mut self, number: usize, code: &'a str) {
        let mut found = Vec::new();
        for token in lookup::tokens(code).filter(|token| !self.is_judged(token.text)) {
            // A wildcard after it makes it a pattern in a policy.
            if !code[token.range.end..].starts_with(['*', '$', '{']) {
                let finding = self.foreign(&token).or_else(|| self.dead(&token));
                found.extend(finding.map(|finding| (token.range.start, finding)));
            }
        }
        for token in lookup::tokens(code).filter(|token| !self.is_judged(token.text)) {
            let before = &code[..token.range.start];
            let after = &code[token.range.end..];
            if ["\"", "'"].iter().any(|quote| {
                before.ends_with(quote)
                    && after
                        .strip_prefix(' ')
                        .is_some_and(|rest| rest.trim() == *quote)
            }) {
                found.push((
                    token.range.start,
                    self.error(
                        Rule::IdMalformed,
                        format!("`{}` has a space inside its quotes", token.text),
                        "remove the space".into(),
                    ),
                ));
            }
        }
        for attempt in ATTEMPT.captures_iter(code).filter_map(|found| found.get(1)) {
            let text = attempt.as_str();
            let pattern = text.contains(['*', '?', '$', '{', '<', '%']) || text.ends_with('/');
            let in_a_name = code[attempt.end()..].starts_with(['-', '.']);
            let starts_well = lookup::tokens(text)
                .next()
                .is_some_and(|token| token.range.start == 0);
            if !pattern && !in_a_name && !starts_well && !self.is_judged(text) {
                let message = format!("`{text}` is not a well-formed id");
                let fix = "copy it again, or let a lookup fill it in";
                found.push((
                    attempt.start(),
                    self.error(Rule::IdMalformed, message, fix.into()),
                ));
            }
        }
        for (offset, mut finding) in found {
            finding.diagnostic.line = Some(number);
            // Counting characters again for each id of a minified file would be quadratic.
            finding.diagnostic.column = (offset < 1000).then(|| code[..offset].chars().count() + 1);
            self.pass.add(finding);
        }
    }

    fn is_judged(&self, id: &'a str) -> bool {
        self.pass.claimed.contains(&(&self.file.path, id))
    }

    fn error(&self, rule: Rule, message: String, fix: String) -> Finding {
        Finding::error(rule, Diagnostic::new(&self.file.path, message).fix(fix))
    }

    /// An account or region that no environment has may be a partner's, and is left alone.
    fn foreign(&self, token: &Token) -> Option<Finding> {
        let arn = Arn::parse(token.text)?;
        let own = self.pass.environment;
        let kind = token.shape.kind;
        let other_account = arn.account != own.account.as_str();
        // CloudFront takes its certificates from us-east-1 alone.
        let other_region = arn.region != own.region.as_str()
            && !(kind == Kind::Certificate && arn.region == "us-east-1");
        if !other_account && !other_region
            || other_account && self.assumes_role
            || self.looked_up.contains(token.text)
        {
            return None;
        }
        let (what, value) = if other_account {
            ("account", arn.account)
        } else {
            ("region", arn.region)
        };
        let other = self
            .config
            .environments()
            .find(|other| match other_account {
                true => other.account.as_str() == value,
                false => other.region.as_str() == value,
            })?;
        let message = format!(
            "`{}` is in {value}, the {what} of `{}`, but this file belongs to `{}`",
            token.text, other.name, own.name
        );
        let fix = format!(
            "use this environment's {}; a `{}` lookup finds it",
            kind.noun(),
            kind.spec().function
        );
        Some(self.error(Rule::IdWrongEnvironment, message, fix))
    }

    fn dead(&self, token: &Token) -> Option<Finding> {
        let live = self.pass.live;
        let Shape { kind, field } = token.shape;
        let is_arn = field == "arn";
        // A host name or an endpoint service is often meant to be another account's.
        let ec2 =
            matches!(kind, Kind::Vpc | Kind::Subnet | Kind::SecurityGroup) && !self.assumes_role;
        if !(is_arn || ec2) || !matches!(live.by_id(token.text), Seen::Missing) {
            return None;
        }
        let message = format!(
            "there is no {} `{}` in {}",
            kind.noun(),
            token.text,
            live.place()
        );
        // Only an ARN says whose it is: a bare id may be a peer's.
        Some(
            self.error(Rule::IdDead, message, live.successor(kind, token.text))
                .warning_if(!is_arn),
        )
    }
}
