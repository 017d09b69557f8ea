//! Who is calling, what they may do, and how often.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;

use super::api::error;
use super::repository::Repository;
use super::{APP_ID, CLIENT_ID, GitHub, GitHubSettings, State, keys};
use crate::http::{Reply, Request};

/// A permission's name and level.
pub type Need = (&'static str, &'static str);

#[derive(Clone)]
pub struct Token {
    /// `None` for a plain token.
    pub installation: Option<u64>,
    /// `None` for all of the installation's.
    pub repositories: Option<BTreeSet<u64>>,
    pub permissions: BTreeMap<String, String>,
    pub expires: Timestamp,
    pub lag: u32,
    /// The person whose personal token it is.
    pub owner: Option<&'static str>,
}

impl Token {
    pub fn plain() -> Self {
        let mut permissions = GitHubSettings::default().permissions;
        // A workflow's token can never have this one.
        permissions.remove("members");
        Self {
            installation: None,
            repositories: None,
            permissions,
            expires: Timestamp::MAX,
            lag: 0,
            owner: None,
        }
    }

    pub fn login(&self) -> &'static str {
        if self.installation.is_some() {
            GitHub::BOT
        } else {
            self.owner.unwrap_or(GitHub::ACTIONS_BOT)
        }
    }

    pub fn may(&self, (name, level): Need) -> bool {
        allows(&self.permissions, name, level)
    }

    pub fn require(&self, need: Need) -> Result<(), Reply> {
        let accepted = format!("{}={}", need.0, need.1);
        let refusal = || not_accessible().header("x-accepted-github-permissions", accepted);
        self.may(need).then_some(()).ok_or_else(refusal)
    }
}

pub fn allows(permissions: &BTreeMap<String, String>, name: &str, level: &str) -> bool {
    permissions
        .get(name)
        .is_some_and(|held| held == level || (held == "write" && level == "read"))
}

pub fn not_accessible() -> Reply {
    error(403, "Resource not accessible by integration")
}

pub fn suspended() -> Reply {
    error(403, "This installation has been suspended")
}

pub fn bad_credentials() -> Reply {
    error(401, "Bad credentials")
}

pub fn primary_limit(limit: u64, reset: i64) -> Reply {
    with_quota(
        error(403, "API rate limit exceeded for installation."),
        limit,
        limit,
        reset,
    )
}

pub fn secondary_limit(status: u16, retry_after: Option<u64>) -> Reply {
    let reply = error(
        status,
        "You have exceeded a secondary rate limit. Please wait.",
    );
    retry_after
        .into_iter()
        .fold(reply, |reply, seconds| reply.header("retry-after", seconds))
}

fn with_quota(reply: Reply, limit: u64, used: u64, reset: i64) -> Reply {
    reply
        .header("x-ratelimit-limit", limit)
        .header("x-ratelimit-remaining", limit.saturating_sub(used))
        .header("x-ratelimit-used", used)
        .header("x-ratelimit-reset", reset)
        .header("x-ratelimit-resource", "core")
}

/// The secret in the Authorization header, in any of the three schemes.
pub fn credential(request: &Request) -> Option<String> {
    let (scheme, value) = request.header("authorization")?.split_once(' ')?;
    match scheme.to_lowercase().as_str() {
        "bearer" | "token" => Some(value.into()),
        "basic" => {
            let pair = String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok()?;
            Some(pair.strip_prefix("x-access-token:")?.into())
        }
        _ => None,
    }
}

pub fn check_jwt(request: &Request) -> Result<(), Reply> {
    let header = request
        .header("authorization")
        .and_then(|header| header.split_once(' '));
    let claims = header
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .and_then(|(_, token)| keys::APP.verify(token))
        .ok_or_else(|| error(401, "A JSON web token could not be decoded"))?;
    let now = Timestamp::now().as_second();
    let issuer = &claims["iss"];
    if *issuer != APP_ID && *issuer != APP_ID.to_string().as_str() && *issuer != CLIENT_ID {
        return Err(error(404, "Integration not found"));
    }
    let problem = match (claims["iat"].as_i64(), claims["exp"].as_i64()) {
        (issued, _) if issued.is_none_or(|issued| issued > now) => {
            "'Issued at' claim ('iat') must be an Integer representing a time in the past"
        }
        (_, expires) if expires.is_none_or(|expires| expires <= now) => {
            "'Expiration time' claim ('exp') must be a numeric value representing a future time"
        }
        (_, expires) if expires > Some(now + 600) => {
            "'Expiration time' claim ('exp') is too far in the future"
        }
        _ => return Ok(()),
    };
    Err(error(401, problem))
}

/// Which of GitHub's limits a call counts against.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

#[derive(Default)]
pub struct Usage {
    used: u64,
    reset: i64,
    writes: VecDeque<Instant>,
}

impl State {
    pub fn authenticate(&mut self, request: &Request) -> Result<Token, Reply> {
        let secret = credential(request).ok_or_else(|| error(401, "Requires authentication"))?;
        let token = self.tokens.get_mut(&secret).ok_or_else(bad_credentials)?;
        let lagging = token.lag > 0;
        token.lag = token.lag.saturating_sub(1);
        if lagging || token.expires <= Timestamp::now() {
            return Err(bad_credentials());
        }
        let token = token.clone();
        match token.installation.map(|id| self.installation(id)) {
            Some(None) => Err(bad_credentials()),
            Some(Some(installation)) if installation.suspended => Err(suspended()),
            _ => Ok(token),
        }
    }

    pub fn reaches(&self, token: &Token, repository: &Repository) -> bool {
        let installed = self
            .installation_of(repository)
            .map(|installation| installation.id);
        (token.installation.is_none() || token.installation == installed)
            && token
                .repositories
                .as_ref()
                .is_none_or(|ids| ids.contains(&repository.id))
    }

    /// Counts a call against the caller's limits and, if they allow it, makes it.
    pub fn metered(
        &mut self,
        token: &Token,
        access: Access,
        call: impl FnOnce(&mut Self) -> Reply,
    ) -> Reply {
        let limit = self.settings.rate_limit;
        let now = Timestamp::now().as_second();
        let usage = self.usage.entry(token.installation).or_default();
        if usage.reset <= now {
            usage.used = 0;
            usage.reset = now + 3600;
        }
        if usage.used >= limit {
            return primary_limit(limit, usage.reset);
        }
        if let Some(most) = self
            .settings
            .writes_per_minute
            .filter(|_| access == Access::Write)
        {
            usage
                .writes
                .retain(|at| at.elapsed() < Duration::from_secs(60));
            if usage.writes.len() >= most {
                return secondary_limit(403, Some(60));
            }
            usage.writes.push_back(Instant::now());
        }
        usage.used += 1;
        let used = usage.used;
        let reset = usage.reset;
        with_quota(call(self), limit, used, reset)
    }
}
