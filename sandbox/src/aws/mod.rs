//! AWS: one endpoint for every service, account and region.

mod acm;
mod databases;
mod ec2;
mod edge;
mod elb;
mod endpoint;
mod iam;
mod kind;
mod place;
mod protocol;
mod record;
mod region;
mod resource;
mod security;
mod signature;
mod ssm;
mod stale;
mod storage;
mod store;
mod sts;
mod throttle;
mod waf;
mod wire;
mod workloads;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;

pub(crate) use self::endpoint::actions;
pub use self::iam::Role;
pub use self::kind::Kind;
use self::place::Place;
pub use self::region::Region;
pub use self::resource::Resource;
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
    /// How far AWS's clock is ahead of the caller's. From five minutes on, signatures fail.
    pub clock_ahead: Duration,
    /// Regions that [`Aws::HOME_ACCOUNT`] has not switched on, so that its keys are unknown there.
    pub opt_in_regions: Vec<String>,
}

#[derive(Default)]
struct State {
    settings: AwsSettings,
    stores: HashMap<Place, store::Store>,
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

    /// What replies hold wherever the real ones can hold a secret.
    pub const PLANTED_SECRET: &str = kind::PLANTED_SECRET;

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
