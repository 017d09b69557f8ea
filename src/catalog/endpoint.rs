//! The host names of AWS's APIs. Each service says which of these forms it uses.

use crate::base::arn::Region;

/// Where a call should go, and over which kind of endpoint.
#[derive(Clone, Copy, Debug)]
pub struct Destination<'a> {
    pub region: &'a Region,
    pub fips: bool,
    pub dual_stack: bool,
}

/// A host, and the region that calls to it are signed for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub host: String,
    pub signing_region: String,
}

impl Destination<'_> {
    pub(super) fn is_in(self, partitions: &[&str]) -> bool {
        partitions.contains(&self.region.partition())
    }

    /// The usual form: `PREFIX[-fips].REGION.DOMAIN`.
    pub(super) fn regional(self, prefix: &str) -> Endpoint {
        let label = self.label(prefix);
        self.at(format!("{label}.{}.{}", self.region, self.domain()))
    }

    /// The usual form, for a service whose plain host in GovCloud is its FIPS host too.
    pub(super) fn regional_with_plain_govcloud(self, prefix: &str) -> Endpoint {
        let plain = self.is_in(&["aws-us-gov"]) && !self.dual_stack;
        let fips = self.fips && !plain;
        Self { fips, ..self }.regional(prefix)
    }

    /// A host that is signed for the destination's own region.
    pub(super) fn at(self, host: String) -> Endpoint {
        Endpoint {
            host,
            signing_region: self.region.to_string(),
        }
    }

    /// A global service's host, which is signed for the partition's main region.
    pub(super) fn global(self, host: String) -> Endpoint {
        Endpoint {
            host,
            signing_region: self.region.main_region().to_string(),
        }
    }

    /// The first label of a host: the prefix, with `-fips` where that is wanted.
    pub(super) fn label(self, prefix: &str) -> String {
        let fips = if self.fips { "-fips" } else { "" };
        format!("{prefix}{fips}")
    }

    pub(super) fn domain(self) -> &'static str {
        if self.dual_stack {
            self.region.dual_stack_suffix()
        } else {
            self.region.dns_suffix()
        }
    }
}
