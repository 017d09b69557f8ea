//! How the Action gets its program, and the files that publish and deploy it.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::harness::*;

const RELEASED: &str = "#!/bin/sh\necho released\n";
/// In the place of cargo. Its last argument is the folder to install into.
const CARGO: &str =
    "#!/bin/sh\nfor root; do :; done\nmkdir -p $root/bin\necho compiled >$root/bin/arnsync\n";

fn shipped(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(file)
}

/// Who may download a host's release.
#[derive(Clone, Copy)]
enum Visibility {
    Public,
    /// Only the token `reader`, through the API.
    Private,
    /// As `Private`, but the web side answers everyone with a sign-in page.
    PrivateMode,
}

/// A GitHub on loopback that has the release v1.2.3 of acme/arnsync.
struct Host {
    url: String,
    /// The head of every request.
    requests: Arc<Mutex<String>>,
}

impl Host {
    fn start(assets: PathBuf, visibility: Visibility) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = host.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let head = read_head(&stream);
                requests.lock().push_str(&head);
                let (status, body) = match answer(&head, &assets, visibility) {
                    Some(body) => (200, body),
                    None => (404, Vec::new()),
                };
                write!(stream, "HTTP/1.1 {status} X\r\nConnection: close\r\n\r\n").unwrap();
                let _ = stream.write_all(&body);
            }
        });
        host
    }
}

fn read_head(stream: &TcpStream) -> String {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    lines
        .take_while(|line| !line.is_empty())
        .map(|line| line + "\n")
        .collect()
}

fn answer(head: &str, assets: &Path, visibility: Visibility) -> Option<Vec<u8>> {
    let path = head.split(' ').nth(1)?;
    let files = std::fs::read_dir(assets).unwrap();
    let names: Vec<String> = files
        .map(|file| file.unwrap().file_name().into_string().unwrap())
        .collect();
    if let Some(name) = path.strip_prefix("/acme/arnsync/releases/download/v1.2.3/") {
        return match visibility {
            Visibility::Public => std::fs::read(assets.join(name)).ok(),
            Visibility::Private => None,
            Visibility::PrivateMode => Some(b"<html>Sign in</html>".to_vec()),
        };
    }
    let route = path.strip_prefix("/api/v3/repos/acme/arnsync/releases/")?;
    if !head.contains("Authorization: Bearer reader\n") {
        return None;
    } else if route == "tags/v1.2.3" {
        let listed = names
            .iter()
            .enumerate()
            .map(|(id, name)| json!({"id": id, "name": name}));
        return Some(
            json!({"assets": listed.collect::<Value>()})
                .to_string()
                .into(),
        );
    }
    let id: usize = route.strip_prefix("assets/")?.parse().ok()?;
    if !head.contains("Accept: application/octet-stream\n") {
        return Some(json!({"id": id}).to_string().into());
    }
    std::fs::read(assets.join(&names[id])).ok()
}

/// A runner, whose job is on `host` and uses the action at v1.2.3.
struct Runner {
    folder: Project,
    host: Host,
}

impl Runner {
    fn new(visibility: Visibility) -> Self {
        let folder = Project::new();
        folder.write("source/Cargo.toml", "version = \"1.2.3\"\n");
        let runner = Self {
            host: Host::start(folder.path("assets"), visibility),
            folder,
        };
        runner.publish(RELEASED);
        runner
    }

    fn write_program(&self, file: &str, text: &str) {
        self.folder.write(file, text);
        std::fs::set_permissions(self.folder.path(file), PermissionsExt::from_mode(0o755)).unwrap();
    }

    fn publish(&self, program: &str) {
        self.write_program("built/arnsync", program);
        let script = "mkdir -p assets && cd assets \
                      && tar -czf arnsync-$(uname -s)-$(uname -m).tar.gz -C ../built arnsync \
                      && shasum -a 256 *.gz > SHA256SUMS";
        let mut bash = Command::new("bash");
        Outcome::of(bash.current_dir(self.folder.root()).args(["-c", script])).exits(0);
    }

    fn install(&self, inputs: &[(&str, &str)]) -> Outcome {
        self.folder.write("path", "");
        // Only the programs that the script needs, so that a real cargo is never found.
        let tools = self.folder.path("tools");
        std::fs::create_dir_all(&tools).unwrap();
        for tool in "bash curl grep gzip jq mkdir mktemp shasum tar uname".split(' ') {
            let mut found = std::env::split_paths(&std::env::var_os("PATH").unwrap())
                .map(|folder| folder.join(tool))
                .collect::<Vec<_>>();
            found.retain(|program| program.exists());
            let _ = std::os::unix::fs::symlink(found.first().expect(tool), tools.join(tool));
        }
        let mut command = Command::new(shipped("deploy/action/install"));
        command
            .env_clear()
            .env("PATH", tools)
            .env("RUNNER_TEMP", self.folder.root())
            .env("GITHUB_PATH", self.folder.path("path"))
            .env("GITHUB_ACTION_PATH", self.folder.path("source"))
            .env("GITHUB_SERVER_URL", &self.host.url)
            .env("GITHUB_API_URL", format!("{}/api/v3", self.host.url))
            .envs([
                ("ACTION_REPOSITORY", "acme/arnsync"),
                ("ACTION_REF", "v1.2.3"),
                ("JOB_TOKEN", "the-jobs-own"),
                ("INPUT_VERSION", ""),
                ("INPUT_RELEASE_TOKEN", ""),
                ("INPUT_RELEASE_SERVER", ""),
            ])
            .envs(inputs.iter().copied());
        Outcome::of(&mut command)
    }

