//! The objects that replies and webhooks share, with every field that GitHub's description requires.

use serde_json::{Value, json};

use super::pull::PullRequest;
use super::repository::Repository;
use super::{APP_ID, APP_SLUG, CLIENT_ID, GitHubSettings, Installation, PERSON, State};
use crate::support::sha256_hex;

/// When everything was created whose age does not matter.
pub const LONG_AGO: &str = "2024-01-01T00:00:00Z";

const EVENTS: [&str; 5] = [
    "check_run",
    "merge_group",
    "pull_request",
    "push",
    "repository",
];

pub fn api(web: &str) -> String {
    format!("{web}/api/v3")
}

/// Adds the fields of `more` to `object`.
pub fn with(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

/// Adds a `NAME_url` field for each of the names.
fn with_links(mut object: Value, base: &str, names: &str) -> Value {
    for name in names.split_whitespace() {
        object[format!("{name}_url")] = format!("{base}/{name}").into();
    }
    object
}

pub fn user_id(login: &str) -> u64 {
    u64::from_str_radix(&sha256_hex(login.to_lowercase().as_bytes())[..7], 16).expect("hex digits")
}

pub fn user(web: &str, login: &str) -> Value {
    let id = user_id(login);
    let url = format!("{}/user/{id}", api(web));
    let user = json!({
        "login": login, "id": id, "node_id": format!("U_{id}"), "url": url,
        "html_url": format!("{web}/{}", login.replace("[bot]", "")),
        "type": if login.ends_with("[bot]") { "Bot" } else { "User" },
        "gravatar_id": "", "site_admin": false,
    });
    let links = "avatar events followers following gists organizations received_events repos \
        starred subscriptions";
    with_links(user, &url, links)
}

fn organization(web: &str, login: &str) -> Value {
    with(user(web, login), json!({"type": "Organization"}))
}

pub fn app(web: &str, settings: &GitHubSettings) -> Value {
    json!({
        "id": APP_ID, "slug": APP_SLUG, "name": APP_SLUG, "node_id": "A_sandbox",
        "client_id": CLIENT_ID, "owner": user(web, PERSON), "description": null,
        "external_url": web, "html_url": format!("{web}/apps/{APP_SLUG}"),
        "created_at": LONG_AGO, "updated_at": LONG_AGO,
        "permissions": settings.permissions, "events": EVENTS,
    })
}

impl State {
    pub fn installation_json(&self, installation: &Installation) -> Value {
        let Installation {
            id,
            owner,
            suspended,
        } = installation;
        let web = &self.web;
        let api = api(&self.web);
        // GitHub's description wants an account to have an enterprise's fields too.
        let enterprise =
            json!({"name": owner, "slug": owner, "created_at": null, "updated_at": null});
        json!({
            "id": id, "app_id": APP_ID, "app_slug": APP_SLUG,
            "account": with(organization(web, owner), enterprise),
            "target_id": user_id(owner), "target_type": "Organization",
            "repository_selection": "selected", "single_file_name": null,
            "access_tokens_url": format!("{api}/app/installations/{id}/access_tokens"),
            "repositories_url": format!("{api}/installation/repositories"),
            "html_url": format!("{web}/organizations/{owner}/settings/installations/{id}"),
            "permissions": self.settings.permissions, "events": EVENTS,
            "created_at": LONG_AGO, "updated_at": LONG_AGO,
            "suspended_at": suspended.then_some(LONG_AGO),
            "suspended_by": suspended.then(|| user(web, PERSON)),
        })
    }
}

impl Repository {
    pub fn url(&self) -> String {
        format!("{}/repos/{}", api(&self.web), self.name)
    }

    pub fn html_url(&self) -> String {
        format!("{}/{}", self.web, self.name)
    }

    pub fn user(&self, login: &str) -> Value {
        user(&self.web, login)
    }

    /// As installation events list it.
    pub fn brief_json(&self) -> Value {
        json!({
            "id": self.id, "node_id": format!("R_{}", self.id), "name": self.short_name(),
            "full_name": self.name, "private": !self.settings.public,
        })
    }

    pub fn json(&self) -> Value {
        let url = self.url();
        let html = self.html_url();
        let mut all = with(
            self.brief_json(),
            json!({
                "owner": organization(&self.web, self.owner()), "url": url, "html_url": html,
                "clone_url": format!("{html}.git"), "git_url": format!("{html}.git"),
                "ssh_url": format!("git@127.0.0.1:{}.git", self.name), "svn_url": html,
                "default_branch": self.default_branch, "archived": self.archived,
                "visibility": if self.settings.public { "public" } else { "private" },
                "allow_auto_merge": self.settings.allow_auto_merge,
                "delete_branch_on_merge": self.settings.delete_branch_on_merge,
                "created_at": LONG_AGO, "updated_at": LONG_AGO, "pushed_at": LONG_AGO, "topics": [],
            }),
        );
        let plain = [
            (
                "description homepage language license mirror_url",
                Value::Null,
            ),
            (
                "fork disabled has_discussions has_downloads has_issues",
                false.into(),
            ),
            ("has_pages has_projects has_wiki", false.into()),
            (
                "forks forks_count network_count open_issues open_issues_count size",
                0.into(),
            ),
            (
                "stargazers_count subscribers_count watchers watchers_count",
                0.into(),
            ),
        ];
        for (names, value) in plain {
            names.split(' ').for_each(|name| all[name] = value.clone());
        }
        let links = "archive assignees blobs branches collaborators comments commits compare \
            contents contributors deployments downloads events forks git_commits git_refs git_tags \
            hooks issue_comment issue_events issues keys labels languages merges milestones \
            notifications pulls releases stargazers statuses subscribers subscription tags teams trees";
        with_links(all, &url, links)
    }

    pub fn label_json(&self, name: &str) -> Value {
        let id = user_id(name);
        json!({
            "id": id, "node_id": format!("LA_{id}"), "url": format!("{}/labels/{id}", self.url()),
            "name": name, "description": "", "color": "ededed", "default": false,
            "archived_at": null, "archived_by": null,
        })
    }

    pub fn labels_json(&self, pull: &PullRequest) -> Value {
        pull.labels
            .iter()
            .map(|name| self.label_json(name))
            .collect()
    }

    fn team_json(&self, slug: &str) -> Value {
        let url = format!("{}/teams/{}", api(&self.web), user_id(slug));
        let team = json!({
            "id": user_id(slug), "node_id": "T_sandbox", "url": url, "name": slug, "slug": slug,
            "description": null, "permission": "push", "privacy": "closed", "type": "organization",
            "parent": null,
        });
        with_links(team, &url, "html members repositories")
    }

    /// The fields that a pull request has in common with an issue.
    pub fn issue_json(&self, pull: &PullRequest) -> Value {
        let url = format!("{}/issues/{}", self.url(), pull.number);
        let assignees: Vec<_> = pull
            .assignees
            .iter()
            .map(|login| self.user(login))
            .collect();
        let issue = json!({
            "id": self.id * 1_000_000 + pull.number, "number": pull.number,
            "node_id": format!("PR_{}_{}", self.id, pull.number), "url": url,
            "html_url": format!("{}/pull/{}", self.html_url(), pull.number),
            "repository_url": self.url(), "state": if pull.open { "open" } else { "closed" },
            "title": pull.title, "body": (!pull.body.is_empty()).then_some(&pull.body),
            "user": self.user(&pull.author), "labels": self.labels_json(pull),
            "assignee": assignees.first(), "assignees": assignees, "draft": pull.draft,
            "milestone": null, "locked": false, "active_lock_reason": null,
            "author_association": if pull.fork.is_some() { "NONE" } else { "MEMBER" },
            "created_at": pull.created_at, "updated_at": pull.updated_at, "closed_at": pull.closed_at,
            "comments": pull.comments.len(),
            "closed_by": pull.closed_by.as_ref().map(|login| self.user(login)),
        });
        with_links(issue, &url, "comments events labels")
    }

    /// A pull request as lists give it: without its mergeability.
    pub fn listed_pull_json(&self, pull: &PullRequest) -> Value {
        let url = format!("{}/pulls/{}", self.url(), pull.number);
        let side = |fork: Option<&str>, branch: &str, sha: &str| {
            let owner = fork.unwrap_or(self.owner());
            let mut repo = self.json();
            if fork.is_some() {
                let name = format!("{owner}/{}", self.short_name());
                let id = user_id(&name);
                let own =
                    json!({"id": id, "full_name": name, "owner": self.user(owner), "fork": true});
                repo = with(repo, own);
            }
            let label = format!("{owner}:{branch}");
            json!({"label": label, "ref": branch, "sha": sha, "user": repo["owner"], "repo": repo})
        };
        let links = "comments commits statuses html issue review_comments review_comment self";
        let auto_merge = pull.auto_merge.as_ref().map(|auto| {
            json!({
                "enabled_by": self.user(&auto.enabled_by), "merge_method": auto.method.name(),
                "commit_title": pull.title, "commit_message": "",
            })
        });
        let mut all = with(
            self.issue_json(pull),
            json!({
                "url": url, "auto_merge": auto_merge,
                "head": side(pull.fork.as_deref(), &pull.head, &pull.head_sha),
                "base": side(None, &pull.base, &pull.base_sha),
                "merged_at": pull.closed_at.as_ref().filter(|_| pull.merged),
                "merge_commit_sha": pull.merge_commit,
                "requested_reviewers": Value::from_iter(pull.reviewers.iter().map(|it| self.user(it))),
                "requested_teams": Value::from_iter(pull.teams.iter().map(|it| self.team_json(it))),
                "_links": Value::from_iter(links.split(' ').map(|name| (name, json!({"href": url})))),
            }),
        );
        if let Some(fields) = all.as_object_mut() {
            for issue_only in [
                "closed_by",
                "comments",
                "events_url",
                "labels_url",
                "repository_url",
            ] {
                fields.remove(issue_only);
            }
        }
        with_links(
            all,
            &url,
            "commits diff issue patch review_comment review_comments statuses",
        )
    }

    /// A single pull request, which has more fields than one in a list.
    pub fn pull_json(&self, pull: &PullRequest, mergeability: Mergeability) -> Value {
        let state = if mergeability == Mergeability::Computed && pull.open {
            self.merge_state(pull)
        } else {
            "unknown"
        };
        let stats = self.pull_diff(pull).stats().expect("a readable diff");
        let more = json!({
            "mergeable": (state != "unknown").then_some(state != "dirty"), "mergeable_state": state,
            "merged": pull.merged, "maintainer_can_modify": false,
            "merged_by": pull.closed_by.as_ref().filter(|_| pull.merged).map(|it| self.user(it)),
            "comments": pull.comments.len(), "review_comments": 0,
            "commits": self.pull_commits(pull).len(), "changed_files": stats.files_changed(),
            "additions": stats.insertions(), "deletions": stats.deletions(),
        });
        with(self.listed_pull_json(pull), more)
    }
}

/// Whether GitHub has worked out yet if a pull request can be merged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mergeability {
    Unknown,
    Computed,
}
