//! The parts of a catalog entry. No part has a default, so an entry that lacks one does not compile.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use super::call::{Call, Context, Service};
use super::kind::Kind;
use super::pattern::Pattern;
use super::reply::Node;
use super::resource::Resource;

/// Everything about one kind of resource.
#[derive(Debug)]
pub struct Spec {
    pub function: &'static str,
    /// The function that gives all matches as a list, if it has one.
    pub plural: Option<&'static str>,
    /// What messages call it.
    pub noun: &'static str,
    pub service: &'static Service,
    /// Whether a recreated one may have lost what the old one stored.
    pub holds_data: bool,
    /// What a lookup's name is matched against, in the manual's words.
    #[cfg_attr(
        not(test),
        expect(dead_code, reason = "only the manual's generator reads it")
    )]
    pub named_by: &'static str,
    pub name_rule: NameRule,
    /// The first is what a lookup gives without `field=`.
    pub fields: &'static [Field],
    /// The selectors of its own. Those that many kinds share follow from the other parts.
    pub selectors: &'static [Selector],
    pub pick: Option<Picking>,
    pub list: List,
    pub tags: Tags,
    pub item: Option<Item>,
    /// The calls in CloudTrail that can change what a lookup gives.
    pub events: &'static [&'static str],
    /// Terraform's resource types, each with the attributes that hold its ids.
    pub terraform: &'static [(&'static str, &'static [&'static str])],
    pub terraform_naming: Naming,
}

/// Where a Terraform plan has what a lookup's name is matched against, and what its plain fields give.
#[derive(Debug)]
pub struct Naming {
    /// The attributes that hold its names. Terraform generates a missing one from `ATTRIBUTE_prefix`.
    pub names: &'static [&'static str],
    /// The attribute with the names that count only if no resource has them as its own.
    pub aliases: Option<&'static str>,
    /// For a name that only leads to another value, the attribute that holds that value.
    pub target: Option<&'static str>,
    /// The plain fields that a person configures, each with the attribute that decides its value.
    pub configured: &'static [(&'static str, &'static str)],
    /// The plain fields whose values AWS makes up for each new resource.
    pub generated: &'static [&'static str],
}

impl Naming {
    pub(super) const fn by(names: &'static [&'static str]) -> Self {
        Self {
            names,
            aliases: None,
            target: None,
            configured: &[],
            generated: &[],
        }
    }

    pub(super) const fn or_by(mut self, aliases: &'static str) -> Self {
        self.aliases = Some(aliases);
        self
    }

    pub(super) const fn leading_to(mut self, target: &'static str) -> Self {
        self.target = Some(target);
        self
    }

    pub(super) const fn configuring(
        mut self,
        fields: &'static [(&'static str, &'static str)],
    ) -> Self {
        self.configured = fields;
        self
    }

    pub(super) const fn generating(mut self, fields: &'static [&'static str]) -> Self {
        self.generated = fields;
        self
    }
}

/// How a lookup's name is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameRule {
    Exact,
    /// An id counts as a name too, because participants of a shared VPC see no Name tags.
    OrId,
    /// Without regard to case or a final dot.
    Domain,
    /// As a domain, and then as the wildcard that covers it.
    DomainOrWildcard,
    /// The kind has no names.
    Nameless,
}

/// A value that a lookup can give.
#[derive(Debug)]
pub struct Field {
    pub name: &'static str,
    pub(super) form: Form,
}

/// How a field's values can be recognised in a file.
#[derive(Debug)]
pub(super) enum Form {
    /// They identify the resource, and are written in these ways.
    Id(&'static [Pattern]),
    /// They are made from the id by `arn_hash`.
    Hash,
    /// They look like the id of this kind.
    IdOf(Kind),
    Plain,
}

impl Field {
    pub(super) const fn id(name: &'static str, patterns: &'static [Pattern]) -> Self {
        let form = Form::Id(patterns);
        Self { name, form }
    }

    pub(super) const fn id_of(name: &'static str, kind: Kind) -> Self {
        let form = Form::IdOf(kind);
        Self { name, form }
    }

    pub(super) const fn plain(name: &'static str) -> Self {
        let form = Form::Plain;
        Self { name, form }
    }

    /// Whether its value picks out the one resource that has it.
    pub fn identifies(&self) -> bool {
        matches!(self.form, Form::Id(_))
    }
}

/// A word of a lookup, such as `vpc` in `vpc=main`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "camelCase")]
pub enum Selector {
    Name,
    Prefix,
    Tag,
    Vpc,
    LoadBalancer,
    Port,
    Owner,
    Private,
    Account,
    Region,
    Field,
    Count,
    Pick,
}

impl Selector {
    pub fn all() -> impl Iterator<Item = Selector> {
        Self::VARIANTS.iter().copied()
    }

