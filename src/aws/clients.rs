//! The settings, connections, pacing and answers that all runs in one partition share.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use aws_config::credential_process::CredentialProcessProvider;
use aws_config::environment::{
    EnvironmentVariableCredentialsProvider, EnvironmentVariableRegionProvider,
};
use aws_config::identity::IdentityCache;
use aws_config::meta::credentials::CredentialsProviderChain;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::ProfileFileRegionProvider;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, SdkConfig};
use aws_types::os_shim_internal::{Env, Fs};
use aws_types::service_config::ServiceConfigKey;
use parking_lot::Mutex;

use super::failure::Failure;
use super::shared::SharedAnswers;
use crate::base::arn::{AccountId, Region};
use crate::base::pace::Bucket;
use crate::catalog::{Destination, Rate, Service};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// For one attempt at one call.
const CALL_TIMEOUT: Duration = Duration::from_secs(20);

/// Whoever ran `aws login` has the AWS CLI, which can renew that session. The SDK's own support would
/// bring in a second cryptography library.
const EXPORT_CREDENTIALS: &str = "aws configure export-credentials --format process";

/// One client of each sort, so that accounts share connections. Each call brings its own credentials.
pub struct Clients {
    pub config: SdkConfig,
    /// Where STS is asked. Its tokens are valid in every region, including those that must be
    /// switched on, so no repository's settings need to have a say.
    pub sts_region: Region,
    pub answers: SharedAnswers,
    elb: OnceLock<aws_sdk_elasticloadbalancingv2::Client>,
    sts: OnceLock<aws_sdk_sts::Client>,
    http: OnceLock<reqwest::Result<reqwest::Client>>,
    buckets: Mutex<HashMap<Quota, Bucket>>,
}

/// The calls that count against one of AWS's rate limits.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Quota {
    pub account: AccountId,
    /// `None` for a global service.
    pub region: Option<Region>,
    /// A service, or one of its operations.
    pub name: &'static str,
}

/// The URL of a service, and the region that calls to it are signed for.
pub struct Target {
    pub url: String,
    pub signing_region: String,
}

/// The region from `AWS_REGION` or the profile. The SDK's default chain would also wait for an
/// instance metadata service that is rarely there.
pub fn configured_region() -> RegionProviderChain {
    RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new())
        .or_else(ProfileFileRegionProvider::new())
}

/// Whether the selected profile, or one that it takes its credentials from, is one of `aws login`.
async fn profile_uses_login() -> bool {
    let loaded =
        aws_config::profile::load(&Fs::real(), &Env::real(), &Default::default(), None).await;
    let Ok(profiles) = loaded else {
        return false;
    };
    let selected = profiles.get_profile(profiles.selected_profile());
    let sources = std::iter::successors(selected, |profile| {
        profiles.get_profile(profile.get("source_profile")?)
    });
    // A profile may name itself as its source.
    sources
        .take(10)
        .any(|profile| profile.get("login_session").is_some())
}

impl Clients {
    /// Loads the process's AWS settings. `main_region` serves where they name no region.
    pub async fn load(main_region: Region) -> Self {
        let region = configured_region().or_else(aws_config::Region::new(main_region.to_string()));
        let timeouts = TimeoutConfig::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .operation_attempt_timeout(CALL_TIMEOUT);
        let mut loader = aws_config::defaults(BehaviorVersion::latest())
            .region(region)
            .timeout_config(timeouts.build())
            // Both are done here, in the same way for the SDK's calls as for the rest.
            .retry_config(RetryConfig::disabled())
            .identity_cache(IdentityCache::no_cache());
        if profile_uses_login().await {
            let chain = CredentialsProviderChain::first_try(
                "Environment",
                EnvironmentVariableCredentialsProvider::new(),
            )
            .or_else(
                "AwsCli",
                CredentialProcessProvider::new(EXPORT_CREDENTIALS.to_owned()),
            );
            loader = loader.credentials_provider(chain);
        }
        let config = loader.load().await;
        let configured = config
            .region()
            .and_then(|region| region.as_ref().parse::<Region>().ok());
        let sts_region = configured
            .filter(|region| region.partition() == main_region.partition())
            .unwrap_or(main_region);
        Self {
            config,
            sts_region,
            answers: SharedAnswers::default(),
            elb: OnceLock::new(),
            sts: OnceLock::new(),
            http: OnceLock::new(),
            buckets: Mutex::default(),
        }
    }

    pub fn elb(&self) -> &aws_sdk_elasticloadbalancingv2::Client {
        self.elb
            .get_or_init(|| aws_sdk_elasticloadbalancingv2::Client::new(&self.config))
    }

    pub fn sts(&self) -> &aws_sdk_sts::Client {
        self.sts
            .get_or_init(|| aws_sdk_sts::Client::new(&self.config))
    }

    pub fn http(&self) -> Result<&reqwest::Client, Failure> {
        let client = self.http.get_or_init(|| {
            reqwest::Client::builder()
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(CONNECT_TIMEOUT)
                .timeout(CALL_TIMEOUT)
                .build()
        });
        client.as_ref().map_err(|error| Failure::unanswered(error))
    }

    /// Where a service is reached, by the same settings as the SDK follows.
    pub fn target(&self, service: &Service, region: &Region) -> Target {
        let endpoint = (service.endpoint)(Destination {
            region,
            fips: self.config.use_fips() == Some(true),
            dual_stack: self.config.use_dual_stack() == Some(true),
        });
        let configured = self.configured_url(service);
        Target {
            url: configured.unwrap_or_else(|| format!("https://{}", endpoint.host)),
            signing_region: endpoint.signing_region,
        }
    }

    /// The URL from `AWS_ENDPOINT_URL_…`, `AWS_ENDPOINT_URL` or the profile, if there is one.
    fn configured_url(&self, service: &Service) -> Option<String> {
        let key = ServiceConfigKey::builder()
            .service_id(service.sdk_id)
            .env("AWS_ENDPOINT_URL")
            .profile("endpoint_url")
            .build()
            .ok()?;
        let own = self
            .config
            .service_config()
            .and_then(|config| config.load_config(key));
        own.filter(|url| !url.is_empty())
            .or_else(|| self.config.endpoint_url().map(str::to_owned))
    }

    /// Takes a turn to call, and tells how long it is until then.
    pub fn take_turn(&self, quota: Quota, rate: Rate) -> Duration {
        let interval = Duration::from_secs(1) / rate.per_second;
        let mut buckets = self.buckets.lock();
        let bucket = buckets
            .entry(quota)
            .or_insert_with(|| Bucket::new(rate.burst, interval));
        bucket.take(Instant::now())
    }
}
