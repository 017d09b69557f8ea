//! The kinds of resource that have a lookup.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// A kind of AWS resource. Its name in camel case is its lookup function, and is stored in
/// inventories and in the database.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    VariantArray,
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
    IamRole,
    S3Bucket,
    EcrRepository,
    Ami,
    EbsVolume,
    DbInstance,
    DbCluster,
    ElastiCache,
    OpenSearchDomain,
    SecretArn,
    KmsKey,
    FileSystem,
    AccessPoint,
    HostedZone,
    EksCluster,
    SqsQueue,
    SnsTopic,
    ElasticIp,
    PrefixList,
    VpcEndpoint,
    Listener,
    Distribution,
    PrometheusWorkspace,
    UserPool,
}

impl Kind {
    pub fn all() -> impl Iterator<Item = Kind> {
        Self::VARIANTS.iter().copied()
    }
}
