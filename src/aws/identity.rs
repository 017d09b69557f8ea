//! Credentials for an environment: its role, assumed and cached, and proven to be in the right account.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use parking_lot::Mutex;

use super::access::{Access, Identity};
use super::caller::{Caller, Limit, pause_after, send};
use super::clients::{Clients, configured_region};
use super::failure::{Class, Failure};
use super::refused_role::RefusedRole;
use crate::base::arn::{AccountId, Arn, Region, RoleArn};
use crate::base::failure::NeedsPerson;
use crate::catalog::{Rate, Scope};

/// Credentials are renewed this long before they expire, so that they last a whole run.
const MARGIN: Duration = Duration::from_secs(300);
/// How often the process's own source of credentials is asked before a run gives up.
const FETCH_ATTEMPTS: u32 = 3;
const STS: Limit = Limit {
    name: "sts",
    scope: Scope::Regional,
    rate: Rate::new(30, 30),
};

/// The process's own identity, its connections, and the role sessions that it holds.
#[derive(Default)]
pub struct Aws {
    /// By partition.
    clients: tokio::sync::Mutex<HashMap<&'static str, Arc<Clients>>>,
    sessions: Mutex<HashMap<Holder, Slot>>,
}

/// One holder's credentials. It stays locked while they are fetched.
type Slot = Arc<tokio::sync::Mutex<Option<Credentials>>>;

/// Whose credentials a cache entry holds.
#[derive(PartialEq, Eq, Hash)]
enum Holder {
    Process { partition: &'static str },
    Session(RoleSession),
}

/// Everything that AssumeRole is told.
#[derive(Clone, PartialEq, Eq, Hash)]
struct RoleSession {
    role: RoleArn,
    external_id: Option<String>,
    name: String,
}

impl Aws {
    /// Proves that the identity can be had and is in the right account.
    pub async fn verify(&self, access: &Access) -> anyhow::Result<()> {
        self.credentials(access, None).await.map(drop)
    }

    /// The account of the process's own identity, and the region that its settings name, if any.
    pub async fn caller(&self) -> anyhow::Result<(AccountId, Option<Region>)> {
        let configured = configured_region().region().await;
        let region: Option<Region> = configured.and_then(|region| region.as_ref().parse().ok());
        // The account serves only to pace the one call that finds it out.
        let access = Access {
            account: "000000000000".parse().map_err(anyhow::Error::msg)?,
            region: region.clone().unwrap_or_else(Region::standard),
            identity: Identity::Caller(None),
        };
        let arn = self.own_arn(&access).await?;
        let account = Arn::parse(&arn).and_then(|arn| arn.account.parse().ok());
        Ok((
            account.context("AWS names no account for the credentials")?,
            region,
        ))
    }

    /// The ARN of the process's own identity, in the partition of `access.region`.
    pub async fn own_arn(&self, access: &Access) -> anyhow::Result<String> {
        let clients = self.clients(&access.region).await;
        let caller = self.own_caller(&clients, access, None).await?;
        let answer = send!(
            &caller,
            aws_sdk_sts,
            STS,
            clients.sts().get_caller_identity()
        );
        let identity = answer.context("AWS does not say whose the credentials are")?;
        Ok(identity.arn.unwrap_or_default())
    }

    /// The clients for the region's partition.
    pub(super) async fn clients(&self, region: &Region) -> Arc<Clients> {
        let mut by_partition = self.clients.lock().await;
        if let Some(clients) = by_partition.get(region.partition()) {
            return clients.clone();
        }
        let clients = Arc::new(Clients::load(region.main_region()).await);
        by_partition.insert(region.partition(), clients.clone());
        clients
    }

    /// Credentials for the account. `rejected` are earlier ones that AWS called expired.
    pub(super) async fn credentials(
        &self,
        access: &Access,
        rejected: Option<&Credentials>,
    ) -> anyhow::Result<Credentials> {
        let clients = self.clients(&access.region).await;
        let session = match &access.identity {
            Identity::Granted {
                role,
                external_id,
                session_name,
                ..
            } => RoleSession {
                role: role.clone(),
                external_id: external_id.clone(),
                name: session_name.clone(),
            },
            Identity::Caller(role) => {
                let own = self
                    .own_caller(&clients, access, rejected)
                    .await?
                    .credentials;
                let arn = self.own_arn(access).await?;
                let Some(role) = role.as_ref().filter(|role| !is_session_of(&arn, role)) else {
                    return check_account(access, &arn).map(|()| own);
                };
                RoleSession {
                    role: role.clone(),
                    external_id: None,
                    name: "arnsync".to_owned(),
                }
            }
        };
        check_account(access, session.role.as_str())?;
        let assumed = self.assume(&clients, access, &session);
        self.cached(Holder::Session(session.clone()), rejected, assumed)
            .await
    }

    /// The holder's credentials while they last. Runs that ask together share one `fetch`.
    async fn cached(
        &self,
        holder: Holder,
        rejected: Option<&Credentials>,
        fetch: impl Future<Output = anyhow::Result<Credentials>>,
    ) -> anyhow::Result<Credentials> {
        let slot = self.slot(holder);
        let mut slot = slot.lock().await;
        let is_good = |held: &Credentials| last_a_run(held) && Some(held) != rejected;
        let credentials = match slot.take().filter(is_good) {
            Some(held) => held,
            None => fetch.await?,
        };
        Ok(slot.insert(credentials).clone())
    }

