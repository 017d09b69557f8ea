//! The least that any program must do to update a pull request, with the libraries that arnsync uses.
//! Its credentials and connections are ready before it is timed, and it renders and checks nothing.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use arnsync_sandbox::{Repo, Sandbox};
use aws_credential_types::Credentials;
use aws_sdk_elasticloadbalancingv2 as elb;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use git2::build::TreeUpdateBuilder;
use git2::{
    Cred, FetchOptions, FileMode, PushOptions, RemoteCallbacks, Repository, RepositoryOpenFlags,
    Signature,
};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::{data, timed};

pub struct Floor {
    repo: Repo,
    cache: TempDir,
    token: String,
    api: String,
    aws: String,
    credentials: Credentials,
    elb: elb::Client,
    http: reqwest::Client,
    runtime: Runtime,
}

impl Floor {
    /// `repo` has no grant, so that the server leaves it alone.
    pub fn new(sandbox: &Sandbox, repo: Repo) -> Self {
        let variables: HashMap<_, _> = sandbox.aws.env_as(data::ACCOUNT).into_iter().collect();
        let credentials = Credentials::new(
            &variables["AWS_ACCESS_KEY_ID"],
            &variables["AWS_SECRET_ACCESS_KEY"],
            None,
            None,
            "sandbox",
        );
        let config = elb::Config::builder()
            .behavior_version_latest()
            .region(elb::config::Region::new(data::REGION))
            .endpoint_url(sandbox.aws.url())
            .credentials_provider(credentials.clone());
        let cache = TempDir::new().unwrap();
        let runtime = Runtime::new().unwrap();
        Repository::init_bare(&cache).unwrap();
        repo.commit("floor", "Start", [("start.txt", "")]);
        repo.open_pull("floor", "main", "Floor");
        let http = reqwest::Client::builder()
            .no_proxy()
            .user_agent("floor")
            .build()
            .unwrap();
        let api = format!("{}/repos/{}", sandbox.github.api_url(), repo.name());
        Self {
            repo,
            cache,
            token: sandbox.github.token(),
            api,
            aws: sandbox.aws.url().to_owned(),
            credentials,
            elb: elb::Client::from_conf(config.build()),
            http,
            runtime,
        }
    }

    pub fn time(&self, round: usize) -> Duration {
        let (path, text) = data::template("staging", "service-0", round);
        let base = self
            .repo
            .commit("main", "Scale", [(path, text.clone())])
            .parse()
            .unwrap();
        let url = self.repo.clone_url();
        let open =
            || Repository::open_ext(&self.cache, RepositoryOpenFlags::BARE, [""; 0]).unwrap();
        timed(|| {
            let mut options = FetchOptions::new();
            options.depth(1).remote_callbacks(self.callbacks());
            open()
                .remote_anonymous(&url)
                .unwrap()
                .fetch(
                    &["+refs/heads/main:refs/heads/main"],
                    Some(&mut options),
                    None,
                )
                .unwrap();
            self.runtime.block_on(async {
                let groups = self
                    .elb
                    .describe_target_groups()
                    .page_size(400)
                    .into_paginator()
                    .items()
                    .send()
                    .try_collect();
                assert_eq!(
                    tokio::join!(groups, self.list_vpcs()).0.unwrap().len(),
                    1000
                );
                self.github(self.http.get(format!("{}/pulls?state=open", self.api)))
                    .await;
            });

            let git = open();
            let author = Signature::now("floor", "floor@example.com").unwrap();
            let base = git.find_commit(base).unwrap();
            let tree = TreeUpdateBuilder::new()
                .upsert(
                    data::output("staging", "service-0"),
                    git.blob(text.as_bytes()).unwrap(),
                    FileMode::Blob,
                )
                .create_updated(&git, &base.tree().unwrap())
                .unwrap();
            let commit = git
                .commit(
                    None,
                    &author,
                    &author,
                    "Update",
                    &git.find_tree(tree).unwrap(),
                    &[&base],
                )
                .unwrap();
            git.remote_anonymous(&url)
                .unwrap()
                .push(
                    &[format!("+{commit}:refs/heads/floor")],
                    Some(PushOptions::new().remote_callbacks(self.callbacks())),
                )
                .unwrap();
            self.runtime.block_on(
                self.github(
                    self.http
                        .patch(format!("{}/pulls/1", self.api))
                        .json(&serde_json::json!({"body": text})),
                ),
            );
        })
    }

    fn callbacks(&self) -> RemoteCallbacks<'_> {
        let mut callbacks = RemoteCallbacks::new();
        callbacks.credentials(|_, _, _| Cred::userpass_plaintext("x-access-token", &self.token));
        callbacks
    }

    async fn github(&self, request: reqwest::RequestBuilder) {
        request
            .bearer_auth(&self.token)
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap()
            .bytes()
            .await
            .unwrap();
    }

    async fn list_vpcs(&self) {
        let body = "Action=DescribeVpcs&Version=2016-11-15";
        let form = ("content-type", "application/x-www-form-urlencoded");
        let identity = self.credentials.clone().into();
        let parameters = aws_sigv4::sign::v4::SigningParams::builder()
            .identity(&identity)
            .region(data::REGION)
            .name("ec2")
            .time(SystemTime::now())
            .settings(SigningSettings::default());
        let signable = SignableRequest::new(
            "POST",
            &self.aws,
            [form].into_iter(),
            SignableBody::Bytes(body.as_bytes()),
        )
        .unwrap();
        let signed = sign(signable, &parameters.build().unwrap().into()).unwrap();
        let request = signed
            .output()
            .headers()
            .chain([form])
            .fold(self.http.post(&self.aws), |request, (name, value)| {
                request.header(name, value)
            });
        request
            .body(body)
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap()
            .bytes()
            .await
            .unwrap();
    }
}
