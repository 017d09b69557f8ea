//! Credentials for an environment: its role, assumed and cached, and proven to be in the right account.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, anyhow};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;

use super::call::{Caller, Class, Failure, send};
use super::{Access, Aws, Identity};
use crate::base::arn::{Arn, RoleArn};
use crate::base::failure::NeedsPerson;
use parking_lot::Mutex;

/// Credentials are renewed this long before they expire, so that they last a whole run.
const MARGIN: Duration = Duration::from_secs(300);

/// Everything that AssumeRole is told; `None` stands for the process's own identity.
type Key = Option<(RoleArn, Option<String>, String)>;

#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<Key, Arc<tokio::sync::Mutex<Option<Credentials>>>>>);

impl Sessions {
    /// Runs that ask together share one `fetch`. `rejected` are credentials that AWS called expired.
    async fn get(
        &self,
        key: Key,
        rejected: Option<&Credentials>,
        fetch: impl Future<Output = anyhow::Result<Credentials>>,
    ) -> anyhow::Result<Credentials> {
        let slot = self.0.lock().entry(key).or_default().clone();
        let mut slot = slot.lock().await;
        let lasting = |credentials: &Credentials| {
            credentials
                .expiry()
                .is_none_or(|end| SystemTime::now() + MARGIN < end)
        };
        match slot
            .take()
            .filter(|held| lasting(held) && Some(held) != rejected)
        {
            Some(held) => Ok(slot.insert(held).clone()),
            None => Ok(slot.insert(fetch.await?).clone()),
        }
    }
}

impl Aws {
    /// Proves that the identity can be had and is in the right account.
    pub async fn verify(&self, access: &Access) -> anyhow::Result<()> {
        self.credentials(access, None).await.map(drop)
    }

    /// The ARN of the process's own identity. Only `access.region` matters.
    pub async fn own_arn(&self, access: &Access) -> anyhow::Result<String> {
        let caller = self.own_caller(access, None).await?;
        let request = sts(&caller).get_caller_identity();
        let answer = send!(&caller, aws_sdk_sts, "sts:GetCallerIdentity", request);
        Ok(answer
            .context("AWS does not say whose the credentials are")?
            .arn
            .unwrap_or_default())
    }

    pub(super) async fn credentials(
        &self,
        access: &Access,
        rejected: Option<&Credentials>,
    ) -> anyhow::Result<Credentials> {
        let (role, external_id, name) = match &access.identity {
            Identity::Granted {
                role,
                grant,
                session_name,
            } => (role, grant.external_id.clone(), session_name.as_str()),
            Identity::Caller(role) => {
                let own = self.own_caller(access, rejected).await?.credentials;
                let arn = self.own_arn(access).await?;
                match role.as_ref().filter(|role| !is_session_of(&arn, role)) {
                    Some(role) => (role, None, "arnsync"),
                    None => return check_account(access, &arn).map(|()| own),
                }
            }
        };
        check_account(access, role.as_str())?;
        let key = Some((role.clone(), external_id.clone(), name.to_owned()));
        self.sessions
            .get(key, rejected, self.assume(access, role, external_id, name))
            .await
    }

    async fn own_caller<'a>(
        &'a self,
        access: &'a Access,
        rejected: Option<&Credentials>,
    ) -> anyhow::Result<Caller<'a>> {
        let clients = self.clients(&access.region).await;
        let fetch = async {
            let provider = clients
                .config
                .credentials_provider()
                .context("no source of AWS credentials")?;
            provider.provide_credentials().await.map_err(|error| {
                let cause = Failure::unanswered(&error).message;
                anyhow!("found no AWS credentials ({cause}); sign in, or set AWS_PROFILE")
            })
        };
        let credentials = self.sessions.get(None, rejected, fetch).await?;
        Ok(Caller {
            aws: self,
            clients,
            access,
            region: &access.region,
            credentials,
        })
    }

    async fn assume(
        &self,
        access: &Access,
        role: &RoleArn,
        external_id: Option<String>,
        name: &str,
    ) -> anyhow::Result<Credentials> {
        let mut caller = self.own_caller(access, None).await?;
        let request = sts(&caller)
            .assume_role()
            .role_arn(role.as_str())
            .role_session_name(name)
            .set_external_id(external_id);
        let mut answer = send!(&caller, aws_sdk_sts, "sts:AssumeRole", &request);
        if answer
            .as_ref()
            .is_err_and(|failure| failure.class == Class::Expired)
        {
            caller = self.own_caller(access, Some(&caller.credentials)).await?;
            answer = send!(&caller, aws_sdk_sts, "sts:AssumeRole", &request);
        }
        let answer = answer.map_err(|failure| match failure.class {
            Class::Denied => anyhow!(
                "cannot assume {role}: {failure}; the role must exist, and its trust policy must allow this \
                 identity and any external id"
            ),
            _ => anyhow!("cannot assume {role}: {failure}"),
        })?;
        let session = answer.assumed_role_user.zip(answer.credentials);
        let (user, keys) = session.context("AssumeRole gave no credentials")?;
        check_account(access, &user.arn)?;
        let expiry = SystemTime::try_from(keys.expiration).ok();
        Ok(Credentials::new(
            keys.access_key_id,
            keys.secret_access_key,
            Some(keys.session_token),
            expiry,
            "AssumeRole",
        ))
    }
}

fn sts<'a>(caller: &Caller<'a>) -> &'a aws_sdk_sts::Client {
    caller
        .clients
        .sts
        .get_or_init(|| aws_sdk_sts::Client::new(&caller.clients.config))
}

fn is_session_of(caller: &str, role: &RoleArn) -> bool {
    Arn::parse(caller).is_some_and(|caller| {
        caller.account == role.parts().account
            && caller
                .resource
                .starts_with(&format!("assumed-role/{}/", role.name()))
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
    Err(NeedsPerson::new(
        message,
        "correct `account` or `role` in .arnsync.yaml, or use that account's \
         credentials and choose its environment with `-e`",
    )
    .into())
}
