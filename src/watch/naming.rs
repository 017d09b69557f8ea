//! Finds the lookup that gives a live id today, and is most likely to give its successor later.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::base::arn::AccountId;
use crate::catalog::{Kind, Resource, Selector, Shape};
use crate::lookup::{Inventory, Liveness, Miss, Need, Query};
use crate::marker;

/// Names that their creator makes up afresh each time. The group that matches is the part that stays.
static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        ^(k8s-.+-)[0-9a-f]{10}$          # the load balancer controller, EKS Auto Mode
        | ^a[0-9a-f]{31}$                # Kubernetes' own cloud provider
        | ^(.*)[0-9]{18}[0-9a-f]{8}$     # Terraform's name_prefix
        | ^(eks-cluster-sg-.+-)[0-9]+$
        | ^(.+-.+-)[0-9A-Z]{12,13}$      # CloudFormation
    ";
    Regex::new(pattern).expect("the pattern is valid")
});

/// What Terraform puts before the names that it makes up entirely.
const DEFAULT_PREFIXES: [&str; 4] = ["", "tf-", "tf-lb-", "terraform-"];

/// Tags that say which object a resource was made for. `*` stands for any start or end of a key.
/// The first of a row must be there. A stack's name repeats across clusters, so the cluster goes with it.
const OWNER_TAGS: [&[&str]; 6] = [
    &[
        "*.k8s.aws/stack",
        "elbv2.k8s.aws/cluster",
        "*.k8s.aws/resource",
    ],
    &[
        "*.eks.amazonaws.com/stack",
        "eks:eks-cluster-name",
        "*.eks.amazonaws.com/resource",
    ],
    &["kubernetes.io/service-name", "kubernetes.io/cluster/*"],
    &[
        "aws:cloudformation:logical-id",
        "aws:cloudformation:stack-name",
    ],
    &["aws:eks:cluster-name"],
    &["Name"],
];

/// Keys of tags that describe many resources, or one moment. Such a tag may be unique today by chance,
/// and would then lead to a stranger tomorrow.
static GENERAL_TAG: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = "(?i)^aws:|env|stage|team|owner|managed|terraform|project|cost|billing|department\
                   |version|creat|date|time|commit|repo|cluster|region|account";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The best lookup for an id.
pub enum Named {
    /// It should give the successor too.
    Lasting(Query),
    /// It goes by a name that the successor will not have.
    ByGeneratedName(Query),
    /// Nothing picks the resource out.
    Nameless,
}

/// Works out the lookup for a live id. The result is final once nothing is added to `unread`.
pub fn name(
    inventory: &Inventory,
    shape: Shape,
    id: &str,
    resource: &Resource,
    unread: &mut BTreeSet<Need>,
) -> Named {
    let Some(base) = inventory.lookup_without_name(shape, id) else {
        return Named::Nameless;
    };
    let mut search = Search {
        inventory,
        id,
        resource,
        unread,
    };
    let by_name = inventory.lookups_by_name(shape, id).into_iter();
    let (generated, lasting): (Vec<Query>, Vec<Query>) =
        by_name.partition(|query| query.name.as_deref().is_some_and(is_generated));
    let found = search
        .first(lasting)
        .or_else(|| search.first_by_tags(&base))
        .or_else(|| search.first(by_prefix(&base, resource)));
    match found {
        Some(query) => Named::Lasting(query),
        None => search
            .first(generated)
            .map_or(Named::Nameless, Named::ByGeneratedName),
    }
}

/// Whether the lookup's one answer is this very id.
pub fn gives(inventory: &Inventory, query: &Query, id: &str) -> Result<bool, Miss> {
    marker::answer(inventory, query, &[id]).map(|answer| answer.values == [id])
}

/// Where a resource's name seems to come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameOrigin<'a> {
    Chosen,
    /// With the start that its successor will have too.
    GeneratedFrom(&'a str),
    /// No part of it tells it from others.
    Generated,
}

pub fn origin_of(name: &str) -> NameOrigin<'_> {
    // An account id at the end, which makes a name unique, looks like CloudFormation's random part.
    let last_word = name.rsplit('-').next().unwrap_or_default();
    if last_word.parse::<AccountId>().is_ok() {
        return NameOrigin::Chosen;
    }
    let Some(parts) = GENERATED.captures(name) else {
        return NameOrigin::Chosen;
    };
    let prefix = parts.iter().skip(1).flatten().next();
    match prefix.map(|prefix| prefix.as_str()) {
        Some(prefix) if !DEFAULT_PREFIXES.contains(&prefix) => NameOrigin::GeneratedFrom(prefix),
        _ => NameOrigin::Generated,
    }
}

