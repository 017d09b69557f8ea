//! GitHub as a CI job reaches it: its addresses and a token come from the environment.

use std::path::Path;
use std::time::Duration;

use tokio::runtime::Runtime;

use crate::base::env;
use crate::base::failure::NeedsPerson;
use crate::base::http::Http;
use crate::base::interval::Interval;
use crate::base::names::RepoName;
use crate::base::web_url::WebUrl;
use crate::git::Location;
use crate::github::{Client, Credential, GitHubUrls};

/// Reads the token. `needs` is what it must be allowed to do, for the message if there is none.
pub fn credential(needs: &str) -> anyhow::Result<Credential<'static>> {
    let token = env::secret("GITHUB_TOKEN")?.or(env::secret("GH_TOKEN")?);
    let token = token.ok_or_else(|| {
        let fix = format!("set GITHUB_TOKEN to one that may {needs}");
        NeedsPerson::new("there is no GitHub token", fix)
    })?;
    let interval = variable::<Interval>("ARNSYNC_GITHUB_WRITE_INTERVAL")?
        .map_or(Duration::from_secs(1), |interval| interval.0);
    Ok(Credential::Token(token, interval))
}

pub fn client(urls: GitHubUrls, runtime: &Runtime) -> anyhow::Result<Client> {
    let timeout = variable::<Interval>("ARNSYNC_GITHUB_TIMEOUT")?
        .map_or(Http::DEFAULT_TIMEOUT, |timeout| timeout.0);
    Client::new(urls, Http::new(runtime.handle().clone(), timeout)?)
}

/// Reads GitHub's addresses. The server's variables override those of GitHub Actions, and are never mixed
/// with them.
pub fn urls() -> anyhow::Result<GitHubUrls> {
    let pair =
        |api: &str, web: &str| anyhow::Ok((variable::<WebUrl>(api)?, variable::<WebUrl>(web)?));
    let (api, web) = match pair("ARNSYNC_GITHUB_API_URL", "ARNSYNC_GITHUB_WEB_URL")? {
        (None, None) => pair("GITHUB_API_URL", "GITHUB_SERVER_URL")?,
        given => given,
    };
    Ok(GitHubUrls::new(api.as_ref(), web.as_ref()))
}

pub fn variable<T: std::str::FromStr<Err: std::fmt::Display>>(
    name: &str,
) -> anyhow::Result<Option<T>> {
    let text = std::env::var(name)
        .ok()
        .filter(|text| !text.trim().is_empty());
    text.map(|text| {
        text.trim()
            .parse()
            .map_err(|error| anyhow::anyhow!("{name}: {error}"))
    })
    .transpose()
}

/// Finds the repository that the remote `origin` names.
///
/// With `web`, it must be on that host, so that a token goes to no other.
pub fn origin(directory: &Path, web: Option<&str>) -> anyhow::Result<RepoName> {
    let unknown = || {
        NeedsPerson::new(
            "cannot tell which repository this is",
            "name it with --repository OWNER/NAME",
        )
    };
    let Location { host, path } = Location::of_origin(directory).ok_or_else(unknown)?;
    if let Some(web) = web
        && Location::parse(web).is_some_and(|expected| expected.host != host)
    {
        return Err(NeedsPerson::new(
            format!("the remote `origin` is on {host}, not on {web}"),
            "set GITHUB_SERVER_URL, or name the repository with --repository",
        )
        .into());
    }
    Ok(path.parse().map_err(|_| unknown())?)
}
