//! An account and a region, and the names that follow from them.

/// How a region's name starts, its partition, and that partition's domain.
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

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub account: String,
    pub region: String,
}

impl Place {
    fn row(&self) -> (&'static str, &'static str, &'static str) {
        let mut rows = PARTITIONS.into_iter();
        rows.find(|(prefix, ..)| self.region.starts_with(prefix))
            .expect("the last row fits any region")
    }

    pub fn partition(&self) -> &'static str {
        self.row().1
    }

    pub fn domain(&self) -> &'static str {
        self.row().2
    }

    /// Where the account keeps its global resources.
    pub fn global(&self) -> Self {
        Self {
            account: self.account.clone(),
            region: format!("{}global", self.row().0),
        }
    }

    /// The region as ElastiCache's host names have it: `euc1`, `apne1`.
    pub fn short_region(&self) -> String {
        let letters = [
            ("north", "n"),
            ("south", "s"),
            ("east", "e"),
            ("west", "w"),
            ("central", "c"),
            ("gov", "g"),
            ("-", ""),
        ];
        letters
            .iter()
            .fold(self.region.clone(), |name, (word, letter)| {
                name.replace(word, letter)
            })
    }

    pub fn arn(&self, service: &str, resource: &str) -> String {
        let Self { account, region } = self;
        format!(
            "arn:{}:{service}:{region}:{account}:{resource}",
            self.partition()
        )
    }
}
