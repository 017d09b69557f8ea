//! Other people's servers, each on loopback and killed when dropped.

use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use arnsync_sandbox::{Browser, wait_for};
use serde_json::Value;
use tempfile::TempDir;

use crate::harness::*;

/// PostgreSQL and Gitea refuse to run as root.
const NOBODY: u32 = 65534;

pub struct Running(Child);

impl Running {
    /// Returns once it listens on the port.
    pub fn start(command: &mut Command, port: u16) -> Self {
        let child = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        let mut running = Self(child.unwrap_or_else(|error| panic!("{command:?}: {error}")));
        wait_for("the peer to listen", || {
            assert!(running.0.try_wait().unwrap().is_none(), "{command:?} ended");
            TcpStream::connect(("127.0.0.1", port)).ok()
        });
        running
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn is_root() -> bool {
    rustix::process::getuid().is_root()
}

/// A folder in which programs run without root's rights.
pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        if is_root() {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        Self(folder)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path()).env("HOME", self.path());
        if is_root() {
            command.uid(NOBODY).gid(NOBODY).env("USER", "nobody");
        }
        command
    }
}

pub struct Postgres {
    pub url: String,
    port: u16,
    home: Home,
}

impl Postgres {
    pub fn start() -> Self {
        let home = Home::new();
        let port = free_port();
        Outcome::of(home.command("initdb").args([
            "--pgdata=data",
            "--username=arnsync",
            "--auth=trust",
            "--no-sync",
            "--encoding=UTF8",
            "--locale=C",
        ]))
        .exits(0);
        let postgres = Self {
            url: format!("postgres://arnsync@127.0.0.1:{port}/postgres"),
            port,
            home,
        };
        postgres.control("start").exits(0);
        postgres
    }

    /// As after a crash: no connection is told, and it recovers from its log.
    pub fn restart(&self) {
        self.control("restart").exits(0);
    }

    fn control(&self, action: &str) -> Outcome {
        let options = format!(
            "-c listen_addresses=127.0.0.1 -c port={} -c unix_socket_directories=",
            self.port
        );
        Outcome::of(self.home.command("pg_ctl").args([
            action,
            "--pgdata=data",
            "--log=log",
            "--wait",
            "--mode=immediate",
            "-o",
            &options,
        ]))
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.control("stop");
    }
}

pub struct Moto {
    pub url: String,
    /// The account in which the next calls are made.
    pub account: &'static str,
    browser: Browser,
    _running: Running,
}

impl Moto {
    pub fn start() -> Self {
        let mut command = Command::new("moto_server");
        let port = free_port();
        command.args(["--host", "127.0.0.1", "--port", &port.to_string()]);
        command.envs([
            ("MOTO_EC2_LOAD_DEFAULT_AMIS", "false"),
            ("MOTO_ACM_VALIDATION_WAIT", "0"),
        ]);
        Self {
            url: format!("http://127.0.0.1:{port}"),
            account: STAGING,
            browser: Browser::default(),
            _running: Running::start(&mut command, port),
        }
    }

    /// Whether it checks signatures and policies.
    pub fn enforce(&self, on: bool) {
        let response = self.browser.send(
            "POST",
            &format!("{}/moto-api/reset-auth", self.url),
            &[("content-type", "text/plain")],
            if on { "0" } else { "inf" },
        );
        assert_eq!(response.status, 200);
    }

    #[track_caller]
    fn post(&self, service: &str, headers: &[(&str, &str)], body: String) -> String {
        let scope = format!(
            "AWS4-HMAC-SHA256 Credential=dummy/20260101/{REGION}/{service}/aws4_request, SignedHeaders=host, Signature=0"
        );
        let response = self.browser.send(
            "POST",
            &self.url,
            &[
                headers,
                &[
                    ("authorization", &scope),
                    ("x-moto-account-id", self.account),
                ],
            ]
            .concat(),
            body,
        );
        assert_eq!(response.status, 200, "{}", response.text);
        response.text
    }

    /// `call` is an action and its parameters, as a query string.
    #[track_caller]
    pub fn query(&self, service: &str, call: &str) -> Xml {
        let version = match service {
            "ec2" => "2016-11-15",
            "iam" => "2010-05-08",
            _ => "2015-12-01",
        };
        Xml(self.post(
            service,
            &[("content-type", "application/x-www-form-urlencoded")],
            format!("Version={version}&Action={call}"),
        ))
    }

    pub fn json(&self, service: &str, target: &str, body: Value) -> Value {
        let headers = [
            ("content-type", "application/x-amz-json-1.1"),
            ("x-amz-target", target),
        ];
        serde_json::from_str(&self.post(service, &headers, body.to_string())).unwrap()
    }

    /// Gives its ARN. It is tagged `app=shop`, and has a VPC of its own with the same name.
    pub fn target_group(&self, name: &str) -> String {
        let vpc = self
            .query("ec2", "CreateVpc&CidrBlock=10.1.0.0/16")
            .get("vpcId");
        self.query(
            "ec2",
            &format!("CreateTags&ResourceId.1={vpc}&Tag.1.Key=Name&Tag.1.Value={name}"),
        );
        let call = format!(
            "CreateTargetGroup&Name={name}&Protocol=TCP&Port=80&VpcId={vpc}&Tags.member.1.Key=app&Tags.member.1.Value=shop"
        );
        self.query("elasticloadbalancing", &call)
            .get("TargetGroupArn")
    }
}

pub struct Xml(String);

impl Xml {
    #[track_caller]
    pub fn get(&self, element: &str) -> String {
        let (_, rest) = self.0.split_once(&format!("<{element}>")).expect(&self.0);
        rest.split('<').next().unwrap().to_owned()
    }
}
