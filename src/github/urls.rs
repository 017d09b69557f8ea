//! Where a GitHub is: github.com, GHE.com or an Enterprise Server.

use crate::base::web_url::WebUrl;

/// The addresses of one GitHub, without trailing slashes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitHubUrls {
    pub api: String,
    pub graphql: String,
    pub web: String,
}

impl GitHubUrls {
    /// Works out all addresses from those that are given. Either implies the other, so that an
    /// Enterprise token never goes to github.com.
    pub fn new(api: Option<&WebUrl>, web: Option<&WebUrl>) -> Self {
        let web = match (web, api) {
            (Some(web), _) => web.0.clone(),
            (None, Some(api)) => api
                .0
                .strip_suffix("/api/v3")
                .map_or_else(|| api.0.replacen("://api.", "://", 1), str::to_owned),
            (None, None) => "https://github.com".to_owned(),
        };
        let api = match api {
            Some(api) => api.0.clone(),
            None if web.ends_with("://github.com") || web.ends_with(".ghe.com") => {
                web.replacen("://", "://api.", 1)
            }
            None => format!("{web}/api/v3"),
        };
        Self {
            graphql: format!("{}/graphql", api.strip_suffix("/v3").unwrap_or(&api)),
            api,
            web,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_github_url_implies_the_others() {
        for (web, api, graphql) in [
            (
                "https://github.com",
                "https://api.github.com",
                "https://api.github.com/graphql",
            ),
            (
                "https://acme.ghe.com",
                "https://api.acme.ghe.com",
                "https://api.acme.ghe.com/graphql",
            ),
            (
                "https://git.example",
                "https://git.example/api/v3",
                "https://git.example/api/graphql",
            ),
        ] {
            let expected = GitHubUrls {
                api: api.into(),
                graphql: graphql.into(),
                web: web.into(),
            };
            assert_eq!(
                GitHubUrls::new(None, Some(&format!("{web}/").parse().unwrap())),
                expected
            );
            assert_eq!(GitHubUrls::new(Some(&api.parse().unwrap()), None), expected);
        }
    }
}
