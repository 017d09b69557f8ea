//! Starts a real `arnsync serve` against the sandbox, and talks to it.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::JoinHandle;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::support::Shared;
use crate::{Sandbox, Webhooks, wait_for};

pub const API_TOKEN: &str = "sandbox-api-token";
pub const EVENTS_TOKEN: &str = "sandbox-events-token";

impl Sandbox {
    /// The variables of a server that is this GitHub's App, with a grant for `acme/*` and no pacing.
    pub fn server_env(&self, data_dir: &Path) -> Vec<(&'static str, String)> {
        let mut variables = self.aws.env();
        variables.extend([
            ("ARNSYNC_LISTEN", "127.0.0.1:0".to_owned()),
            ("ARNSYNC_DATA_DIR", data_dir.display().to_string()),
            ("ARNSYNC_GITHUB_WEB_URL", self.github.web_url()),
            ("ARNSYNC_GITHUB_API_URL", self.github.api_url()),
            ("ARNSYNC_GITHUB_APP_ID", self.github.app_id().to_string()),
            ("ARNSYNC_GITHUB_PRIVATE_KEY", self.github.private_key()),
            ("ARNSYNC_GITHUB_WRITE_INTERVAL", "0".to_owned()),
            ("ARNSYNC_WEBHOOK_SECRET", self.github.webhook_secret()),
            ("ARNSYNC_API_TOKEN", API_TOKEN.to_owned()),
            ("ARNSYNC_AWS_EVENTS_TOKEN", EVENTS_TOKEN.to_owned()),
            (
                "ARNSYNC_GRANTS",
                "[{repositories: [acme/*], roles: ['arn:aws:iam::*:role/arnsync']}]".to_owned(),
            ),
        ]);
        variables
    }
}

/// A blocking HTTP client that follows no redirect and uses no proxy.
pub struct Browser {
    client: reqwest::Client,
    runtime: Runtime,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    pub text: String,
}

impl Response {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    }
}

impl Default for Browser {
    fn default() -> Self {
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .redirect(reqwest::redirect::Policy::none())
            .pool_max_idle_per_host(0);
        Self {
            client: client.build().expect("a client"),
            runtime: tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .expect("a runtime"),
        }
    }
}

impl Browser {
    /// Sends a request. Gives `None` if no answer came.
    pub fn try_send(
        &self,
        method: &str,
        url: &str,
        headers: &[(&str, &str)],
        body: impl Into<Vec<u8>>,
    ) -> Option<Response> {
        let request = self
            .client
            .request(method.parse().expect("a method"), url)
            .body(body.into());
        let request = headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, *value)
        });
        self.runtime.block_on(async {
            let response = request.send().await.ok()?;
            Some(Response {
                status: response.status().as_u16(),
                headers: response.headers().clone(),
                text: response.text().await.ok()?,
            })
        })
    }

    #[track_caller]
    pub fn send(
        &self,
        method: &str,
        url: &str,
        headers: &[(&str, &str)],
        body: impl Into<Vec<u8>>,
    ) -> Response {
        self.try_send(method, url, headers, body)
            .unwrap_or_else(|| panic!("no answer to {method} {url}"))
    }
}

/// A running `arnsync serve`. It is killed when dropped, and prints its log if that is because of a
/// panic.
pub struct Server {
    pub url: String,
    pub browser: Browser,
    child: Child,
    log: Shared<String>,
    reader: Option<JoinHandle<()>>,
    webhooks: Webhooks,
}

