//! Fills an inventory: each kind is listed once, and kinds are read side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::anyhow;
use aws_credential_types::Credentials;
use futures::future::join_all;
use tokio::runtime::Handle;

use super::call::{Caller, Class, Failure};
use super::{Access, Aws, Identity, acm, ec2, elb, ssm, waf};
use crate::base::arn::Region;
use crate::lookup::{Inventory, Kind, Listing, Need, Part, Read, Resource, Source};

/// Time for a resource that was just created to show up.
const SETTLE: Duration = Duration::from_millis(200);
/// Each region costs calls, and a template may name any number of them.
const MAX_REGIONS: usize = 20;
/// Parameters and certificates that are read by name, per region.
const MAX_ITEMS: usize = 2_000;

/// One run's view of AWS. It blocks, so it belongs outside the runtime's own threads.
pub struct Reader<'a> {
    aws: &'a Aws,
    access: Access,
    runtime: Handle,
    /// Fetched at the first read, so that a run without lookups makes no call.
    credentials: Option<Credentials>,
}

type Wanted = BTreeMap<(Region, Kind), BTreeSet<Part>>;

impl<'a> Reader<'a> {
    pub fn new(aws: &'a Aws, access: Access, runtime: Handle) -> Self {
        Self {
            aws,
            access,
            runtime,
            credentials: None,
        }
    }

    async fn fill(&mut self, wanted: &Wanted, inventory: &mut Inventory) -> anyhow::Result<()> {
        let mut rejected = None;
        loop {
            let credentials = match self.credentials.take() {
                Some(held) => held,
                None => {
                    self.aws
                        .credentials(&self.access, rejected.as_ref())
                        .await?
                }
            };
            match self.read_all(wanted, inventory, &credentials).await {
                Err((_, failure)) if failure.class == Class::Expired && rejected.is_none() => {
                    rejected = Some(credentials)
                }
                Err((action, failure)) => {
                    return Err(anyhow!("AWS did not answer {action}: {failure}"));
                }
                Ok(()) => {
                    self.credentials = Some(credentials);
                    return Ok(());
                }
            }
        }
    }

    async fn read_all(
        &self,
        wanted: &Wanted,
        inventory: &mut Inventory,
        credentials: &Credentials,
    ) -> Result<(), Unanswered> {
        let clients = self.aws.clients(&self.access.region).await;
        let mut regions: BTreeSet<Region> = inventory
            .listings()
            .map(|(region, ..)| region.clone())
            .collect();
        let reads = wanted.iter().map(|((region, kind), parts)| {
            let mut listing = inventory
                .listing(region, *kind)
                .cloned()
                .unwrap_or_default();
            let allowed = *region == self.access.region
                || regions.contains(region)
                || regions.len() < MAX_REGIONS && regions.insert(region.clone());
            let caller = Caller {
                aws: self.aws,
                clients,
                access: &self.access,
                region,
                credentials: credentials.clone(),
            };
            async move {
                if allowed {
                    read_parts(&caller, *kind, parts, &mut listing).await?;
                } else {
                    deny(
                        &mut listing,
                        parts.iter().cloned(),
                        &format!("an environment may use at most {MAX_REGIONS} regions"),
                    );
                }
                Ok(listing)
            }
        });
        let listings = join_all(reads)
            .await
            .into_iter()
            .collect::<Result<Vec<_>, _>>()?;
        for ((region, kind), listing) in wanted.keys().zip(listings) {
            *inventory.listing_mut(region, *kind) = listing;
        }
        Ok(())
    }
}

impl Source for Reader<'_> {
    fn read(&mut self, needs: &BTreeSet<Need>, inventory: &mut Inventory) -> anyhow::Result<()> {
        let mut wanted = Wanted::new();
        for need in needs
            .iter()
            .filter(|need| *inventory.state(need) == Read::Unread)
        {
            wanted
                .entry((need.region.clone(), need.kind))
                .or_default()
                .insert(need.part.clone());
        }
        if wanted.is_empty() {
            return Ok(());
        }
        self.runtime.clone().block_on(self.fill(&wanted, inventory))
    }

    fn read_again(
        &mut self,
        needs: &BTreeSet<Need>,
        inventory: &mut Inventory,
    ) -> anyhow::Result<bool> {
        let (mut wanted, mut before) = (Wanted::new(), Vec::new());
        for Need { region, kind, .. } in needs {
            wanted.entry((region.clone(), *kind)).or_insert_with(|| {
                let listing = std::mem::take(inventory.listing_mut(region, *kind));
                let parts = listing.parts().collect();
                before.push((region, *kind, listing));
                parts
            });
        }
        std::thread::sleep(SETTLE);
        self.runtime
            .clone()
            .block_on(self.fill(&wanted, inventory))?;
        Ok(before
            .iter()
            .any(|(region, kind, listing)| inventory.listing(region, *kind) != Some(listing)))
    }
}

