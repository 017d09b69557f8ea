//! Regional web ACLs.

use aws_sdk_wafv2 as sdk;

use super::call::{Caller, Failure, pages, send};
use super::reader::fields;
use crate::lookup::Resource;

fn client<'a>(caller: &Caller<'a>) -> &'a sdk::Client {
    caller
        .clients
        .waf
        .get_or_init(|| sdk::Client::new(&caller.clients.config))
}

pub async fn list(caller: &Caller<'_>, action: &str) -> Result<Vec<Resource>, Failure> {
    pages(|marker| async move {
        let request = client(caller)
            .list_web_acls()
            .scope(sdk::types::Scope::Regional)
            .limit(100)
            .set_next_marker(marker);
        let page = send!(caller, sdk, action, request)?;
        let acls = page.web_acls().iter().filter_map(|acl| {
            Some(Resource {
                id: acl.arn.clone()?,
                names: vec![acl.name.clone()?],
                fields: fields([("id", acl.id())]),
                ..Resource::default()
            })
        });
        Ok(until_empty(acls.collect(), page.next_marker.clone()))
    })
    .await
}

pub async fn with_tags(
    caller: &Caller<'_>,
    action: &str,
    resources: Vec<Resource>,
) -> Result<Vec<Resource>, Failure> {
    let mut all = Vec::new();
    for resource in resources {
        let arn = &resource.id;
        let tags = pages(|marker| async move {
            let request = client(caller)
                .list_tags_for_resource()
                .resource_arn(arn)
                .limit(100)
                .set_next_marker(marker);
            let page = send!(caller, sdk, action, request)?;
            let tags = page
                .tag_info_for_resource
                .and_then(|info| info.tag_list)
                .into_iter()
                .flatten();
            Ok(until_empty(
                tags.map(|tag| (tag.key, tag.value)).collect(),
                page.next_marker,
            ))
        });
        match tags.await {
            Ok(tags) => all.push(Resource {
                tags: tags.into_iter().collect(),
                ..resource
            }),
            Err(failure) if failure.is_not_found() => {}
            Err(failure) => return Err(failure),
        }
    }
    Ok(all)
}

/// WAF gives a marker with its last page too.
fn until_empty<T>(items: Vec<T>, marker: Option<String>) -> (Vec<T>, Option<String>) {
    let marker = marker.filter(|_| !items.is_empty());
    (items, marker)
}
