//! The table of what can be looked up.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Pick {
    Attached,
    Latest,
}

impl Pick {
    pub fn word(self) -> &'static str {
        match self {
            Self::Attached => "attached",
            Self::Latest => "latest",
        }
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    TargetGroup,
    Vpc,
    LoadBalancer,
    EndpointService,
    Subnet,
    SecurityGroup,
    Certificate,
    WebAcl,
    Parameter,
}

#[derive(Debug)]
pub struct Spec {
    pub kind: Kind,
    pub function: &'static str,
    pub plural: Option<&'static str>,
    pub noun: &'static str,
    /// The first is what a lookup gives without `field=`: the resource's id.
    pub fields: &'static [Field],
    /// The selectors that it takes beside `name`, `region`, `field`, `count` and `pick`.
    pub selectors: &'static [&'static str],
    pub pick: Option<Pick>,
    /// The IAM action that lists it.
    pub list_action: Option<&'static str>,
    /// The IAM action that reads its tags, unless they come with the list.
    pub tags_action: Option<&'static str>,
    /// The IAM action that reads one that the list does not show.
    pub item_action: Option<&'static str>,
}

#[derive(Debug)]
pub struct Field {
    pub name: &'static str,
    pub(super) form: Form,
}

/// How a field's value can be recognised in a file.
#[derive(Debug)]
pub(super) enum Form {
    Pattern(&'static str),
    IdOf(Kind),
    Shapeless,
}

const fn shaped(name: &'static str, pattern: &'static str) -> Field {
    Field {
        name,
        form: Form::Pattern(pattern),
    }
}

const fn plain(name: &'static str) -> Field {
    Field {
        name,
        form: Form::Shapeless,
    }
}

macro_rules! arn {
    ($service:literal, $resource:literal) => {
        concat!(
            "arn:aws[a-z-]*:",
            $service,
            ":[a-z0-9-]+:[0-9]{12}:",
            $resource
        )
    };
}

macro_rules! ec2_id {
    ($prefix:literal) => {
        concat!($prefix, "-(?:[0-9a-f]{32}|[0-9a-f]{17}|[0-9a-f]{8})")
    };
}

const VPC_ID: Field = Field {
    name: "vpcId",
    form: Form::IdOf(Kind::Vpc),
};

/// In the order of [`Kind`].
static TABLE: [Spec; 9] = [
    Spec {
        kind: Kind::TargetGroup,
        function: "targetGroup",
        plural: None,
        noun: "target group",
        fields: &[
            shaped(
                "arn",
                arn!(
                    "elasticloadbalancing",
                    "targetgroup/[A-Za-z0-9-]+/[A-Za-z0-9]+"
                ),
            ),
            plain("name"),
            plain("port"),
            plain("protocol"),
            plain("targetType"),
            plain("ipAddressType"),
            VPC_ID,
            shaped("hash", "h[0-9a-f]{7}"),
        ],
        selectors: &["tag", "vpc", "loadBalancer"],
        pick: Some(Pick::Attached),
        list_action: Some("elasticloadbalancing:DescribeTargetGroups"),
        tags_action: Some("elasticloadbalancing:DescribeTags"),
        item_action: None,
    },
    Spec {
        kind: Kind::Vpc,
        function: "vpc",
        plural: None,
        noun: "VPC",
        fields: &[shaped("id", ec2_id!("vpc")), plain("cidr")],
        selectors: &["tag"],
        pick: None,
        list_action: Some("ec2:DescribeVpcs"),
        tags_action: None,
        item_action: None,
    },
    Spec {
        kind: Kind::LoadBalancer,
        function: "loadBalancer",
        plural: None,
        noun: "load balancer",
        fields: &[
            shaped(
                "arn",
                arn!(
                    "elasticloadbalancing",
                    "loadbalancer/(?:app|net|gwy)/[A-Za-z0-9-]+/[A-Za-z0-9]+"
                ),
            ),
            plain("name"),
            shaped(
                "dnsName",
                r"[A-Za-z0-9][A-Za-z0-9-]*\.(?:elb\.[a-z0-9-]+|[a-z0-9-]+\.elb)\.amazonaws\.(?:com\.cn|com|eu)",
            ),
            plain("zoneId"),
            plain("scheme"),
            plain("type"),
            VPC_ID,
        ],
        selectors: &["tag", "vpc"],
        pick: None,
        list_action: Some("elasticloadbalancing:DescribeLoadBalancers"),
        tags_action: Some("elasticloadbalancing:DescribeTags"),
        item_action: None,
    },
    Spec {
        kind: Kind::EndpointService,
        function: "endpointService",
        plural: None,
        noun: "endpoint service",
        fields: &[
            shaped(
                "serviceName",
                ec2_id!(r"(?:cn\.com|com|eu)\.amazonaws\.vpce\.[a-z0-9-]+\.vpce-svc"),
            ),
            shaped("id", ec2_id!("vpce-svc")),
        ],
        selectors: &["tag", "loadBalancer"],
        pick: None,
        list_action: Some("ec2:DescribeVpcEndpointServiceConfigurations"),
        tags_action: None,
        item_action: None,
    },
    Spec {
        kind: Kind::Subnet,
        function: "subnet",
        plural: Some("subnets"),
        noun: "subnet",
        fields: &[
            shaped("id", ec2_id!("subnet")),
            plain("zone"),
            plain("cidr"),
        ],
        selectors: &["tag", "vpc"],
        pick: None,
        list_action: Some("ec2:DescribeSubnets"),
        tags_action: None,
        item_action: None,
    },
    Spec {
        kind: Kind::SecurityGroup,
        function: "securityGroup",
        plural: Some("securityGroups"),
        noun: "security group",
        fields: &[shaped("id", ec2_id!("sg")), plain("name")],
        selectors: &["tag", "vpc"],
        pick: None,
        list_action: Some("ec2:DescribeSecurityGroups"),
        tags_action: None,
        item_action: None,
    },
    Spec {
        kind: Kind::Certificate,
        function: "certificate",
        plural: None,
        noun: "certificate",
        fields: &[
            shaped("arn", arn!("acm", "certificate/[0-9a-f]+(?:-[0-9a-f]+)*")),
            plain("expires"),
        ],
        selectors: &["tag"],
        pick: Some(Pick::Latest),
        list_action: Some("acm:ListCertificates"),
        tags_action: Some("acm:ListTagsForCertificate"),
        item_action: Some("acm:DescribeCertificate"),
    },
    Spec {
        kind: Kind::WebAcl,
        function: "webAcl",
        plural: None,
        noun: "web ACL",
        fields: &[
            shaped(
                "arn",
                arn!(
                    "wafv2",
                    "regional/webacl/[A-Za-z0-9_-]+/[0-9a-f]+(?:-[0-9a-f]+)*"
                ),
            ),
            plain("id"),
        ],
        selectors: &["tag"],
        pick: None,
        list_action: Some("wafv2:ListWebACLs"),
        tags_action: Some("wafv2:ListTagsForResource"),
        item_action: None,
    },
    Spec {
        kind: Kind::Parameter,
        function: "parameter",
        plural: None,
        noun: "parameter",
        fields: &[plain("value")],
        selectors: &[],
        pick: None,
        list_action: None,
        tags_action: None,
        item_action: Some("ssm:GetParameters"),
    },
];

impl Kind {
    pub fn all() -> impl Iterator<Item = Kind> {
        TABLE.iter().map(|spec| spec.kind)
    }

