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

/// A separate AWS, such as China's or GovCloud, with its own accounts and domains.
struct Partition {
    name: &'static str,
    /// How the names of its regions start.
    region_prefix: &'static str,
    dns_suffix: &'static str,
    dual_stack_suffix: &'static str,
    /// A region that every account has, and where global services run.
    main_region: &'static str,
}

const STANDARD_PARTITION: Partition = Partition {
    name: "aws",
    region_prefix: "",
    dns_suffix: "amazonaws.com",
    dual_stack_suffix: "api.aws",
    main_region: "us-east-1",
};

const OTHER_PARTITIONS: &[Partition] = &[
    Partition {
        name: "aws-cn",
        region_prefix: "cn-",
        dns_suffix: "amazonaws.com.cn",
        dual_stack_suffix: "api.amazonwebservices.com.cn",
        main_region: "cn-northwest-1",
    },
    Partition {
        name: "aws-us-gov",
        region_prefix: "us-gov-",
        dns_suffix: "amazonaws.com",
        dual_stack_suffix: "api.aws",
        main_region: "us-gov-west-1",
    },
    Partition {
        name: "aws-eusc",
        region_prefix: "eusc-",
        dns_suffix: "amazonaws.eu",
        dual_stack_suffix: "api.amazonwebservices.eu",
        main_region: "eusc-de-east-1",
    },
    Partition {
        name: "aws-iso",
        region_prefix: "us-iso-",
        dns_suffix: "c2s.ic.gov",
        dual_stack_suffix: "api.aws.ic.gov",
        main_region: "us-iso-east-1",
    },
    Partition {
        name: "aws-iso-b",
        region_prefix: "us-isob-",
        dns_suffix: "sc2s.sgov.gov",
        dual_stack_suffix: "api.aws.scloud",
        main_region: "us-isob-east-1",
    },
    Partition {
        name: "aws-iso-e",
        region_prefix: "eu-isoe-",
        dns_suffix: "cloud.adc-e.uk",
        dual_stack_suffix: "api.cloud-aws.adc-e.uk",
        main_region: "eu-isoe-west-1",
    },
    Partition {
        name: "aws-iso-f",
        region_prefix: "us-isof-",
        dns_suffix: "csp.hci.ic.gov",
        dual_stack_suffix: "api.aws.hci.ic.gov",
        main_region: "us-isof-south-1",
    },
];

/// How ElastiCache's host names shorten the middle of a region's name.
const SHORT_DIRECTIONS: [(&str, &str); 11] = [
    ("c", "central"),
    ("e", "east"),
    ("w", "west"),
    ("n", "north"),
    ("s", "south"),
    ("ne", "northeast"),
    ("nw", "northwest"),
    ("se", "southeast"),
    ("sw", "southwest"),
    ("ge", "gov-east"),
    ("gw", "gov-west"),
];

impl Region {
    /// The region that a label of a host name stands for: `eu-west-1`, or ElastiCache's `euw1`.
    pub fn from_host_label(label: &str) -> Option<Self> {
        if let Ok(region) = label.parse() {
            return Some(region);
        }
        let (area, rest) = label.split_at_checked(2)?;
        let (short, number) = rest.split_at(rest.find(|c: char| c.is_ascii_digit())?);
        // Seoul's label is `apn2`. No region is called `ap-north`.
        let short = if area == "ap" && short == "n" {
            "ne"
        } else {
            short
        };
        let (_, direction) = SHORT_DIRECTIONS.iter().find(|(known, _)| *known == short)?;
        format!("{area}-{direction}-{number}").parse().ok()
    }

    /// The main region of the partition that most accounts are in.
    pub fn standard() -> Self {
        Self(STANDARD_PARTITION.main_region.into())
    }

    fn in_partition(&self) -> &'static Partition {
        OTHER_PARTITIONS
            .iter()
            .find(|partition| self.0.starts_with(partition.region_prefix))
            .unwrap_or(&STANDARD_PARTITION)
    }

    pub fn partition(&self) -> &'static str {
        self.in_partition().name
    }

    pub fn dns_suffix(&self) -> &'static str {
        self.in_partition().dns_suffix
    }

    /// The domain of the endpoints that also answer over IPv6.
    pub fn dual_stack_suffix(&self) -> &'static str {
        self.in_partition().dual_stack_suffix
    }

    /// The region of the same partition that every account has, and where global services run.
    pub fn main_region(&self) -> Self {
        Self(self.in_partition().main_region.into())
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
