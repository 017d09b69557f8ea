//! The catalog's entries, in one file for each AWS service.

mod acm;
mod cloudfront;
mod cognito;
mod ec2;
mod ecr;
mod efs;
mod eks;
mod elasticache;
mod elb;
mod iam;
mod kms;
mod opensearch;
mod prometheus;
mod rds;
mod route53;
mod s3;
mod secrets;
mod sns;
mod sqs;
mod ssm;
mod waf;

use std::collections::BTreeSet;

use super::call::Scope;
use super::kind::Kind;
use super::resource::{Resource, arn_hash};
use super::spec::{Field, Form, List, NameRule, Selector, Spec, Tags};

pub use elb::SERVICE as ELB;

impl Kind {
    /// The kind's entry in the catalog.
    pub fn spec(self) -> &'static Spec {
        match self {
            Self::TargetGroup => &elb::TARGET_GROUP,
            Self::Vpc => &ec2::VPC,
            Self::LoadBalancer => &elb::LOAD_BALANCER,
            Self::EndpointService => &ec2::ENDPOINT_SERVICE,
            Self::Subnet => &ec2::SUBNET,
            Self::SecurityGroup => &ec2::SECURITY_GROUP,
            Self::Certificate => &acm::CERTIFICATE,
            Self::WebAcl => &waf::WEB_ACL,
            Self::Parameter => &ssm::PARAMETER,
            Self::IamRole => &iam::ROLE,
            Self::S3Bucket => &s3::BUCKET,
            Self::EcrRepository => &ecr::REPOSITORY,
            Self::Ami => &ec2::IMAGE,
            Self::EbsVolume => &ec2::VOLUME,
            Self::DbInstance => &rds::INSTANCE,
            Self::DbCluster => &rds::CLUSTER,
            Self::ElastiCache => &elasticache::CACHE,
            Self::OpenSearchDomain => &opensearch::DOMAIN,
            Self::SecretArn => &secrets::SECRET,
            Self::KmsKey => &kms::KEY,
            Self::FileSystem => &efs::FILE_SYSTEM,
            Self::AccessPoint => &efs::ACCESS_POINT,
            Self::HostedZone => &route53::HOSTED_ZONE,
            Self::EksCluster => &eks::CLUSTER,
            Self::SqsQueue => &sqs::QUEUE,
            Self::SnsTopic => &sns::TOPIC,
            Self::ElasticIp => &ec2::ELASTIC_IP,
            Self::PrefixList => &ec2::PREFIX_LIST,
            Self::VpcEndpoint => &ec2::VPC_ENDPOINT,
            Self::Listener => &elb::LISTENER,
            Self::Distribution => &cloudfront::DISTRIBUTION,
            Self::PrometheusWorkspace => &prometheus::WORKSPACE,
            Self::UserPool => &cognito::USER_POOL,
        }
    }

    /// Its lookup function, such as `targetGroup`.
    pub fn name(self) -> &'static str {
        self.spec().function
    }

    /// What messages call it, such as `target group`.
    pub fn noun(self) -> &'static str {
        self.spec().noun
    }

    /// So many of it in words, such as `2 target groups`.
    pub fn count(self, number: usize) -> String {
        let noun = self.noun();
        match noun.strip_suffix("ory") {
            _ if number == 1 => format!("1 {noun}"),
            Some(stem) => format!("{number} {stem}ories"),
            None => format!("{number} {noun}s"),
        }
    }

    /// `a` or `an`, as its noun needs.
    pub fn article(self) -> &'static str {
        // The letters whose names start with a vowel matter only in abbreviations, such as SQS.
        let starts_with_vowel = self
            .noun()
            .starts_with(['a', 'e', 'i', 'o', 'A', 'E', 'I', 'O', 'S']);
        if starts_with_vowel { "an" } else { "a" }
    }

    /// Whether a recreated one may have lost what the old one stored.
    pub fn holds_data(self) -> bool {
        self.spec().holds_data
    }

    /// Whether one list covers all regions.
    pub fn is_global(self) -> bool {
        self.spec().service.scope == Scope::Global
    }

    /// The field of that name, or the id for `None`.
    pub fn field(self, name: Option<&str>) -> Option<&'static Field> {
        let mut fields = self.spec().fields.iter();
        fields.find(|field| name.is_none_or(|name| field.name == name))
    }

    /// Whether a lookup of this kind takes the selector. Only its plural takes `count`.
    pub fn takes(self, selector: Selector) -> bool {
        let spec = self.spec();
        let has_names = spec.name_rule != NameRule::Nameless;
        match selector {
            Selector::Name => has_names,
            Selector::Prefix => has_names && !matches!(spec.list, List::None),
            Selector::Tag => !matches!(spec.tags, Tags::None),
            Selector::Account | Selector::Field => true,
            Selector::Region => !self.is_global(),
            Selector::Count => spec.plural.is_some(),
            Selector::Pick => spec.pick.is_some(),
            Selector::Vpc
            | Selector::LoadBalancer
            | Selector::Port
            | Selector::Owner
            | Selector::Private => spec.selectors.contains(&selector),
        }
    }

    /// Whether its tags take a read of their own.
    pub fn reads_tags_apart(self) -> bool {
        matches!(self.spec().tags, Tags::Elb | Tags::Each { .. })
    }

    /// The IAM actions that find its resources and prove an id dead. Tags may take one more.
    pub fn read_actions(self) -> BTreeSet<String> {
        let spec = self.spec();
        let mut actions: BTreeSet<String> = match &spec.list {
            List::Whole(readers) => readers.iter().map(|reader| reader.action()).collect(),
            List::Names(call) => [call.action()].into(),
            List::Search(reader) => [reader.action()].into(),
            List::None => BTreeSet::new(),
        };
        actions.extend(spec.item.iter().map(|item| item.reader.action()));
        actions
    }
}

impl Resource {
    /// What a lookup of `kind` gives for that field, or without one.
    pub fn value(&self, kind: Kind, field: Option<&str>) -> Option<String> {
        let field = kind.field(field)?;
        let is_first = kind.field(None)?.name == field.name;
        match (self.field(field.name), &field.form) {
            (Some(stored), _) => Some(stored.to_owned()),
            (None, Form::Hash) => Some(arn_hash(&self.id)),
            (None, Form::Id(_)) if is_first => Some(self.id.clone()),
            (None, Form::Id(_) | Form::IdOf(_) | Form::Plain) => None,
        }
    }

    /// Every value that picks out this resource.
    pub fn identities(&self, kind: Kind) -> impl Iterator<Item = &str> {
        let fields = kind.spec().fields.iter().filter(|field| field.identifies());
        let stored = fields.filter_map(|field| self.field(field.name));
        let others = self.other_ids.iter().map(String::as_str);
        [self.id.as_str()].into_iter().chain(stored).chain(others)
    }
}
