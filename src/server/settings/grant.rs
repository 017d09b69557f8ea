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
    /// Globs over role ARNs. `{account}` stands for any account's id.
    #[serde(deserialize_with = "role_globs")]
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
    pub onboard: bool,
    /// Lets the server run helm and kustomize for these repositories. Default: false.
    #[serde(default)]
    pub builds: bool,
}

/// A glob over a whole name, in which `*` also crosses `/`, as in IAM.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Wildcard {
    text: String,
    exact: GlobMatcher,
    any_case: GlobMatcher,
}

impl TryFrom<String> for Wildcard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::compile(&text, &text)
    }
}

/// Reads `roles`. To a glob, `{account}` would be a choice among one word, and never match.
fn role_globs<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<Wildcard>, D::Error> {
    let any_account = "[0-9]".repeat(12);
    let expand = |written: Wildcard| {
        let glob = written.text.replace("{account}", &any_account);
        Wildcard::compile(&written.text, &glob).map_err(serde::de::Error::custom)
    };
    let written = Vec::<Wildcard>::deserialize(from)?;
    written.into_iter().map(expand).collect()
}

impl Wildcard {
    /// `text` is what the operator wrote, and `glob` what it stands for.
    fn compile(text: &str, glob: &str) -> Result<Self, String> {
        let build = |builder: &GlobBuilder| match builder.build() {
            Ok(glob) => Ok(glob.compile_matcher()),
            Err(error) => Err(format!("`{text}` is not a valid glob: {}", error.kind())),
        };
        Ok(Self {
            text: text.to_owned(),
            exact: build(&GlobBuilder::new(glob))?,
            any_case: build(GlobBuilder::new(glob).case_insensitive(true))?,
        })
    }

    /// The glob as the operator wrote it.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it matches a name of GitHub's, which ignores case.
    pub fn matches_in_any_case(&self, name: &str) -> bool {
        self.any_case.is_match(name)
    }

    fn matches_repository(&self, name: &RepoName) -> bool {
        self.matches_in_any_case(name.as_str())
    }
}

impl Grant {
    /// Whether it lists each repository and role that `other` does, in the same words.
    pub fn repeats(&self, other: &Self) -> bool {
        let lists_all = |own: &[Wildcard], others: &[Wildcard]| {
            others
                .iter()
                .all(|other| own.iter().any(|glob| glob.text == other.text))
        };
        lists_all(&self.repositories, &other.repositories) && lists_all(&self.roles, &other.roles)
    }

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
