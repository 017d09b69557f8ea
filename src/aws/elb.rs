//! Target groups and load balancers.

use std::collections::{BTreeMap, HashMap};

use aws_sdk_elasticloadbalancingv2 as sdk;
use futures::{StreamExt, TryStreamExt, stream};
use sdk::types::{LoadBalancer, TargetGroup};

use super::call::{Caller, Failure, pages, send};
use super::reader::fields;
use crate::lookup::Resource;

const PAGE: i32 = 400;
/// The most ARNs that DescribeTags takes.
const BATCH: usize = 20;
const BATCHES_AT_ONCE: usize = 4;

fn client<'a>(caller: &Caller<'a>) -> &'a sdk::Client {
    caller
        .clients
        .elb
        .get_or_init(|| sdk::Client::new(&caller.clients.config))
}

pub async fn target_groups(caller: &Caller<'_>, action: &str) -> Result<Vec<Resource>, Failure> {
    pages(|marker| async move {
        let request = client(caller)
            .describe_target_groups()
            .page_size(PAGE)
            .set_marker(marker);
        let page = send!(caller, sdk, action, request)?;
        Ok((
            page.target_groups()
                .iter()
                .filter_map(target_group)
                .collect(),
            page.next_marker,
        ))
    })
    .await
}

fn target_group(group: &TargetGroup) -> Option<Resource> {
    Some(Resource {
        id: group.target_group_arn.clone()?,
        names: vec![group.target_group_name.clone()?],
        fields: fields([
            ("name", group.target_group_name()),
            ("port", group.port.map(|port| port.to_string()).as_deref()),
            ("protocol", group.protocol().map(AsRef::as_ref)),
            ("targetType", group.target_type().map(AsRef::as_ref)),
            (
                "ipAddressType",
                Some(group.ip_address_type().map_or("ipv4", AsRef::as_ref)),
            ),
            ("vpcId", group.vpc_id()),
        ]),
        load_balancers: group.load_balancer_arns().to_vec(),
        ..Resource::default()
    })
}

pub async fn load_balancers(caller: &Caller<'_>, action: &str) -> Result<Vec<Resource>, Failure> {
    pages(|marker| async move {
        let request = client(caller)
            .describe_load_balancers()
            .page_size(PAGE)
            .set_marker(marker);
        let page = send!(caller, sdk, action, request)?;
        Ok((
            page.load_balancers()
                .iter()
                .filter_map(load_balancer)
                .collect(),
            page.next_marker,
        ))
    })
    .await
}

fn load_balancer(balancer: &LoadBalancer) -> Option<Resource> {
    let state = balancer
        .state()
        .and_then(|state| state.code())
        .map(|code| code.as_str());
    Some(Resource {
        id: balancer.load_balancer_arn.clone()?,
        names: vec![balancer.load_balancer_name.clone()?],
        fields: fields([
            ("name", balancer.load_balancer_name()),
            ("dnsName", balancer.dns_name()),
            ("zoneId", balancer.canonical_hosted_zone_id()),
            ("scheme", balancer.scheme().map(AsRef::as_ref)),
            ("type", balancer.r#type().map(AsRef::as_ref)),
            ("vpcId", balancer.vpc_id()),
        ]),
        unusable: state
            .filter(|state| !state.starts_with("active"))
            .map(str::to_owned),
        ..Resource::default()
    })
}

type Tags = HashMap<String, BTreeMap<String, String>>;

pub async fn with_tags(
    caller: &Caller<'_>,
    action: &str,
    mut resources: Vec<Resource>,
) -> Result<Vec<Resource>, Failure> {
    let arns: Vec<String> = resources
        .iter()
        .map(|resource| resource.id.clone())
        .collect();
    let batches: Vec<_> = arns
        .chunks(BATCH)
        .map(|batch| tags(caller, action, batch))
        .collect();
    let batches: Vec<Tags> = stream::iter(batches)
        .buffer_unordered(BATCHES_AT_ONCE)
        .try_collect()
        .await?;
    let mut found: Tags = batches.into_iter().flatten().collect();
    resources.retain_mut(|resource| {
        found
            .remove(&resource.id)
            .map(|tags| resource.tags = tags)
            .is_some()
    });
    Ok(resources)
}

/// One deleted resource fails its whole batch, so such a batch is halved until that one stands alone.
async fn tags(caller: &Caller<'_>, action: &str, batch: &[String]) -> Result<Tags, Failure> {
    let (mut found, mut left) = (Tags::new(), vec![batch]);
    while let Some(arns) = left.pop() {
        let request = client(caller)
            .describe_tags()
            .set_resource_arns(Some(arns.to_vec()));
        match send!(caller, sdk, action, request) {
            Ok(answer) => {
                found.extend(arns.iter().map(|arn| (arn.clone(), BTreeMap::new())));
                for described in answer.tag_descriptions.unwrap_or_default() {
                    let tags = described
                        .tags
                        .into_iter()
                        .flatten()
                        .filter_map(|tag| Some((tag.key?, tag.value.unwrap_or_default())));
                    found.insert(described.resource_arn.unwrap_or_default(), tags.collect());
                }
            }
            Err(failure) if !failure.is_not_found() => return Err(failure),
            Err(_) if arns.len() > 1 => left.extend(arns.chunks(arns.len().div_ceil(2))),
            Err(_) => {}
        }
    }
    Ok(found)
}