/// The action, and why it has no answer.
type Unanswered = (&'static str, Failure);

async fn read_parts(
    caller: &Caller<'_>,
    kind: Kind,
    parts: &BTreeSet<Part>,
    listing: &mut Listing,
) -> Result<(), Unanswered> {
    let spec = kind.spec();
    let wants_tags = parts.contains(&Part::Tags);
    if let Some(action) = spec.list_action
        && (wants_tags || parts.contains(&Part::List))
        && *listing.state(&Part::List) == Read::Unread
    {
        let listed = list(caller, kind, action).await;
        record(
            caller,
            listing,
            action,
            [Part::List],
            listed,
            |all, listed| *all = listed,
        )?;
    }
    if wants_tags {
        match (spec.tags_action, listing.state(&Part::List).clone()) {
            (Some(action), Read::Done) => {
                let tagged = with_tags(caller, kind, action, listing.resources().to_vec()).await;
                record(
                    caller,
                    listing,
                    action,
                    [Part::Tags],
                    tagged,
                    |all, tagged| *all = tagged,
                )?;
            }
            (_, state) => listing.set_state(Part::Tags, state),
        }
    }
    let names = permitted_items(caller, kind, parts, listing);
    if let (Some(action), false) = (spec.item_action, names.is_empty()) {
        let found = match kind {
            Kind::Parameter => ssm::get(caller, action, &names).await,
            _ => acm::describe(caller, action, &names).await,
        };
        record(
            caller,
            listing,
            action,
            names.into_iter().map(Part::Item),
            found,
            Vec::extend,
        )?;
    }
    Ok(())
}

async fn list(caller: &Caller<'_>, kind: Kind, action: &str) -> Result<Vec<Resource>, Failure> {
    match kind {
        Kind::TargetGroup => elb::target_groups(caller, action).await,
        Kind::LoadBalancer => elb::load_balancers(caller, action).await,
        Kind::Vpc | Kind::Subnet | Kind::SecurityGroup | Kind::EndpointService => {
            ec2::list(caller, kind, action).await
        }
        Kind::Certificate => acm::list(caller, action).await,
        Kind::WebAcl => waf::list(caller, action).await,
        Kind::Parameter => Ok(Vec::new()),
    }
}

/// Leaves out what was deleted since it was listed.
async fn with_tags(
    caller: &Caller<'_>,
    kind: Kind,
    action: &str,
    resources: Vec<Resource>,
) -> Result<Vec<Resource>, Failure> {
    match kind {
        Kind::Certificate => acm::with_tags(caller, action, resources).await,
        Kind::WebAcl => waf::with_tags(caller, action, resources).await,
        _ => elb::with_tags(caller, action, resources).await,
    }
}

/// The names to read one by one. The others are denied here, without a call.
fn permitted_items(
    caller: &Caller<'_>,
    kind: Kind,
    parts: &BTreeSet<Part>,
    listing: &mut Listing,
) -> Vec<String> {
    let (mut names, room) = (
        Vec::new(),
        MAX_ITEMS.saturating_sub(listing.parts().count()),
    );
    for part in parts {
        let Part::Item(name) = part else { continue };
        let refusal = match &caller.access.identity {
            Identity::Granted { grant, .. }
                if kind == Kind::Parameter && !grant.allows_parameter(name) =>
            {
                "the server's operator must list it under `parameters` in this repository's grant"
                    .to_owned()
            }
            _ if names.len() >= room => {
                format!("an environment may read at most {MAX_ITEMS} of these by name")
            }
            _ => {
                names.push(name.clone());
                continue;
            }
        };
        deny(listing, [part.clone()], &refusal);
    }
    names
}

/// A refusal fails the lookups that need these parts. Only silence from the home region fails the run.
fn record(
    caller: &Caller<'_>,
    listing: &mut Listing,
    action: &'static str,
    parts: impl IntoIterator<Item = Part>,
    answer: Result<Vec<Resource>, Failure>,
    store: impl FnOnce(&mut Vec<Resource>, Vec<Resource>),
) -> Result<(), Unanswered> {
    match answer {
        Ok(found) => {
            let resources = listing.resources_mut();
            store(resources, found);
            // Pages overlap when something is created between them.
            resources.sort_by(|a, b| a.id.cmp(&b.id));
            resources.dedup_by(|a, b| a.id == b.id);
            parts
                .into_iter()
                .for_each(|part| listing.set_state(part, Read::Done));
        }
        Err(failure) if failure.class == Class::Denied => {
            deny(
                listing,
                parts,
                &format!(
                    "AWS denied `{action}`; allow it in the role's policy (`arnsync iam-policy` prints one)"
                ),
            );
        }
        // A region may be misspelled or switched off.
        Err(failure)
            if *caller.region != caller.access.region && failure.class != Class::Expired =>
        {
            deny(
                listing,
                parts,
                &format!("`{action}` failed in {}: {failure}", caller.region),
            );
        }
        Err(failure) => return Err((action, failure)),
    }
    Ok(())
}

fn deny(listing: &mut Listing, parts: impl IntoIterator<Item = Part>, reason: &str) {
    parts
        .into_iter()
        .for_each(|part| listing.set_state(part, Read::Denied(reason.to_owned())));
}

/// The fields that have a value.
pub(super) fn fields<const N: usize>(pairs: [(&str, Option<&str>); N]) -> BTreeMap<String, String> {
    pairs
        .into_iter()
        .filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())))
        .collect()
}
