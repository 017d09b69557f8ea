//! Addresses that pages and alerts link to, here and on GitHub.

use url::Url;

use crate::base::names::{CommitId, EnvironmentName, PullNumber, RepoId, RepoName};
use crate::base::repo_path::RepoPath;

/// A repository on GitHub, and the commit at which its ids were read.
pub struct Revision<'a> {
    pub web_url: &'a str,
    pub repository: &'a RepoName,
    pub commit: Option<&'a CommitId>,
}

impl Revision<'_> {
    pub fn line_url(&self, file: &RepoPath, line: usize) -> Option<String> {
        let mut url = Url::parse(self.web_url).ok()?;
        url.path_segments_mut()
            .ok()?
            .pop_if_empty()
            .extend(self.repository.as_str().split('/'))
            .extend(["blob", self.commit?.as_str()])
            .extend(file.as_str().split('/'));
        Some(format!("{url}#L{line}"))
    }

    pub fn pull_url(&self, number: PullNumber) -> String {
        format!("{}/{}/pull/{number}", self.web_url, self.repository)
    }
}

/// The path of an environment's page.
pub fn environment_path(repository: RepoId, environment: &EnvironmentName) -> String {
    format!("/environments/{repository}/{environment}")
}

/// The path of a resource's page.
pub fn resource_path(id: &str) -> String {
    with_query("/resource", &[("id", id)])
}

/// A path with a query string of the pairs that have a value.
pub fn with_query(path: &str, pairs: &[(&str, &str)]) -> String {
    let encoded = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs.iter().filter(|(_, value)| !value.is_empty()))
        .finish();
    if encoded.is_empty() {
        path.to_owned()
    } else {
        format!("{path}?{encoded}")
    }
}
