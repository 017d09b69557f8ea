//! Certificates.

use aws_sdk_acm as sdk;
use sdk::primitives::DateTime;
use sdk::types::{
    CertificateKeyPairOrigin, CertificateStatus, CertificateSummary, Filters, KeyAlgorithm,
};

use super::call::{Caller, Failure, pages, send};
use super::reader::fields;
use crate::lookup::Resource;

fn client<'a>(caller: &Caller<'a>) -> &'a sdk::Client {
    caller
        .clients
        .acm
        .get_or_init(|| sdk::Client::new(&caller.clients.config))
}

pub async fn list(caller: &Caller<'_>, action: &str) -> Result<Vec<Resource>, Failure> {
    pages(|token| async move {
        // Unless asked, ACM shows only small RSA keys, and nothing that ACME issued.
        let key_types = KeyAlgorithm::values()
            .iter()
            .copied()
            .map(KeyAlgorithm::from)
            .collect();
        let origins = CertificateKeyPairOrigin::values()
            .iter()
            .copied()
            .map(Into::into)
            .collect();
        let request = client(caller)
            .list_certificates()
            .includes(Filters::builder().set_key_types(Some(key_types)).build())
            .set_certificate_key_pair_origins(Some(origins))
            .max_items(1000)
            .set_next_token(token);
        let page = send!(caller, sdk, action, request)?;
        Ok((
            page.certificate_summary_list()
                .iter()
                .filter_map(summary)
                .collect(),
            page.next_token,
        ))
    })
    .await
}

fn summary(found: &CertificateSummary) -> Option<Resource> {
    Some(certificate(
        found.certificate_arn()?,
        found.domain_name(),
        found.subject_alternative_name_summaries(),
        found.status(),
        found.not_after(),
    ))
}

pub async fn describe(
    caller: &Caller<'_>,
    action: &str,
    arns: &[String],
) -> Result<Vec<Resource>, Failure> {
    let mut all = Vec::new();
    for arn in arns {
        match send!(
            caller,
            sdk,
            action,
            client(caller).describe_certificate().certificate_arn(arn)
        ) {
            Ok(answer) => all.extend(answer.certificate().map(|found| {
                certificate(
                    arn,
                    found.domain_name(),
                    found.subject_alternative_names(),
                    found.status(),
                    found.not_after(),
                )
            })),
            Err(failure)
                if failure.is_not_found()
                    || ["InvalidArnException", "ValidationException"]
                        .contains(&failure.code.as_str()) => {}
            Err(failure) => return Err(failure),
        }
    }
    Ok(all)
}

fn certificate(
    arn: &str,
    domain: Option<&str>,
    aliases: &[String],
    status: Option<&CertificateStatus>,
    expires: Option<&DateTime>,
) -> Resource {
    let expires = expires.and_then(|time| jiff::Timestamp::from_second(time.secs()).ok());
    let status = status.map_or("in an unknown state", |status| status.as_str());
    Resource {
        id: arn.to_owned(),
        names: domain.map(str::to_ascii_lowercase).into_iter().collect(),
        aliases: aliases
            .iter()
            .map(|name| name.to_ascii_lowercase())
            .collect(),
        fields: fields([("expires", expires.map(|time| time.to_string()).as_deref())]),
        unusable: (status != "ISSUED").then(|| status.to_ascii_lowercase().replace('_', " ")),
        ..Resource::default()
    }
}

pub async fn with_tags(
    caller: &Caller<'_>,
    action: &str,
    resources: Vec<Resource>,
) -> Result<Vec<Resource>, Failure> {
    let mut all = Vec::new();
    for resource in resources {
        match send!(
            caller,
            sdk,
            action,
            client(caller)
                .list_tags_for_certificate()
                .certificate_arn(&resource.id)
        ) {
            Ok(answer) => {
                let tags = answer
                    .tags
                    .into_iter()
                    .flatten()
                    .map(|tag| (tag.key, tag.value.unwrap_or_default()));
                all.push(Resource {
                    tags: tags.collect(),
                    ..resource
                });
            }
            Err(failure) if failure.is_not_found() => {}
            Err(failure) => return Err(failure),
        }
    }
    Ok(all)
}