impl Server {
    /// Adds `serve` to the command, waits until it listens, and sends it the webhooks.
    pub fn start(sandbox: &Sandbox, command: &mut Command) -> Self {
        let mut child = command
            .arg("serve")
            .stdin(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .expect("arnsync should start");
        let log = Shared::new(String::new());
        let stderr = child.stderr.take().expect("a pipe");
        let kept = log.clone();
        let reader = std::thread::spawn(move || {
            BufReader::new(stderr)
                .lines()
                .map_while(Result::ok)
                .for_each(|line| kept.lock().push_str(&(line + "\n")))
        });
        let mut server = Self {
            url: String::new(),
            browser: Browser::default(),
            child,
            log,
            reader: Some(reader),
            webhooks: sandbox.github.webhooks.clone(),
        };
        let address = wait_for("the server to listen", || {
            assert!(
                server.child.try_wait().is_ok_and(|ended| ended.is_none()),
                "the server ended"
            );
            server.logged("address")
        });
        server.url = format!("http://{address}");
        server.take_webhooks();
        server
    }

    /// Makes this server the one that GitHub's webhooks go to.
    pub fn take_webhooks(&self) {
        self.webhooks
            .deliver_to(&format!("{}/webhooks/github", self.url));
    }

    pub fn log(&self) -> String {
        self.log.lock().clone()
    }

    /// The log, once it holds this text. A line may arrive a moment after what it tells of.
    pub fn log_with(&self, text: &str) -> String {
        wait_for(text, || Some(self.log()).filter(|log| log.contains(text)))
    }

    /// The first value that a field has in the log.
    pub fn logged(&self, field: &str) -> Option<String> {
        self.log().lines().find_map(|line| {
            Some(
                serde_json::from_str::<Value>(line).ok()?[field]
                    .as_str()?
                    .to_owned(),
            )
        })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM)
            .expect("the server should be running");
    }

    pub fn interrupt(&self) {
        kill_process(Pid::from_child(&self.child), Signal::INT)
            .expect("the server should be running");
    }

    /// Ends the server as `kill -9` does.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        self.wait();
    }

    pub fn wait(&mut self) -> ExitStatus {
        let status = wait_for("the server to end", || self.child.try_wait().ok()?);
        self.reader.take().map(JoinHandle::join);
        status
    }

    #[track_caller]
    pub fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl Into<Vec<u8>>,
    ) -> Response {
        self.browser
            .send(method, &format!("{}{path}", self.url), headers, body)
    }

    /// Calls a route with a bearer token. It is a `POST` unless the body is null.
    #[track_caller]
    pub fn call(&self, token: &str, path: &str, body: &Value) -> Response {
        let (method, body) = if body.is_null() {
            ("GET", String::new())
        } else {
            ("POST", body.to_string())
        };
        self.send(
            method,
            path,
            &[("authorization", &format!("Bearer {token}"))],
            body,
        )
    }

    /// Reads from `/api/v1`.
    #[track_caller]
    pub fn api(&self, path: &str) -> Value {
        let response = self.call(API_TOKEN, &format!("/api/v1{path}"), &Value::Null);
        assert_eq!(response.status, 200, "{}", response.text);
        response.json()
    }

    /// Dispatches, and gives the dispatch once it has ended.
    #[track_caller]
    pub fn dispatch(&self, request: &Value) -> Value {
        let accepted = self.call(API_TOKEN, "/api/v1/dispatch", request);
        assert_eq!(accepted.status, 202, "{}", accepted.text);
        let path = format!(
            "/dispatches/{}",
            accepted.json()["id"].as_str().expect("an id")
        );
        wait_for("the dispatch to end", || {
            Some(self.api(&path))
                .filter(|dispatch| dispatch["state"] == "done" || dispatch["state"] == "failed")
        })
    }

    /// The sum of the samples that start with `arnsync_` and then `name`. Panics if there is none.
    #[track_caller]
    pub fn metric(&self, name: &str) -> f64 {
        self.try_metric(name)
            .unwrap_or_else(|| panic!("/metrics has no sample of arnsync_{name}"))
    }

    /// As [`Self::metric`], for a counter that has no sample until it has counted something.
    pub fn try_metric(&self, name: &str) -> Option<f64> {
        let text = self.send("GET", "/metrics", &[], "").text;
        assert!(text.ends_with("# EOF\n"), "{text}");
        let prefix = format!("arnsync_{name}");
        text.lines()
            .filter(|line| line.starts_with(&prefix))
            .map(|line| {
                let value = line.rsplit(' ').next().unwrap_or_default();
                value.parse::<f64>().expect("a sample ends in a number")
            })
            .reduce(|sum, value| sum + value)
    }

    /// Waits until no webhook is on its way and no job is due or running.
    pub fn settle(&self) {
        wait_for("the server to settle", || {
            self.webhooks.flush();
            let delivered = self.webhooks.deliveries().len();
            (self.metric("queue_jobs") == 0.0
                && self.webhooks.is_idle()
                && self.webhooks.deliveries().len() == delivered)
                .then_some(())
        });
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<&str> = log.lines().collect();
            eprintln!(
                "The end of the server's log:\n{}",
                lines[lines.len().saturating_sub(40)..].join("\n")
            );
        }
    }
}