    fn slot(&self, holder: Holder) -> Slot {
        let mut sessions = self.sessions.lock();
        // Before the map grows, it drops the sessions that have ended, such as those of removed environments.
        if sessions.len() == sessions.capacity() {
            sessions.retain(|_, slot| match Arc::get_mut(slot) {
                Some(unused) => unused.get_mut().as_ref().is_some_and(last_a_run),
                None => true,
            });
            let kept = sessions.len();
            sessions.reserve(kept);
        }
        sessions.entry(holder).or_default().clone()
    }

    /// Calls STS as the process itself.
    async fn own_caller<'a>(
        &self,
        clients: &'a Clients,
        access: &'a Access,
        rejected: Option<&Credentials>,
    ) -> anyhow::Result<Caller<'a>> {
        let partition = access.region.partition();
        let fetch = own_credentials(clients);
        Ok(Caller {
            clients,
            access,
            region: &clients.sts_region,
            credentials: self
                .cached(Holder::Process { partition }, rejected, fetch)
                .await?,
        })
    }

    async fn assume(
        &self,
        clients: &Clients,
        access: &Access,
        session: &RoleSession,
    ) -> anyhow::Result<Credentials> {
        let role = &session.role;
        let request = clients
            .sts()
            .assume_role()
            .role_arn(role.as_str())
            .role_session_name(&session.name)
            .set_external_id(session.external_id.clone());
        let mut caller = self.own_caller(clients, access, None).await?;
        let mut answer = send!(&caller, aws_sdk_sts, STS, &request);
        if answer
            .as_ref()
            .is_err_and(|failure| failure.class == Class::Expired)
        {
            caller = self
                .own_caller(clients, access, Some(&caller.credentials))
                .await?;
            answer = send!(&caller, aws_sdk_sts, STS, &request);
        }
        let answer = match answer {
            Ok(answer) => answer,
            Err(failure) if failure.class == Class::Denied => {
                let own = self.own_arn(access).await.ok();
                anyhow::bail!(RefusedRole::message(role, &failure, own.as_deref()));
            }
            Err(failure) => anyhow::bail!("cannot assume {role}: {failure}"),
        };
        let granted = answer.assumed_role_user.zip(answer.credentials);
        let (user, keys) = granted.context("AssumeRole gave no credentials")?;
        check_account(access, &user.arn)?;
        Ok(Credentials::new(
            keys.access_key_id,
            keys.secret_access_key,
            Some(keys.session_token),
            SystemTime::try_from(keys.expiration).ok(),
            "AssumeRole",
        ))
    }
}

fn last_a_run(credentials: &Credentials) -> bool {
    let end = credentials.expiry();
    end.is_none_or(|end| SystemTime::now() + MARGIN < end)
}

/// Asks the process's source of credentials, and again if it is there but failed.
async fn own_credentials(clients: &Clients) -> anyhow::Result<Credentials> {
    let provider = clients
        .config
        .credentials_provider()
        .context("no source of AWS credentials")?;
    let mut attempts = 0;
    loop {
        attempts += 1;
        match provider.provide_credentials().await {
            Ok(credentials) => return Ok(credentials),
            Err(CredentialsError::ProviderError(_) | CredentialsError::ProviderTimedOut(_))
                if attempts < FETCH_ATTEMPTS =>
            {
                pause_after(attempts).await;
            }
            Err(error) => {
                let cause = Failure::unanswered(&error).message;
                anyhow::bail!("found no AWS credentials ({cause}); sign in, or set AWS_PROFILE");
            }
        }
    }
}

fn is_session_of(caller: &str, role: &RoleArn) -> bool {
    let start = format!("assumed-role/{}/", role.name());
    Arn::parse(caller).is_some_and(|caller| {
        caller.account == role.parts().account && caller.resource.starts_with(&start)
    })
}

fn check_account(access: &Access, arn: &str) -> anyhow::Result<()> {
    if Arn::parse(arn).is_some_and(|arn| arn.account == access.account.as_str()) {
        return Ok(());
    }
    let message = format!(
        "the identity {arn} is not in the environment's account, {}",
        access.account
    );
    let fix = "correct `account` or `role` in .arnsync.yaml, or use that account's credentials \
               and choose its environment with `-e`";
    Err(NeedsPerson::new(message, fix).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn sessions_that_have_ended_are_dropped_and_the_others_are_kept() {
        let aws = Aws::default();
        let hold = async |name: String, left: Duration| {
            let holder = Holder::Session(RoleSession {
                role: "arn:aws:iam::111111111111:role/arnsync".parse().unwrap(),
                external_id: None,
                name,
            });
            let fresh = Credentials::new("id", "key", None, Some(SystemTime::now() + left), "test");
            aws.cached(holder, None, async { Ok(fresh) }).await.unwrap()
        };
        let lasting = hold("lasting".to_owned(), 10 * MARGIN).await;
        for number in 0..1000 {
            hold(number.to_string(), Duration::ZERO).await;
        }
        assert!(aws.sessions.lock().len() < 20);
        assert_eq!(hold("lasting".to_owned(), 20 * MARGIN).await, lasting);
    }
}