    /// The text of the program that the last install put on the PATH.
    fn installed(&self) -> Option<String> {
        let added = self.folder.read("path");
        let added = added.strip_suffix('\n')?;
        Some(self.folder.read(&format!("{added}/arnsync")))
    }
}

#[test]
#[ignore = "needs bash, curl, jq, shasum and tar"]
fn a_release_is_installed_only_if_its_checksum_fits() {
    let runner = Runner::new(Visibility::Public);
    runner.install(&[]).exits(0);
    assert_eq!(runner.installed().unwrap(), RELEASED);
    runner
        .install(&[("ACTION_REF", "v9.9.9")])
        .exits(1)
        .says(&["Cannot download", "needs cargo"]);

    runner.write_program("tools/cargo", CARGO);
    let sums = runner.folder.read("assets/SHA256SUMS");
    runner
        .folder
        .write("assets/SHA256SUMS", "0".repeat(64) + &sums[64..]);
    runner.install(&[]).exits(1).says(&["FAILED"]);
    assert_eq!(runner.installed(), None);
}

#[test]
#[ignore = "needs bash, curl, jq, shasum and tar"]
fn a_private_copy_is_downloaded_with_a_token_and_otherwise_compiled() {
    for visibility in [Visibility::Private, Visibility::PrivateMode] {
        let runner = Runner::new(visibility);
        runner.write_program("tools/cargo", CARGO);
        let outcome = runner
            .install(&[("INPUT_RELEASE_TOKEN", "reader")])
            .exits(0);
        assert_eq!(runner.installed().unwrap(), RELEASED);
        assert!(!outcome.text().contains("reader"));

        runner
            .install(&[])
            .exits(0)
            .says(&["::warning::", "`release-token`"]);
        assert_eq!(runner.installed().unwrap(), "compiled\n");

        let pinned = |version| [("ACTION_REF", "0123abc"), ("INPUT_VERSION", version)];
        runner.install(&pinned("v1.2.3")).exits(0);
        runner
            .install(&pinned("v2.0.0"))
            .exits(1)
            .says(&["another version"]);
    }
}

#[test]
#[ignore = "needs bash, curl, jq, shasum and tar"]
fn another_server_has_the_release_and_never_sees_the_jobs_token() {
    let runner = Runner::new(Visibility::Private);
    let other = Host::start(runner.folder.path("assets"), Visibility::Public);
    let url = format!("{}/", other.url);
    runner.install(&[("INPUT_RELEASE_SERVER", &url)]).exits(0);
    assert_eq!(runner.installed().unwrap(), RELEASED);
    assert!(!other.requests.lock().contains("the-jobs-own"));
    assert_eq!(*runner.host.requests.lock(), "");
}

#[test]
#[ignore = "needs bash, curl, jq, shasum and tar"]
fn a_release_that_does_not_run_here_is_compiled() {
    let runner = Runner::new(Visibility::Public);
    runner.write_program("tools/cargo", CARGO);
    runner.publish("#!/bin/sh\nexit 1\n");
    runner.install(&[]).exits(0).says(&["Compiling it instead"]);
    assert_eq!(runner.installed().unwrap(), "compiled\n");
}

#[test]
fn a_private_repository_is_released_without_attestations() {
    let text = std::fs::read_to_string(shipped(".github/workflows/release.yml")).unwrap();
    let workflow: Value = serde_saphyr::from_str(&text).unwrap();
    let publish = &workflow["jobs"]["publish"];
    let steps = publish["steps"].as_array().unwrap().iter();
    let conditions: Vec<&Value> = steps
        .filter(|step| {
            step["uses"]
                .as_str()
                .is_some_and(|action| action.contains("attest"))
        })
        .map(|step| &step["if"])
        .collect();
    assert_eq!(conditions, ["env.ATTEST == 'true'"; 2]);
    assert_has(
        publish["env"]["ATTEST"].as_str().unwrap(),
        &["!github.event.repository.private"],
    );
}

#[test]
#[ignore = "needs helm"]
fn the_chart_mounts_a_private_ca_beside_the_public_ones() {
    let mut helm = Command::new("helm");
    helm.arg("template")
        .arg(shipped("deploy/helm/arnsync"))
        .args([
            "--show-only=templates/deployment.yaml",
            "--set=image.repository=example.com/arnsync",
            "--set=privateCa.configMapName=company,privateCa.key=root.pem",
        ]);
    let deployment: Value =
        serde_saphyr::from_str(&Outcome::of(&mut helm).exits(0).stdout).unwrap();
    let pod = &deployment["spec"]["template"]["spec"];
    let container = &pod["containers"][0];
    let named = |list: &Value, name: &str| {
        let mut items = list.as_array().unwrap().iter();
        items.find(|item| item["name"] == name).expect(name).clone()
    };
    assert_eq!(
        named(&pod["volumes"], "private-ca")["configMap"],
        json!({"name": "company", "items": [{"key": "root.pem", "path": "ca.crt"}]})
    );
    assert_eq!(
        named(&container["volumeMounts"], "private-ca")["mountPath"],
        "/etc/arnsync-ca"
    );
    assert_eq!(
        named(&container["env"], "SSL_CERT_FILE")["value"],
        "/etc/arnsync-ca/ca.crt"
    );
    assert_eq!(
        named(&container["env"], "SSL_CERT_DIR")["value"],
        "/etc/ssl/certs"
    );
}
