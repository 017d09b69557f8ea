//! AWS: one endpoint for every service, account and region.

mod acm;
mod ec2;
mod elb;
mod endpoint;
mod iam;
mod region;
mod resource;
mod signature;
mod ssm;
mod stale;
mod sts;
mod throttle;
mod waf;
mod wire;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;

pub(crate) use self::endpoint::actions;
pub use self::iam::Role;
pub use self::region::Region;
pub use self::resource::{Kind, Resource};
use crate::http;
use crate::support::Shared;
use crate::traffic::Traffic;

#[derive(Clone, Debug, Default)]
pub struct AwsSettings {
    /// Caps every page, whatever size the caller asks for.
    pub page_size: Option<usize>,
    /// Enforces the documented token buckets, per account, region and service.
    pub throttle: bool,
    /// How long new role sessions last, in place of the duration asked for.
    pub credential_life: Option<Duration>,
}

/// An account and a region.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Place {
    account: String,
    region: String,
}

impl Place {
    fn partition(&self) -> &'static str {
        let prefixes = [
            ("cn-", "aws-cn"),
            ("us-gov-", "aws-us-gov"),
            ("eusc-", "aws-eusc"),
            ("us-iso-", "aws-iso"),
            ("us-isob-", "aws-iso-b"),
            ("eu-isoe-", "aws-iso-e"),
            ("us-isof-", "aws-iso-f"),
        ];
        prefixes
            .iter()
            .find(|(prefix, _)| self.region.starts_with(prefix))
            .map_or("aws", |(_, name)| name)
    }

    fn arn(&self, service: &str, resource: &str) -> String {
        format!(
            "arn:{}:{service}:{}:{}:{resource}",
            self.partition(),
            self.region,
            self.account
        )
    }
}

#[derive(Default)]
struct State {
    settings: AwsSettings,
    stores: HashMap<Place, region::Store>,
    roles: HashMap<String, iam::Policy>,
    /// By access key.
    sessions: HashMap<String, iam::Session>,
    buckets: throttle::Buckets,
}

#[derive(Clone)]
pub struct Aws {
    url: String,
    state: Shared<State>,
}

impl Aws {
    /// The account of the identity that [`Aws::env`] gives.
    pub const HOME_ACCOUNT: &str = "999999999999";

    pub(crate) fn start(runtime: &Handle, traffic: &Arc<Traffic>) -> Self {
        let (listener, url) = http::bind();
        let aws = Self {
            url,
            state: Shared::default(),
        };
        http::serve(runtime, listener, traffic, aws.clone());
        aws
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn configure(&self, change: impl FnOnce(&mut AwsSettings)) {
        change(&mut self.state.lock().settings);
    }

    /// The variables that point a process here, as a user of [`Aws::HOME_ACCOUNT`]. They set no region.
    pub fn env(&self) -> Vec<(&'static str, String)> {
        self.env_as(Self::HOME_ACCOUNT)
    }

    /// Like [`Aws::env`], as a user of the account with this id, or as the role with this ARN.
    pub fn env_as(&self, account_or_role: &str) -> Vec<(&'static str, String)> {
        let session = iam::Session::lasting(account_or_role);
        self.state
            .lock()
            .sessions
            .insert(session.key.clone(), session.clone());
        vec![
            ("AWS_ENDPOINT_URL", self.url.clone()),
            ("AWS_ACCESS_KEY_ID", session.key),
            ("AWS_SECRET_ACCESS_KEY", session.secret),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
            ("AWS_CONFIG_FILE", "/dev/null".into()),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null".into()),
        ]
    }

    /// Every id and ARN that ever existed, in any account and region.
    pub fn issued_ids(&self) -> BTreeSet<String> {
        self.state
            .lock()
            .stores
            .values()
            .flat_map(|store| store.issued.iter().cloned())
            .collect()
    }
}
