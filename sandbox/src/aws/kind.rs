//! The kinds of resource, and what their ids and fields look like.

use std::collections::BTreeMap;

use super::place::Place;
use crate::support::{random_hex, sha256_hex, uuid};

/// Stands in AWS's replies wherever the real ones can hold a secret. It must get no further.
pub const PLANTED_SECRET: &str = "planted-secret-7f3a";

/// Declares the enum, and the means to find a variant by its name.
macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind { $($(#[$doc])* $kind,)* }

        impl Kind {
            /// The kind that this lookup function gives.
            pub fn of_function(name: &str) -> Option<Self> {
                let kinds = [$((stringify!($kind), Self::$kind),)*];
                let found = kinds.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
                found.map(|(_, kind)| kind)
            }
        }
    };
}

kinds! {
    TargetGroup, LoadBalancer, Vpc, Subnet, SecurityGroup, EndpointService,
    Certificate, WebAcl, Parameter, IamRole, S3Bucket, EcrRepository, Ami, EbsVolume,
    DbInstance, DbCluster, ElastiCache, OpenSearchDomain, SecretArn, KmsKey, FileSystem,
    AccessPoint, HostedZone, EksCluster, SqsQueue, SnsTopic, ElasticIp, PrefixList, VpcEndpoint,
    Listener, Distribution, PrometheusWorkspace, UserPool,
    /// The `elastiCache` lookup finds these too.
    ServerlessCache,
    /// It has no lookup, but its host name looks like a load balancer's.
    ClassicLoadBalancer,
}

/// A new id, and the fields that are made up along with it.
pub(super) type Identity = (String, BTreeMap<&'static str, String>);

impl Kind {
    /// Whether one list covers all regions.
    pub(super) fn is_global(self) -> bool {
        matches!(
            self,
            Self::IamRole | Self::S3Bucket | Self::HostedZone | Self::Distribution
        )
    }

    /// Whether its only name is its Name tag.
    pub(super) fn is_named_by_tag(self) -> bool {
        use Kind::*;
        matches!(
            self,
            Vpc | Subnet
                | EndpointService
                | EbsVolume
                | FileSystem
                | AccessPoint
                | ElasticIp
                | VpcEndpoint
        )
    }

    /// Whether AWS refuses a second one of the same name.
    pub(super) fn has_unique_names(self) -> bool {
        use Kind::*;
        let may_repeat = matches!(
            self,
            SecurityGroup
                | Certificate
                | Ami
                | HostedZone
                | PrefixList
                | Listener
                | PrometheusWorkspace
                | UserPool
        );
        !may_repeat && !self.is_named_by_tag()
    }

    pub(super) fn is_in_a_vpc(self) -> bool {
        use Kind::*;
        matches!(
            self,
            TargetGroup | LoadBalancer | Subnet | SecurityGroup | VpcEndpoint
        )
    }

    /// The state of one that is ready, in its service's spelling.
    pub(super) fn ready_state(self) -> &'static str {
        match self {
            Self::LoadBalancer => "active",
            Self::EndpointService => "Available",
            Self::Certificate => "ISSUED",
            Self::EbsVolume => "in-use",
            Self::OpenSearchDomain => "Active",
            Self::KmsKey => "Enabled",
            Self::EksCluster | Self::PrometheusWorkspace => "ACTIVE",
            Self::PrefixList => "create-complete",
            Self::Distribution => "Deployed",
            _ => "available",
        }
    }

    /// Makes up the ids of a new resource. `parent` is a load balancer's type, or a listener's
    /// load balancer.
    pub(super) fn identity(self, place: &Place, name: &str, parent: &str) -> Identity {
        let Place { account, region } = place;
        let partition = place.partition();
        let domain = place.domain();
        let arn = |service: &str, resource: String| place.arn(service, &resource);
        let ec2 = |prefix: &str| format!("{prefix}-0{}", random_hex(16));
        let upper = |digits| random_hex(digits).to_uppercase();
        // Host names hold a hash of the account and region, so they survive a recreation.
        let hash = &sha256_hex(format!("{account}{region}").as_bytes())[..12];
        let managed_secret = || {
            arn(
                "secretsmanager",
                format!("secret:rds!db-{}-A{}", uuid(), random_hex(5)),
            )
        };

        let mut fields = BTreeMap::new();
        let mut set = |field, value: String| drop(fields.insert(field, value));
        let id = match self {
            Self::TargetGroup => arn(
                "elasticloadbalancing",
                format!("targetgroup/{name}/{}", random_hex(16)),
            ),
            Self::LoadBalancer => {
                let suffix = random_hex(16);
                set(
                    "dnsName",
                    format!("{name}-{suffix}.elb.{region}.amazonaws.com"),
                );
                set("zoneId", "Z2SANDBOXZONE".into());
                arn(
                    "elasticloadbalancing",
                    format!("loadbalancer/{}/{name}/{suffix}", &parent[..3]),
                )
            }
            Self::ClassicLoadBalancer => format!(
                "{name}-{}.{region}.elb.{domain}",
                fastrand::u32(1_000_000..)
            ),
            Self::Listener => format!(
                "{}/{}",
                parent.replace(":loadbalancer/", ":listener/"),
                random_hex(16)
            ),
            Self::Vpc => ec2("vpc"),
            Self::Subnet => ec2("subnet"),
            Self::SecurityGroup => ec2("sg"),
            Self::EndpointService => {
                let id = ec2("vpce-svc");
                let country = if partition == "aws-cn" { "cn." } else { "" };
                set(
                    "serviceName",
                    format!("{country}com.amazonaws.vpce.{region}.{id}"),
                );
                id
            }
            Self::Ami => ec2("ami"),
            Self::EbsVolume => ec2("vol"),
            Self::ElasticIp => {
                set("address", format!("203.0.113.{}", fastrand::u8(..)));
                ec2("eipalloc")
            }
            Self::PrefixList => ec2("pl"),
            Self::VpcEndpoint => {
                let id = ec2("vpce");
                set(
                    "dnsName",
                    format!(
                        "{id}-{}.{}.{region}.vpce.{domain}",
                        random_hex(8),
                        ec2("vpce-svc")
                    ),
                );
                id
            }
            Self::Certificate => arn("acm", format!("certificate/{}", uuid())),
            Self::WebAcl => {
                let id = uuid();
                set("id", id.clone());
                arn("wafv2", format!("regional/webacl/{name}/{id}"))
            }
            Self::Parameter => arn("ssm", format!("parameter/{}", name.trim_start_matches('/'))),
            // The name may start with a path. Identity Center's roles get a random end.
            Self::IamRole => {
                let is_sso = name.starts_with("aws-reserved/");
                let end = if is_sso {
                    format!("_{}", random_hex(16))
                } else {
                    String::new()
                };
                let bare = format!("{}{end}", name.rsplit('/').next().unwrap_or_default());
                set(
                    "arnWithoutPath",
                    format!("arn:{partition}:iam::{account}:role/{bare}"),
                );
                set("name", bare);
                format!("arn:{partition}:iam::{account}:role/{name}{end}")
            }
            Self::S3Bucket => {
                set("arn", format!("arn:{partition}:s3:::{name}"));
                name.to_owned()
            }
            Self::EcrRepository => {
                set("arn", arn("ecr", format!("repository/{name}")));
                format!("{account}.dkr.ecr.{region}.{domain}/{name}")
            }
            Self::DbInstance => {
                set("arn", arn("rds", format!("db:{name}")));
                set("secretArn", managed_secret());
                format!("{name}.{hash}.{region}.rds.{domain}")
            }
            Self::DbCluster => {
                set("arn", arn("rds", format!("cluster:{name}")));
                set("secretArn", managed_secret());
                set(
                    "readerHost",
                    format!("{name}.cluster-ro-{hash}.{region}.rds.{domain}"),
                );
                format!("{name}.cluster-{hash}.{region}.rds.{domain}")
            }
            Self::ElastiCache => {
                let end = format!(
                    "{name}.{}.{}.cache.{domain}",
                    &hash[..6],
                    place.short_region()
                );
                set(
                    "arn",
                    arn("elasticache", format!("replicationgroup:{name}")),
                );
                set("readerHost", format!("replica.{end}"));
                format!("master.{end}")
            }
            Self::ServerlessCache => {
                set("arn", arn("elasticache", format!("serverlesscache:{name}")));
                format!(
                    "{name}-{}.serverless.{}.cache.{domain}",
                    &hash[..6],
                    place.short_region()
                )
            }
            Self::OpenSearchDomain => {
                set("arn", arn("es", format!("domain/{name}")));
                format!("vpc-{name}-{}.{region}.es.{domain}", random_hex(26))
            }
            Self::SecretArn => arn(
                "secretsmanager",
                format!("secret:{name}-A{}", random_hex(5)),
            ),
            Self::KmsKey => {
                let id = uuid();
                set("id", id.clone());
                arn("kms", format!("key/{id}"))
            }
            Self::FileSystem => ec2("fs"),
            Self::AccessPoint => {
                set("fileSystemId", ec2("fs"));
                ec2("fsap")
            }
            Self::HostedZone => format!("Z0{}{}", fastrand::u32(1_000_000..10_000_000), upper(12)),
            Self::EksCluster => {
                let id = upper(32);
                let provider = format!("oidc.eks.{region}.{domain}/id/{id}");
                set("arn", arn("eks", format!("cluster/{name}")));
                set("oidcIssuer", format!("https://{provider}"));
                set(
                    "oidcProviderArn",
                    format!("arn:{partition}:iam::{account}:oidc-provider/{provider}"),
                );
                set("oidcProvider", provider);
                set(
                    "certificateAuthority",
                    format!("LS0tLS1CRUdJTi{}==", random_hex(40)),
                );
                set("securityGroupId", ec2("sg"));
                format!("https://{id}.gr7.{region}.eks.{domain}")
            }
            Self::SqsQueue => {
                set("arn", arn("sqs", name.to_owned()));
                format!("https://sqs.{region}.{domain}/{account}/{name}")
            }
            Self::SnsTopic => arn("sns", name.to_owned()),
            Self::Distribution => {
                let id = format!("E{}", upper(13));
                set(
                    "arn",
                    format!("arn:{partition}:cloudfront::{account}:distribution/{id}"),
                );
                set("dnsName", format!("d{}.cloudfront.net", random_hex(13)));
                id
            }
            Self::PrometheusWorkspace => {
                let id = format!("ws-{}", uuid());
                set("arn", arn("aps", format!("workspace/{id}")));
                set(
                    "endpoint",
                    format!("https://aps-workspaces.{region}.{domain}/workspaces/{id}/"),
                );
                id
            }
            Self::UserPool => {
                let id = format!("{region}_X{}", random_hex(8));
                set("arn", arn("cognito-idp", format!("userpool/{id}")));
                id
            }
        };
        (id, fields)
    }
}
