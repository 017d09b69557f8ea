//! Reads AWS. Nothing here writes to it, and no answer is kept beyond its run.

mod acm;
mod call;
mod ec2;
mod elb;
mod identity;
mod reader;
mod ssm;
mod waf;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aws_config::environment::EnvironmentVariableRegionProvider;
use aws_config::identity::IdentityCache;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::ProfileFileRegionProvider;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, SdkConfig};
use tokio::sync::OnceCell;

use crate::base::arn::{AccountId, Region, RoleArn};
use crate::base::pace::Bucket;
use crate::server::settings::Grant;
use parking_lot::Mutex;
pub use reader::Reader;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// For one attempt at one call.
const CALL_TIMEOUT: Duration = Duration::from_secs(20);

/// The process's own identity, its connections, and the role sessions that it holds.
#[derive(Default)]
pub struct Aws {
    clients: OnceCell<Clients>,
    sessions: identity::Sessions,
    buckets: Mutex<HashMap<(AccountId, Region, &'static str), Bucket>>,
}

/// Whose answers an environment gets.
#[derive(Clone, Debug)]
pub struct Access {
    pub account: AccountId,
    pub region: Region,
    pub identity: Identity,
}

#[derive(Clone, Debug)]
pub enum Identity {
    /// The command line's: the caller's own, or a role that the caller assumes unless it is that role.
    Caller(Option<RoleArn>),
    /// The server's: always a role, within what the grant allows.
    Granted {
        role: RoleArn,
        grant: Arc<Grant>,
        session_name: String,
    },
}

/// One client for each service, so that accounts share connections. Each call brings its own credentials.
struct Clients {
    config: SdkConfig,
    acm: OnceLock<aws_sdk_acm::Client>,
    elb: OnceLock<aws_sdk_elasticloadbalancingv2::Client>,
    ssm: OnceLock<aws_sdk_ssm::Client>,
    sts: OnceLock<aws_sdk_sts::Client>,
    waf: OnceLock<aws_sdk_wafv2::Client>,
    http: OnceLock<reqwest::Result<reqwest::Client>>,
}

impl Aws {
    /// `fallback` serves credential sources that call STS when no region is set.
    async fn clients(&self, fallback: &Region) -> &Clients {
        let load = async || {
            // The default chain would also wait for an instance metadata service that is rarely there.
            let region = RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new())
                .or_else(ProfileFileRegionProvider::new())
                .or_else(aws_config::Region::new(fallback.to_string()));
            let timeouts = TimeoutConfig::builder()
                .connect_timeout(CONNECT_TIMEOUT)
                .operation_attempt_timeout(CALL_TIMEOUT);
            let loader = aws_config::defaults(BehaviorVersion::latest())
                .region(region)
                .timeout_config(timeouts.build())
                // Both are done here, in the same way for EC2 as for the rest.
                .retry_config(RetryConfig::disabled())
                .identity_cache(IdentityCache::no_cache());
            Clients {
                config: loader.load().await,
                acm: OnceLock::new(),
                elb: OnceLock::new(),
                ssm: OnceLock::new(),
                sts: OnceLock::new(),
                waf: OnceLock::new(),
                http: OnceLock::new(),
            }
        };
        self.clients.get_or_init(load).await
    }
}
