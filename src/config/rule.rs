//! The ids of the rules of `arnsync check`, and what `checks` may say about each.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! rules {
    ($($rule:ident $id:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        pub enum Rule {
            $(#[serde(rename = $id)] $rule,)*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$rule),*];
            pub const IDS: &[&str] = &[$($id),*];
        }
    };
}

rules! {
    TgbSchema "tgb-schema"
    ArnMalformed "arn-malformed"
    TgbWrongEnvironment "tgb-wrong-environment"
    TgbTargetGroupMissing "tgb-target-group-missing"
    TgbTargetTypeMismatch "tgb-target-type-mismatch"
    TgbFactMismatch "tgb-fact-mismatch"
    TgbNodeSelectorWithIp "tgb-node-selector-with-ip"
    TgbInstanceUnsupported "tgb-instance-unsupported"
    TgbDuplicateTargetGroup "tgb-duplicate-target-group"
    TgbServicePortMissing "tgb-service-port-missing"
    TgbNetworkingPort "tgb-networking-port"
    TgbImmutableChange "tgb-immutable-change"
    TgbRenameSameArn "tgb-rename-same-arn"
    TgbArgoReplaceOnly "tgb-argo-replace-only"
    TgbArgoForceReplace "tgb-argo-force-replace"
    TgbAutoMode "tgb-auto-mode"
    TgbReservedLabel "tgb-reserved-label"
    SvcTargetTypeInvalid "svc-target-type-invalid"
    SvcOwnerAmbiguous "svc-owner-ambiguous"
    SvcDisruptiveChange "svc-disruptive-change"
    SvcAnnotationInvalid "svc-annotation-invalid"
    SvcSubnetsInvalid "svc-subnets-invalid"
    SvcStaticAddressInvalid "svc-static-address-invalid"
    SvcAddressPairing "svc-address-pairing"
    SvcSecurityGroupMissing "svc-security-group-missing"
    CertificateUnusable "certificate-unusable"
    CertificateExpiring "certificate-expiring"
    SvcHealthCheckMismatch "svc-health-check-mismatch"
    IngressAnnotationInvalid "ingress-annotation-invalid"
    IngressActionInvalid "ingress-action-invalid"
    IngressBackendInvalid "ingress-backend-invalid"
    IngressSubnetsInvalid "ingress-subnets-invalid"
    IngressSecurityGroupMissing "ingress-security-group-missing"
    IngressCertificateMissing "ingress-certificate-missing"
    IngressGroupConflict "ingress-group-conflict"
    VpcMismatch "vpc-mismatch"
    TargetGroupOrphaned "target-group-orphaned"
    StorageImmutableChange "storage-immutable-change"
    RoleTrustMismatch "role-trust-mismatch"
    IdDead "id-dead"
    IdMalformed "id-malformed"
    IdWrongEnvironment "id-wrong-environment"
    IdShared "id-shared"
    AccountIdUnquoted "account-id-unquoted"
    OutputEdited "output-edited"
    OutputStale "output-stale"
    LookupWaiting "lookup-waiting"
    RenderFailed "render-failed"
    BuildFailed "build-failed"
    ConfigInvalid "config-invalid"
}

impl Rule {
    pub fn id(self) -> &'static str {
        Self::IDS[self as usize]
    }

    pub fn named(id: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|rule| rule.id() == id)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id())
    }
}

/// The level of all of a rule's findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RuleSetting {
    Off,
    Warning,
    Error,
}
