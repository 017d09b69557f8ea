//! Certificate Manager.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{
    Field, Item, List, NameRule, Naming, Picking, Purpose, Reader, Spec, TagLayout, Tags,
};

const SERVICE: Service = Service {
    name: "acm",
    sdk_id: "ACM",
    protocol: Protocol::Json {
        version: "1.1",
        target: "CertificateManager",
    },
    scope: Scope::Regional,
    endpoint: |to| to.regional_with_plain_govcloud("acm"),
    rate: Rate::new(8, 8),
};

const KEY_TYPES: [&str; 7] = [
    "RSA_1024",
    "RSA_2048",
    "RSA_3072",
    "RSA_4096",
    "EC_prime256v1",
    "EC_secp384r1",
    "EC_secp521r1",
];

/// Unless asked, ACM shows only small RSA keys, and nothing that was issued over ACME.
const LIST: Call = Call::new(&SERVICE, "ListCertificates", "CertificateSummaryList")
    .input(|_| {
        json!({
            "Includes": {"keyTypes": KEY_TYPES},
            "CertificateKeyPairOrigins": ["ACME", "AWS_MANAGED", "CUSTOMER_PROVIDED"],
            "MaxItems": 1000,
        })
    })
    .paged("NextToken", "NextToken")
    .rate(Rate::new(1, 1));

pub static CERTIFICATE: Spec = Spec {
    function: "certificate",
    plural: None,
    noun: "certificate",
    service: &SERVICE,
    holds_data: false,
    named_by: "its domain, else an alternative name, else a wildcard",
    name_rule: NameRule::DomainOrWildcard,
    fields: &[
        Field::id(
            "arn",
            &[Pattern::changing(
                ":certificate/",
                "{arn}:acm:{region}:{account}:certificate/[0-9a-f]+(?:-[0-9a-f]+)*",
            )],
        ),
        Field::plain("expires"),
    ],
    selectors: &[],
    pick: Some(Picking::LatestBy("expires")),
    list: List::Whole(&[Reader::Signed(LIST, certificate)]),
    tags: Tags::Each {
        call: Call::new(&SERVICE, "ListTagsForCertificate", "Tags")
            .input(|context| json!({"CertificateArn": context.key()}))
            .absent(&["ResourceNotFoundException"]),
        key: "arn",
        layout: TagLayout::Pairs,
    },
    item: Some(Item {
        purpose: Purpose::ConfirmId,
        reader: Reader::Signed(
            Call::new(&SERVICE, "DescribeCertificate", "Certificate")
                .input(|context| json!({"CertificateArn": context.key()}))
                .absent(&[
                    "ResourceNotFoundException",
                    "InvalidArnException",
                    "ValidationException",
                ]),
            certificate,
        ),
        batch: 1,
        key: |arn, _| Some(arn.to_owned()),
    }),
    events: &[
        "RequestCertificate",
        "ImportCertificate",
        "DeleteCertificate",
        "AddTagsToCertificate",
        "RemoveTagsFromCertificate",
    ],
    terraform: &[("aws_acm_certificate", &["arn"])],
    terraform_naming: Naming::by(&["domain_name"])
        .or_by("subject_alternative_names")
        .generating(&["expires"]),
};

fn certificate(found: Node, _: &Context) -> Option<Resource> {
    let domain = found.text("DomainName");
    let status = found
        .text("Status")
        .unwrap_or("in an unknown state".to_owned());
    let expires = found.text("NotAfter").and_then(|seconds| {
        let seconds: f64 = seconds.parse().ok()?;
        jiff::Timestamp::from_second(seconds as i64).ok()
    });
    let mut certificate = Resource::new(found.text("CertificateArn")?)
        .named(domain.map(|domain| domain.to_ascii_lowercase()))
        .with("expires", expires.map(|time| time.to_string()))
        .usable_when(Some(status), &["issued"]);
    certificate.aliases = ["SubjectAlternativeNameSummaries", "SubjectAlternativeNames"]
        .into_iter()
        .flat_map(|path| found.texts(path))
        .map(|name| name.to_ascii_lowercase())
        .collect();
    // ACM never holds the key of such a certificate, so no load balancer can use it.
    if found.text("CertificateKeyPairOrigin").as_deref() == Some("ACME") {
        certificate
            .unusable
            .get_or_insert("issued over ACME".to_owned());
    }
    Some(certificate)
}
