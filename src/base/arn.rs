//! Accounts, regions and ARNs.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::checked::checked_text;

checked_text!(
    /// An AWS account id: twelve digits.
    AccountId,
    check_account
);
checked_text!(
    /// An AWS region, such as `eu-central-1`.
    Region,
    check_region
);
checked_text!(
    /// The ARN of an IAM role.
    RoleArn,
    check_role
);

fn check_account(text: &str) -> Result<(), String> {
    if text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(());
    }
    Err(format!(
        "`{text}` is not an AWS account id: write all 12 digits, without hyphens"
    ))
}

/// Strict, because a region becomes part of a host name.
fn check_region(text: &str) -> Result<(), String> {
    let parts: Vec<&str> = text.split('-').collect();
    let word = |part: &&str| {
        (2..=12).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    let number = |part: &str| {
        (1..=2).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit())
    };
    match parts.split_last() {
        Some((last, words))
            if (2..=3).contains(&words.len()) && words.iter().all(word) && number(last) =>
        {
            Ok(())
        }
        _ => Err(format!(
            "`{text}` is not an AWS region such as `eu-central-1`"
        )),
    }
}

fn check_role(text: &str) -> Result<(), String> {
    static ROLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"^arn:aws[a-z-]*:iam::[0-9]{12}:role/([A-Za-z0-9_+=,.@-]+/)*[A-Za-z0-9_+=,.@-]+$",
        )
        .unwrap()
    });
    // Dot segments would let a name slip through a grant's glob for another path.
    if ROLE.is_match(text) && !text.split('/').any(|part| matches!(part, "." | "..")) {
        return Ok(());
    }
    Err(format!(
        "`{text}` is not a role ARN such as `arn:aws:iam::111111111111:role/arnsync`"
    ))
}

/// Region prefix, partition and DNS suffix.
const PARTITIONS: [(&str, &str, &str); 8] = [
    ("cn-", "aws-cn", "amazonaws.com.cn"),
    ("us-gov-", "aws-us-gov", "amazonaws.com"),
    ("eusc-", "aws-eusc", "amazonaws.eu"),
    ("us-iso-", "aws-iso", "c2s.ic.gov"),
    ("us-isob-", "aws-iso-b", "sc2s.sgov.gov"),
    ("eu-isoe-", "aws-iso-e", "cloud.adc-e.uk"),
    ("us-isof-", "aws-iso-f", "csp.hci.ic.gov"),
    ("", "aws", "amazonaws.com"),
];

impl Region {
    fn row(&self) -> (&'static str, &'static str, &'static str) {
        let [others @ .., standard] = PARTITIONS;
        others
            .into_iter()
            .find(|(prefix, ..)| self.0.starts_with(prefix))
            .unwrap_or(standard)
    }

    pub fn partition(&self) -> &'static str {
        self.row().1
    }

    pub fn dns_suffix(&self) -> &'static str {
        self.row().2
    }
}

impl RoleArn {
    pub fn parts(&self) -> Arn<'_> {
        Arn::parse(&self.0).unwrap_or_default()
    }

    /// The name without its path, as STS reports it.
    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Arn<'a> {
    pub partition: &'a str,
    pub service: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut parts = text.strip_prefix("arn:")?.splitn(5, ':');
        Some(Self {
            partition: parts.next()?,
            service: parts.next()?,
            region: parts.next()?,
            account: parts.next()?,
            resource: parts.next()?,
        })
    }

    /// The name that stands before the random part: of a target group, load balancer or web ACL.
    pub fn name(&self) -> Option<&'a str> {
        let (rest, _random) = self.resource.rsplit_once('/')?;
        rest.rsplit_once('/').map(|(_, name)| name)
    }
}
