//! Roles, what they may do, and the credentials that have been handed out.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Aws, State};
use crate::support::{Shared, random_hex};

#[derive(Default)]
pub(super) struct Policy {
    pub distrusts: bool,
    pub external_id: Option<String>,
    pub denied: BTreeSet<String>,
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

    /// Whether the role can be assumed at all.
    pub fn trusting(&self, trusting: bool) -> Self {
        self.edit(|policy| policy.distrusts = !trusting)
    }

    /// Denies an action, written `DescribeTags` or `elasticloadbalancing:DescribeTags`, to present sessions too.
    pub fn deny(&self, action: &str) -> Self {
        self.edit(|policy| policy.denied.extend([bare(action)]))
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