fn is_generated(name: &str) -> bool {
    origin_of(name) != NameOrigin::Chosen
}

struct Search<'a> {
    inventory: &'a Inventory,
    id: &'a str,
    resource: &'a Resource,
    unread: &'a mut BTreeSet<Need>,
}

impl Search<'_> {
    /// The first query that gives the id, as it is or else within the resource's VPC.
    fn first(&mut self, queries: Vec<Query>) -> Option<Query> {
        if let Some(query) = queries.iter().find(|query| self.gives(query)) {
            return Some(query.clone());
        }
        let vpc = self.vpc_name(queries.first()?)?;
        let mut narrowed = queries.into_iter().map(|query| Query {
            vpc: Some(vpc.clone()),
            ..query
        });
        narrowed.find(|query| self.gives(query))
    }

    fn first_by_tags(&mut self, base: &Query) -> Option<Query> {
        if !base.kind().takes(Selector::Tag) {
            return None;
        }
        let with_tags = |tags| Query {
            tags,
            ..base.clone()
        };
        // Any query by tag makes the read that tells the resource's tags.
        self.gives(&with_tags([("Name".to_owned(), String::new())].into()));
        let by_owner = owner_tags(self.resource).into_iter().map(with_tags);
        let by_other = distinctive_tags(self.resource).map(with_tags);
        self.first(by_owner.collect())
            .or_else(|| self.first(by_other.collect()))
    }

    /// The name of the resource's VPC, if this query can be narrowed to it.
    fn vpc_name(&mut self, query: &Query) -> Option<String> {
        let vpc = self
            .resource
            .field("vpcId")
            .filter(|_| query.kind().takes(Selector::Vpc))?;
        let in_vpc = Query {
            vpc: Some("any".to_owned()),
            ..query.clone()
        };
        // Any query by a VPC's name lists the VPCs of the right account and region.
        self.gives(&in_vpc);
        match self.inventory.liveness(Kind::Vpc.shape(None)?, vpc) {
            Liveness::Live(vpc) => vpc.names.first().cloned(),
            _ => None,
        }
    }

    fn gives(&mut self, query: &Query) -> bool {
        let result = gives(self.inventory, query, self.id);
        if let Err(Miss::Unread(needs)) = &result {
            self.unread.extend(needs.iter().cloned());
        }
        result == Ok(true)
    }
}

type Tags = BTreeMap<String, String>;

fn owner_tags(resource: &Resource) -> Vec<Tags> {
    let tag = |pattern: &&str| {
        let fits = |key: &str| match pattern.split_once('*') {
            Some((start, end)) => key.starts_with(start) && key.ends_with(end),
            None => key == *pattern,
        };
        let (key, value) = resource.tags.iter().find(|(key, _)| fits(key))?;
        // A stack has one load balancer, so its `resource` tag would only make the lookup longer.
        let is_useless = value == "LoadBalancer" || key == "Name" && is_generated(value);
        (!is_useless).then(|| (key.clone(), value.clone()))
    };
    let rows = OWNER_TAGS.iter().filter(|row| tag(&row[0]).is_some());
    rows.map(|row| row.iter().filter_map(tag).collect())
        .collect()
}

/// Each tag that may have been put there to tell this resource from the others.
fn distinctive_tags(resource: &Resource) -> impl Iterator<Item = Tags> {
    let tags = resource.tags.iter().filter(|(key, value)| {
        !GENERAL_TAG.is_match(key) && !value.is_empty() && !is_generated(value)
    });
    tags.map(|(key, value)| [(key.clone(), value.clone())].into())
}

/// Queries for the part of each generated name that stays.
fn by_prefix(base: &Query, resource: &Resource) -> Vec<Query> {
    let prefixes = resource
        .names
        .iter()
        .filter_map(|name| match origin_of(name) {
            NameOrigin::GeneratedFrom(prefix) => Some(prefix),
            NameOrigin::Chosen | NameOrigin::Generated => None,
        });
    prefixes
        .filter(|_| base.kind().takes(Selector::Prefix))
        .map(|prefix| Query {
            prefix: Some(prefix.to_owned()),
            ..base.clone()
        })
        .collect()
}