    pub fn word(self) -> &'static str {
        self.into()
    }
}

/// The value of a lookup's `pick=`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Pick {
    Attached,
    Latest,
}

impl Pick {
    pub fn word(self) -> &'static str {
        match self {
            Self::Attached => "attached",
            Self::Latest => "latest",
        }
    }
}

/// How a kind's `pick=` settles a tie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Picking {
    /// The one that is behind a load balancer.
    Attached,
    /// The one with the latest time in this field.
    LatestBy(&'static str),
}

impl Picking {
    pub fn pick(self) -> Pick {
        match self {
            Self::Attached => Pick::Attached,
            Self::LatestBy(_) => Pick::Latest,
        }
    }
}

/// A call, and how its results become resources.
#[derive(Clone, Copy, Debug)]
pub enum Reader {
    /// The function keeps what is wanted of one result, or leaves the result out.
    Signed(Call, fn(Node, &Context) -> Option<Resource>),
    /// One of the calls that go through the ELB SDK.
    Elb(ElbCall),
    /// The second is asked only if the first finds nothing.
    Either(&'static Reader, &'static Reader),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(prefix = "elasticloadbalancing:Describe")]
pub enum ElbCall {
    TargetGroups,
    LoadBalancers,
    /// Those of the load balancer whose ARN is the key.
    Listeners,
}

impl Reader {
    /// The IAM action that allows it.
    pub fn action(&self) -> String {
        match self {
            Self::Signed(call, _) => call.action(),
            Self::Elb(call) => <&str>::from(call).to_owned(),
            Self::Either(first, _) => first.action(),
        }
    }

    /// The error codes that say that what was asked for does not exist.
    pub fn absent(&self) -> &'static [&'static str] {
        match self {
            Self::Signed(call, _) => call.absent,
            Self::Elb(_) => &["LoadBalancerNotFound"],
            Self::Either(_, second) => second.absent(),
        }
    }
}

/// How all resources of a kind are read.
#[derive(Debug)]
pub enum List {
    /// These calls together give them.
    Whole(&'static [Reader]),
    /// This call gives their names, and the kind's [`Item`] call describes them.
    Names(Call),
    /// There are too many. This call takes a [`Search`] as its key.
    Search(Reader),
    /// They are only read one by one.
    None,
}

/// A request for the resources of one owner whose names start alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Search<'a> {
    pub owner: &'a str,
    pub prefix: &'a str,
}

impl<'a> Search<'a> {
    /// Reads back the key that its `Display` wrote.
    pub fn parse(key: &'a str) -> Option<Self> {
        let (owner, prefix) = key.strip_prefix("owner=")?.split_once(" prefix=")?;
        Some(Self { owner, prefix })
    }
}

impl fmt::Display for Search<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "owner={} prefix={}", self.owner, self.prefix)
    }
}

/// How a kind's tags are read.
#[derive(Debug)]
#[allow(
    clippy::large_enum_variant,
    reason = "it is only ever part of a static"
)]
pub enum Tags {
    /// Lookups cannot select it by tag.
    None,
    /// They come with the resource.
    Included,
    /// With ELB's DescribeTags, twenty resources at a time.
    Elb,
    /// With one call for each resource, whose key is that field.
    Each {
        call: Call,
        key: &'static str,
        layout: TagLayout,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagLayout {
    /// Each result is a key and a value.
    Pairs,
    /// The result is one object.
    Map,
}

impl Tags {
    /// The IAM action that reads them, if that takes a call of its own.
    pub fn action(&self) -> Option<String> {
        match self {
            Self::None | Self::Included => None,
            Self::Elb => Some("elasticloadbalancing:DescribeTags".to_owned()),
            Self::Each { call, .. } => Some(call.action()),
        }
    }
}

/// How single resources are read. Only those that a file names are.
#[derive(Debug)]
pub struct Item {
    pub purpose: Purpose,
    pub reader: Reader,
    /// The most keys that one call takes.
    pub batch: usize,
    /// The key to ask for, given an id and the name that it reveals. Without one, the list decides.
    pub key: fn(&str, Option<&str>) -> Option<String>,
}

impl Item {
    /// The `batch` of a call that takes no key, since it lists every resource that a key could name.
    pub const ALL: usize = usize::MAX;
}

/// When a kind's [`Item`] call is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// In place of the list, for a name or an id that gives a key.
    Direct,
    /// For an id that the list does not show, because the list hides some.
    ConfirmId,
    /// For an id or a name that the list does not show, because the list lags.
    ConfirmIdOrName,
    /// For every resource in use, because the list does not tell its state.
    State,
}
