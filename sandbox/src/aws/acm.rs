//! Certificate Manager.

use serde_json::{Value, json};

use super::kind::Kind;
use super::record::Record;
use super::wire::{Error, Operation, Paging, Read, json_page, json_tags};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new("acm", "ListCertificates", list),
    Operation::new("acm", "DescribeCertificate", describe),
    Operation::new("acm", "ListTagsForCertificate", tags),
];

const PAGING: Paging = Paging::new("MaxItems", "NextToken", 1..=1000);
/// A listing shows no more of a certificate's names than this.
const LISTED_NAMES: usize = 100;

fn list(read: &Read) -> Result<String, Error> {
    let statuses = read.input.list("CertificateStatuses");
    let origins = read.input.list("CertificateKeyPairOrigins");
    let mut key_types = read.input.list("Includes.keyTypes");
    if key_types.is_empty() {
        key_types = vec!["RSA_1024", "RSA_2048"];
    }
    let (certificates, token) = read.page(Kind::Certificate, &PAGING, |certificate| {
        !certificate.hidden
            && (!certificate.acme || origins.contains(&"ACME"))
            && key_types.contains(&certificate.key_type.as_str())
            && (statuses.is_empty() || statuses.contains(&certificate.state.as_str()))
    })?;
    let summaries = certificates.into_iter().map(|certificate| {
        let mut summary = show(certificate);
        summary["SubjectAlternativeNameSummaries"] =
            names(certificate).take(LISTED_NAMES).collect();
        summary["HasAdditionalSubjectAlternativeNames"] =
            (names(certificate).count() > LISTED_NAMES).into();
        summary
    });
    Ok(json_page(
        json!({"CertificateSummaryList": summaries.collect::<Value>()}),
        "NextToken",
        token,
    ))
}

fn describe(read: &Read) -> Result<String, Error> {
    let certificate = subject(read)?;
    let mut detail = show(certificate);
    detail["SubjectAlternativeNames"] = names(certificate).collect();
    Ok(json!({"Certificate": detail}).to_string())
}

fn tags(read: &Read) -> Result<String, Error> {
    Ok(json!({"Tags": json_tags(subject(read)?)}).to_string())
}

fn subject<'a>(read: &Read<'a>) -> Result<&'a Record, Error> {
    read.subject(
        "CertificateArn",
        Kind::Certificate,
        "ResourceNotFoundException",
    )
}

fn names(certificate: &Record) -> impl Iterator<Item = &str> {
    std::iter::once(&certificate.name)
        .chain(&certificate.alternative_names)
        .map(String::as_str)
}

fn show(certificate: &Record) -> Value {
    let mut shown = json!({
        "CertificateArn": certificate.id,
        "DomainName": certificate.name,
        "Status": certificate.state,
        "Type": "AMAZON_ISSUED",
        "CertificateKeyPairOrigin": if certificate.acme { "ACME" } else { "AWS_MANAGED" },
        // Replies spell with a hyphen what requests spell with an underscore.
        "KeyAlgorithm": certificate.key_type.replace('_', "-"),
    });
    if certificate.state != "PENDING_VALIDATION" {
        shown["NotAfter"] = certificate.expires.as_second().into();
    }
    shown
}