    pub fn spec(self) -> &'static Spec {
        &TABLE[self as usize]
    }

    pub fn noun(self) -> &'static str {
        self.spec().noun
    }

    /// The field of that name, or the id for `None`.
    pub fn field(self, name: Option<&str>) -> Option<&'static Field> {
        self.spec()
            .fields
            .iter()
            .find(|field| name.is_none_or(|name| field.name == name))
    }
}

/// A number, so that a template's arithmetic on a missing port goes on too.
pub const PLACEHOLDER: &str = "0";

/// A lookup function: a kind, asked for once or as a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Function {
    pub kind: Kind,
    pub plural: bool,
}

impl Function {
    pub fn all() -> impl Iterator<Item = Function> {
        let both =
            Kind::all().flat_map(|kind| [false, true].map(|plural| Function { kind, plural }));
        both.filter(|function| !function.plural || function.kind.spec().plural.is_some())
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|function| function.name() == name)
    }

    pub fn name(self) -> &'static str {
        let spec = self.kind.spec();
        spec.plural.filter(|_| self.plural).unwrap_or(spec.function)
    }

    /// Stands in for a missing answer so that a template can go on to its other lookups.
    /// Text that holds it is never written.
    pub fn placeholder(self) -> Vec<String> {
        vec![PLACEHOLDER.to_owned(); if self.plural { 6 } else { 1 }]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_terraform_role_allows_every_read() {
        let module = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/terraform/role/main.tf");
        let module = std::fs::read_to_string(module).unwrap();
        let actions = TABLE
            .iter()
            .flat_map(|spec| [spec.list_action, spec.tags_action, spec.item_action]);
        for action in actions.flatten() {
            assert!(module.contains(&format!("\"{action}\"")), "{action}");
        }
    }

    #[test]
    fn rows_stand_in_the_order_of_the_enum() {
        assert!(
            TABLE
                .iter()
                .enumerate()
                .all(|(row, spec)| spec.kind as usize == row)
        );
    }
}
