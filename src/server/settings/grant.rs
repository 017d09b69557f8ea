//! Grants, by which the operator says which repositories may use which roles.

use globset::{GlobBuilder, GlobMatcher};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::arn::{Arn, RoleArn};
use crate::base::names::RepoName;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Grant {
    /// Globs over `owner/repository`; case is ignored.
    pub repositories: Vec<Wildcard>,
    /// Globs over role ARNs.
    pub roles: Vec<Wildcard>,
    /// The owner's numeric id, so that the grant does not pass to whoever takes the name later.
    pub owner_id: Option<u64>,
    /// Sent with AssumeRole.
    pub external_id: Option<String>,
    /// Globs over the SSM names that `parameter` may read. Default: none.
    #[serde(default)]
    pub parameters: Vec<Wildcard>,
    /// Globs over other repositories whose GitHub Actions jobs may dispatch these. Default: none.
    #[serde(default)]
    pub dispatchers: Vec<Wildcard>,
    /// Lets checks on a public repository's pull requests tell what AWS has. Default: false.
    #[serde(default)]
    pub public_checks: bool,
    /// Opens an onboarding pull request in each of these repositories that has no `.arnsync.yaml`. Default: false.
    #[serde(default)]
    #[allow(dead_code)]
    pub onboard: bool,
    /// Lets the server run helm and kustomize for these repositories. Default: false.
    #[serde(default)]
    #[allow(dead_code)]
    pub builds: bool,
}

/// A glob over a whole name, in which `*` also crosses `/`, as in IAM.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Wildcard {
    exact: GlobMatcher,
    any_case: GlobMatcher,
}

impl TryFrom<String> for Wildcard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let compile =
            |any_case: bool| match GlobBuilder::new(&text).case_insensitive(any_case).build() {
                Ok(glob) => Ok(glob.compile_matcher()),
                Err(error) => Err(format!("`{text}` is not a valid glob: {}", error.kind())),
            };
        Ok(Self {
            exact: compile(false)?,
            any_case: compile(true)?,
        })
    }
}

impl Wildcard {
    fn matches_repository(&self, name: &RepoName) -> bool {
        self.any_case.is_match(name.as_str())
    }
}

impl Grant {
    /// Whether `repositories` matches the name, whoever owns it.
    pub fn names(&self, repository: &RepoName) -> bool {
        self.repositories
            .iter()
            .any(|glob| glob.matches_repository(repository))
    }

    /// Whether the grant applies to the repository, by its name and its owner's id.
    pub fn covers(&self, repository: &RepoName, owner_id: i64) -> bool {
        self.owner_id
            .is_none_or(|id| i64::try_from(id) == Ok(owner_id))
            && self.names(repository)
    }

    /// Whether GitHub Actions jobs of `caller` may ask for runs.
    pub fn lets_dispatch(&self, caller: &RepoName) -> bool {
        self.dispatchers
            .iter()
            .any(|glob| glob.matches_repository(caller))
    }

    /// Whether `parameter` may read this name. It is as SSM takes it: it may be an ARN, and may end
    /// in `:version` or `:label`.
    pub fn allows_parameter(&self, name: &str) -> bool {
        // An ARN may name another account's parameter, so only a glob over ARNs allows one.
        let start = Arn::parse(name).map_or(0, |arn| name.len() - arn.resource.len());
        let bare = &name[..name[start..]
            .find(':')
            .map_or(name.len(), |selector| start + selector)];
        !bare.split('/').any(|part| part == "..")
            && self.parameters.iter().any(|glob| glob.exact.is_match(bare))
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Grants(pub Vec<Grant>);

impl Grants {
    /// The grants that cover a repository, in order.
    pub fn of<'a>(&'a self, name: &RepoName, owner_id: i64) -> impl Iterator<Item = &'a Grant> {
        self.0
            .iter()
            .filter(move |grant| grant.covers(name, owner_id))
    }

    /// Whether any grant covers the repository.
    pub fn cover(&self, name: &RepoName, owner_id: i64) -> bool {
        self.of(name, owner_id).next().is_some()
    }

    /// The first grant that lets the repository use the role.
    pub fn for_role(&self, name: &RepoName, owner_id: i64, role: &RoleArn) -> Option<&Grant> {
        self.of(name, owner_id).find(|grant| {
            grant
                .roles
                .iter()
                .any(|glob| glob.exact.is_match(role.as_str()))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grants() -> Grants {
        let grant = serde_json::json!([{
            "repositories": ["acme/git*s"],
            "roles": ["arn:aws:iam::111111111111:role/oidc/*"],
            "ownerId": 7,
            "parameters": ["/public/*"],
        }]);
        serde_json::from_value(grant).unwrap()
    }

    #[test]
    fn a_grant_matches_whole_names_and_the_owner() {
        let covers = |name: &str, owner| grants().cover(&name.parse().unwrap(), owner);
        assert!(covers("Acme/GitOps", 7));
        assert!(
            !covers("acme/gitops", 8)
                && !covers("acme/gitops-2", 7)
                && !covers("not-acme/gitops", 7)
        );
    }

    #[test]
    fn a_parameter_is_matched_without_its_version() {
        let grant = &grants().0[0];
        assert!(grant.allows_parameter("/public/a/b") && grant.allows_parameter("/public/a:3"));
        for name in [
            "/secret/a",
            "/secret:/public/a",
            "/public/../secret",
            "arn:aws:ssm:eu-west-1:2:parameter/public/a",
        ] {
            assert!(!grant.allows_parameter(name), "{name}");
        }
    }
}
