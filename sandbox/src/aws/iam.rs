//! Roles, what they may do, and the credentials that have been handed out.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::wire::{Error, Input, Protocol};
use super::{Aws, State};
use crate::support::{Shared, random_hex};

#[derive(Default)]
pub(super) struct Policy {
    pub distrusts: bool,
    pub external_id: Option<String>,
    /// If it is set, the role can be assumed under this session name alone.
    pub session_name: Option<String>,
    denied: BTreeSet<String>,
    /// If it is set, every other action is denied. Each is written `service:Action`.
    allowed: Option<BTreeSet<String>>,
    denied_parameters: BTreeSet<String>,
    /// Error codes, by action.
    refusals: BTreeMap<String, &'static str>,
}

impl Policy {
    /// Fails unless `caller` may make the call.
    pub fn check(&self, caller: &str, service: &str, input: &Input) -> Result<(), Error> {
        let protocol = Protocol::of(service);
        let action = input.action.as_str();
        let permission = match action {
            "ListBuckets" => "s3:ListAllMyBuckets".to_owned(),
            _ => format!("{service}:{action}"),
        };
        let is_unlisted = self
            .allowed
            .as_ref()
            .is_some_and(|allowed| !allowed.contains(&permission));
        if self.denied.contains(action) || is_unlisted && service != "sts" {
            return Err(protocol.denied(caller, &permission));
        }
        // One denied name fails the whole call.
        let names = input.list("Names");
        if let Some(name) = names
            .iter()
            .find(|name| self.denied_parameters.contains(**name))
        {
            return Err(protocol.denied(caller, &format!("{permission} on resource: {name}")));
        }
        match self.refusals.get(action) {
            Some(code) => Err(Error::new(
                403,
                code,
                "The account needs a subscription for the service",
            )),
            None => Ok(()),
        }
    }
}

#[derive(Clone)]
pub(super) struct Session {
    pub key: String,
    pub secret: String,
    pub account: String,
    pub role: Option<String>,
    pub name: String,
    /// The session token and expiry of temporary credentials.
    pub temporary: Option<(String, Timestamp)>,
}

impl Session {
    pub fn lasting(account_or_role: &str) -> Self {
        let role_account = account_or_role.split(':').nth(4);
        Self {
            key: format!("SANDBOX{}", random_hex(13).to_uppercase()),
            secret: random_hex(40),
            account: role_account.unwrap_or(account_or_role).into(),
            role: role_account.map(|_| account_or_role.into()),
            name: "sandbox".into(),
            temporary: None,
        }
    }

    /// The ARN that GetCallerIdentity gives. A session's leaves out the role's path.
    pub fn arn(&self, partition: &str) -> String {
        let Self { account, name, .. } = self;
        match self.role.as_ref().and_then(|role| role.rsplit('/').next()) {
            Some(role) => format!("arn:{partition}:sts::{account}:assumed-role/{role}/{name}"),
            None => format!("arn:{partition}:iam::{account}:user/{name}"),
        }
    }
}

/// An IAM role. At first it trusts every caller and may read everything in its account.
#[derive(Clone)]
pub struct Role {
    arn: String,
    state: Shared<State>,
}

impl Aws {
    /// Creates the role unless it exists. Only roles created here can be assumed.
    pub fn role(&self, arn: &str) -> Role {
        assert!(
            arn.starts_with("arn:") && arn.contains(":role/"),
            "{arn} is not a role's ARN"
        );
        Role {
            arn: arn.into(),
            state: self.state.clone(),
        }
        .edit(|_| ())
    }

    /// Ends every role session now, before the time that its holder was told.
    pub fn expire_sessions(&self) {
        for (_, expires) in self
            .state
            .lock()
            .sessions
            .values_mut()
            .filter_map(|session| session.temporary.as_mut())
        {
            *expires = Timestamp::UNIX_EPOCH;
        }
    }
}

impl Role {
    pub fn arn(&self) -> &str {
        &self.arn
    }

    /// Makes the trust policy require this external id.
    pub fn external_id(&self, id: &str) -> Self {
        self.edit(|policy| policy.external_id = Some(id.into()))
    }

    /// Makes the trust policy require this session name.
    pub fn session_name(&self, name: &str) -> Self {
        self.edit(|policy| policy.session_name = Some(name.into()))
    }

    /// Whether the role can be assumed at all.
    pub fn trusting(&self, trusting: bool) -> Self {
        self.edit(|policy| policy.distrusts = !trusting)
    }

    /// Denies an action, written `DescribeTags` or `elasticloadbalancing:DescribeTags`, to present sessions too.
    pub fn deny(&self, action: &str) -> Self {
        self.edit(|policy| policy.denied.extend([bare(action)]))
    }

    /// Denies every action but these, which are written as a policy has them.
    pub fn allow_only(&self, actions: impl IntoIterator<Item = String>) -> Self {
        self.edit(|policy| policy.allowed = Some(actions.into_iter().collect()))
    }

    pub fn deny_parameter(&self, name: &str) -> Self {
        self.edit(|policy| policy.denied_parameters.extend([name.into()]))
    }

    /// Answers an action with this error code, such as `OptInRequired`.
    pub fn refuse(&self, action: &str, code: &'static str) -> Self {
        self.edit(|policy| policy.refusals.extend([(bare(action), code)]))
    }

    /// Undoes [`Role::deny`].
    pub fn allow(&self, action: &str) -> Self {
        let action = bare(action);
        self.edit(|policy| policy.denied.retain(|denied| *denied != action))
    }

    fn edit(&self, change: impl FnOnce(&mut Policy)) -> Self {
        change(self.state.lock().roles.entry(self.arn.clone()).or_default());
        self.clone()
    }
}

fn bare(action: &str) -> String {
    let name = action.split_once(':').map_or(action, |(_, name)| name);
    assert!(
        super::actions().any(|known| known == name),
        "the sandbox has no action {action}"
    );
    name.into()
}
