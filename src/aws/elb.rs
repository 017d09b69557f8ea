//! Elastic Load Balancing, through its SDK.

use std::collections::{BTreeMap, HashMap};

use aws_sdk_elasticloadbalancingv2 as sdk;
use futures::{StreamExt, TryStreamExt, stream};
use sdk::types::{Listener, LoadBalancer, TargetGroup};

use super::caller::{CALLS_AT_ONCE, Caller, Limit, pages, send};
use super::failure::Failure;
use crate::catalog::{ELB, ElbCall, Resource};

const LIMIT: Limit = Limit {
    name: ELB.name,
    scope: ELB.scope,
    rate: ELB.rate,
};
const PAGE_SIZE: i32 = 400;
/// The most ARNs that DescribeTags takes.
const TAG_BATCH: usize = 20;
const NOT_FOUND: &[&str] = &["TargetGroupNotFound", "LoadBalancerNotFound"];

/// The tags of each resource that still exists, by its id.
pub type TagsById = HashMap<String, BTreeMap<String, String>>;

pub async fn read(
    caller: &Caller<'_>,
    call: ElbCall,
    keys: &[String],
) -> Result<Vec<Resource>, Failure> {
    match call {
        ElbCall::TargetGroups => target_groups(caller).await,
        ElbCall::LoadBalancers => load_balancers(caller).await,
        ElbCall::Listeners => listeners(caller, keys.first()).await,
    }
}

async fn target_groups(caller: &Caller<'_>) -> Result<Vec<Resource>, Failure> {
    pages(|marker| async move {
        let request = caller
            .clients
            .elb()
            .describe_target_groups()
            .page_size(PAGE_SIZE);
        let page = send!(caller, sdk, LIMIT, request.set_marker(marker))?;
        let groups = page
            .target_groups()
            .iter()
            .filter_map(target_group)
            .collect();
        Ok((groups, page.next_marker))
    })
    .await
}

fn target_group(found: &TargetGroup) -> Option<Resource> {
    let ip_address_type = found.ip_address_type().map_or("ipv4", |kind| kind.as_str());
    let mut group = Resource::new(found.target_group_arn()?)
        .named(found.target_group_name.clone())
        .with("name", found.target_group_name())
        .with("port", found.port.map(|port| port.to_string()))
        .with(
            "protocol",
            found.protocol().map(|protocol| protocol.as_str()),
        )
        .with("targetType", found.target_type().map(|kind| kind.as_str()))
        .with("ipAddressType", Some(ip_address_type))
        .with("vpcId", found.vpc_id());
    group.load_balancers = found.load_balancer_arns().to_vec();
    Some(group)
}

async fn load_balancers(caller: &Caller<'_>) -> Result<Vec<Resource>, Failure> {
    pages(|marker| async move {
        let request = caller
            .clients
            .elb()
            .describe_load_balancers()
            .page_size(PAGE_SIZE);
        let page = send!(caller, sdk, LIMIT, request.set_marker(marker))?;
        let balancers = page
            .load_balancers()
            .iter()
            .filter_map(load_balancer)
            .collect();
        Ok((balancers, page.next_marker))
    })
    .await
}

fn load_balancer(found: &LoadBalancer) -> Option<Resource> {
    let state = found.state().and_then(|state| state.code());
    let balancer = Resource::new(found.load_balancer_arn()?)
        .named(found.load_balancer_name.clone())
        .with("name", found.load_balancer_name())
        .with("dnsName", found.dns_name())
        .with("zoneId", found.canonical_hosted_zone_id())
        .with("scheme", found.scheme().map(|scheme| scheme.as_str()))
        .with("type", found.r#type().map(|kind| kind.as_str()))
        .with("vpcId", found.vpc_id())
        .usable_when(
            state.map(ToString::to_string),
            &["active", "active impaired"],
        );
    Some(balancer)
}

async fn listeners(
    caller: &Caller<'_>,
    load_balancer: Option<&String>,
) -> Result<Vec<Resource>, Failure> {
    pages(|marker| async move {
        let request = caller
            .clients
            .elb()
            .describe_listeners()
            .set_load_balancer_arn(load_balancer.cloned())
            .page_size(PAGE_SIZE);
        let page = send!(caller, sdk, LIMIT, request.set_marker(marker))?;
        let listeners = page.listeners().iter().filter_map(listener).collect();
        Ok((listeners, page.next_marker))
    })
    .await
}

fn listener(found: &Listener) -> Option<Resource> {
    let mut listener =
        Resource::new(found.listener_arn()?).with("port", found.port.map(|port| port.to_string()));
    listener
        .load_balancers
        .extend(found.load_balancer_arn.clone());
    Some(listener)
}

pub async fn tags(caller: &Caller<'_>, resources: &[Resource]) -> Result<TagsById, Failure> {
    // A Classic Load Balancer is known by its host name, and its tags are of no use.
    let (arns, classic): (Vec<String>, Vec<String>) = resources
        .iter()
        .map(|resource| resource.id.clone())
        .partition(|id| id.starts_with("arn:"));
    let batches: Vec<TagsById> = stream::iter(arns.chunks(TAG_BATCH))
        .map(|batch| tags_of_batch(caller, batch))
        .buffer_unordered(CALLS_AT_ONCE)
        .try_collect()
        .await?;
    let untagged = classic.into_iter().map(|host| (host, BTreeMap::new()));
    Ok(batches.into_iter().flatten().chain(untagged).collect())
}

/// One deleted resource fails its whole batch, so such a batch is halved until that one stands alone.
async fn tags_of_batch(caller: &Caller<'_>, batch: &[String]) -> Result<TagsById, Failure> {
    let mut found = TagsById::new();
    let mut left = vec![batch];
    while let Some(arns) = left.pop() {
        let request = caller
            .clients
            .elb()
            .describe_tags()
            .set_resource_arns(Some(arns.to_vec()));
        match send!(caller, sdk, LIMIT, request) {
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
            Err(failure) if !failure.has_code(NOT_FOUND) => return Err(failure),
            Err(_) if arns.len() > 1 => left.extend(arns.chunks(arns.len().div_ceil(2))),
            Err(_) => {}
        }
    }
    Ok(found)
}
