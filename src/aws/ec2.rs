//! VPCs, subnets, security groups and endpoint services. The four calls are signed and parsed here,
//! because the EC2 SDK takes more time and memory to compile than everything else together.

use std::collections::BTreeMap;
use std::time::SystemTime;

use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use serde::Deserialize;

use super::call::{Caller, Failure, pages};
use super::reader::fields;
use super::{CALL_TIMEOUT, CONNECT_TIMEOUT};
use crate::lookup::{Kind, Resource};

const CONTENT_TYPE: (&str, &str) = (
    "content-type",
    "application/x-www-form-urlencoded; charset=utf-8",
);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    /// Required, so that a proxy's page cannot pass for an empty account.
    #[serde(
        alias = "vpcSet",
        alias = "subnetSet",
        alias = "securityGroupInfo",
        alias = "serviceConfigurationSet"
    )]
    items: Set<Item>,
    next_token: Option<String>,
}

#[derive(Default, Deserialize)]
struct Set<T> {
    #[serde(default = "Vec::new")]
    item: Vec<T>,
}

/// The members that matter, of all four kinds.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Item {
    vpc_id: Option<String>,
    subnet_id: Option<String>,
    group_id: Option<String>,
    group_name: Option<String>,
    service_id: Option<String>,
    service_name: Option<String>,
    #[serde(alias = "serviceState")]
    state: Option<String>,
    cidr_block: Option<String>,
    availability_zone: Option<String>,
    network_load_balancer_arn_set: Set<String>,
    gateway_load_balancer_arn_set: Set<String>,
    tag_set: Set<Tag>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tag {
    key: String,
    value: String,
}

pub async fn list(caller: &Caller<'_>, kind: Kind, action: &str) -> Result<Vec<Resource>, Failure> {
    pages(|token| async move {
        let body = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs([
                ("Action", action.trim_start_matches("ec2:")),
                ("Version", "2016-11-15"),
                ("MaxResults", "1000"),
            ])
            .extend_pairs(token.map(|token| ("NextToken", token)))
            .finish();
        let page = caller.call(action, || post(caller, &body)).await?;
        Ok((
            page.items
                .item
                .into_iter()
                .filter_map(|item| resource(kind, item))
                .collect(),
            page.next_token,
        ))
    })
    .await
}

fn resource(kind: Kind, item: Item) -> Option<Resource> {
    let tags: BTreeMap<String, String> = item
        .tag_set
        .item
        .into_iter()
        .map(|tag| (tag.key, tag.value))
        .collect();
    let mut names: Vec<String> = item
        .group_name
        .iter()
        .chain(tags.get("Name"))
        .cloned()
        .collect();
    names.dedup();
    let id = match kind {
        Kind::Subnet => item.subnet_id,
        Kind::SecurityGroup => item.group_id,
        Kind::EndpointService => item.service_name,
        _ => item.vpc_id.clone(),
    };
    Some(Resource {
        id: id?,
        names,
        fields: fields([
            ("id", item.service_id.as_deref()),
            ("name", item.group_name.as_deref()),
            ("cidr", item.cidr_block.as_deref()),
            ("zone", item.availability_zone.as_deref()),
            (
                "vpcId",
                item.vpc_id.as_deref().filter(|_| kind != Kind::Vpc),
            ),
        ]),
        tags,
        load_balancers: [
            item.network_load_balancer_arn_set.item,
            item.gateway_load_balancer_arn_set.item,
        ]
        .concat(),
        unusable: item
            .state
            .map(|state| state.to_ascii_lowercase())
            .filter(|state| state != "available"),
        ..Resource::default()
    })
    // EC2 goes on listing an endpoint service for a while after its deletion.
    .filter(|resource| resource.unusable.as_deref() != Some("deleted"))
}

async fn post(caller: &Caller<'_>, body: &str) -> Result<Page, Failure> {
    let http = caller.clients.http.get_or_init(|| {
        let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        builder
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(CALL_TIMEOUT)
            .build()
    });
    let http = http.as_ref().map_err(|error| Failure::unanswered(error))?;
    let url = endpoint(caller);
    let headers = signature(caller, &url, body).map_err(|error| Failure::unanswered(&*error))?;
    let request = http
        .post(url)
        .header(CONTENT_TYPE.0, CONTENT_TYPE.1)
        .body(body.to_owned());
    let request = headers.into_iter().fold(request, |request, (name, value)| {
        request.header(name, value)
    });

    let response = request
        .send()
        .await
        .map_err(|error| Failure::unanswered(&error))?;
    let status = response.status();
    let xml = response
        .text()
        .await
        .map_err(|error| Failure::unanswered(&error))?;
    if !status.is_success() {
        return Err(Failure::answered(
            status.as_u16(),
            &element(&xml, "Code"),
            &element(&xml, "Message"),
        ));
    }
    quick_xml::de::from_str(&xml)
        .map_err(|error| Failure::malformed(&format!("is not EC2's XML: {error}")))
}

/// The same settings as the SDK follows.
fn endpoint(caller: &Caller<'_>) -> String {
    let (config, region) = (&caller.clients.config, caller.region);
    let own = std::env::var("AWS_ENDPOINT_URL_EC2")
        .ok()
        .filter(|url| !url.is_empty());
    own.or_else(|| config.endpoint_url().map(str::to_owned))
        .unwrap_or_else(|| {
            let fips = config.use_fips() == Some(true) && region.partition() == "aws";
            format!(
                "https://ec2{}.{region}.{}",
                if fips { "-fips" } else { "" },
                region.dns_suffix()
            )
        })
}

fn signature(caller: &Caller<'_>, url: &str, body: &str) -> anyhow::Result<Vec<(String, String)>> {
    let identity = caller.credentials.clone().into();
    let parameters = SigningParams::builder()
        .identity(&identity)
        .region(caller.region.as_str())
        .name("ec2")
        .time(SystemTime::now())
        .settings(SigningSettings::default())
        .build()?;
    let request = SignableRequest::new(
        "POST",
        url,
        [CONTENT_TYPE].into_iter(),
        SignableBody::Bytes(body.as_bytes()),
    )?;
    let (instructions, _) = sign(request, &parameters.into())?.into_parts();
    Ok(instructions
        .headers()
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect())
}

/// The text of the first such element. EC2 and its stand-ins wrap errors in different ways.
fn element(xml: &str, name: &str) -> String {
    let inside = xml
        .split_once(&format!("<{name}>"))
        .and_then(|(_, rest)| rest.split('<').next());
    let inside = inside.unwrap_or_default();
    quick_xml::escape::unescape(inside).map_or_else(|_| inside.to_owned(), Into::into)
}
