//! Git over HTTP. The `git` program serves fetches; pushes are handled here, so that rules apply.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::auth::Token;
use super::objects::{git, parse_oid};
use super::repository::NO_COMMIT;
use super::rules::{Rejection, Update};
use super::{GitHub, State};
use crate::calls::{Call, Service};
use crate::http::{Answer, Reply, Request};

const CHALLENGE: &str = "git challenge";
const CAPABILITIES: &str = "git capabilities";
const LIST: &str = "git list";
const FETCH: &str = "git fetch";
const LIST_FOR_PUSH: &str = "git list for push";
const PUSH: &str = "git push";
pub const ACTIONS: [&str; 6] = [CHALLENGE, CAPABILITIES, LIST, FETCH, LIST_FOR_PUSH, PUSH];

const FLUSH: &[u8] = b"0000";

pub struct Target {
    repository: String,

    action: &'static str,
}

impl Target {
    pub fn of(request: &Request) -> Option<Self> {
        let [_, owner, name, tail] = request.path.splitn(4, '/').collect::<Vec<_>>()[..] else {
            return None;
        };
        let is_version_2 = request.header("git-protocol") == Some("version=2");
        let asks_for_refs = request
            .body
            .get(4..)
            .unwrap_or_default()
            .starts_with(b"command=ls-refs");
        let action = match (request.method.as_str(), tail, request.query.as_str()) {
            ("GET", "info/refs", "service=git-upload-pack") if is_version_2 => CAPABILITIES,
            ("POST", "git-upload-pack", _) if is_version_2 && asks_for_refs => LIST,
            ("GET", "info/refs", "service=git-upload-pack") => LIST,
            ("GET", "info/refs", "service=git-receive-pack") => LIST_FOR_PUSH,
            ("POST", "git-upload-pack", _) => FETCH,
            ("POST", "git-receive-pack", _) => PUSH,
            _ => return None,
        };
        let repository = format!("{owner}/{}", name.strip_suffix(".git").unwrap_or(name));
        Some(Self { repository, action })
    }

    fn reads(&self) -> bool {
        matches!(self.action, CAPABILITIES | LIST | FETCH)
    }

    fn is_open(&self, state: &State) -> bool {
        self.reads()
            && state
                .named(&self.repository)
                .is_some_and(|it| it.settings.public)
    }

    pub fn describe(&self, github: &GitHub, request: &Request) -> Call {
        let admitted =
            request.header("authorization").is_some() || self.is_open(&github.state.lock());
        let action = if admitted { self.action } else { CHALLENGE };
        let mut call = Call::new(Service::Git, action, request);
        call.repository = Some(self.repository.clone());
        if action == PUSH {
            call.write = true;
            call.request = Push::parse(&request.body)
                .unwrap_or_default()
                .lines
                .join("\n")
                .into();
        }
        call
    }

    pub fn answer(&self, github: &GitHub, request: &Request) -> Answer {
        let mut state = github.state.lock();
        let anonymous = request.header("authorization").is_none() && self.is_open(&state);
        let token = if anonymous {
            Token::plain()
        } else {
            state.authenticate(request).map_err(reword)?
        };
        let repository = state
            .named(&self.repository)
            .filter(|repository| state.reaches(&token, repository))
            .ok_or_else(|| Reply::text(404, "Repository not found."))?;
        if !token.may(("contents", if self.reads() { "read" } else { "write" })) {
            return Err(Reply::text(403, "Write access to repository not granted."));
        }
        if !self.reads() && repository.archived {
            return Err(Reply::text(
                403,
                "This repository was archived so it is read-only.",
            ));
        }
        if self.action == LIST_FOR_PUSH {
            return Ok(advertise(&repository.objects.references("refs/heads/")));
        }
        let id = repository.id;
        let folder = repository.objects.folder.clone();
        drop(state);
        match self.action {
            LIST if request.method == "POST" => Ok(list_chosen(&folder, request)),
            CAPABILITIES | LIST => Ok(list(&folder, request)),
            FETCH => upload(&folder, request),
            _ => receive(github, id, &folder, &token, request),
        }
    }
}

/// Every run asks this, so it starts one process and not the three of `git http-backend`.
fn list(folder: &Path, request: &Request) -> Reply {
    let mut command = git(folder);
    command
        .args(["upload-pack", "--stateless-rpc", "--advertise-refs"])
        .arg(folder)
        .env(
            "GIT_PROTOCOL",
            request.header("git-protocol").unwrap_or_default(),
        );
    let refs = run(&mut command, &[]).1;
    let body = [&packet("# service=git-upload-pack\n"), FLUSH, &refs].concat();
    Reply::new(200, "application/x-git-upload-pack-advertisement", body)
}

/// Answers version 2's `ls-refs`, with one process too.
fn list_chosen(folder: &Path, request: &Request) -> Reply {
    let mut command = git(folder);
    command
        .args(["upload-pack", "--stateless-rpc"])
        .arg(folder)
        .env("GIT_PROTOCOL", "version=2");
    let refs = run(&mut command, &request.body).1;
    Reply::new(200, "application/x-git-upload-pack-result", refs)
}

fn upload(folder: &Path, request: &Request) -> Answer {
    let header = |name| request.header(name).unwrap_or_default();
    let mut backend = git(folder);
    backend
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", folder)
        .envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("PATH_INFO", "/git-upload-pack"),
            ("REQUEST_METHOD", "POST"),
            ("CONTENT_TYPE", header("content-type")),
            ("HTTP_CONTENT_ENCODING", header("content-encoding")),
            ("GIT_PROTOCOL", header("git-protocol")),
        ]);
    // A refusal, such as of an unknown commit, is in the output too.
    let (_, mut output) = run(&mut backend, &request.body);
    let end = output.windows(4).position(|window| window == b"\r\n\r\n");
    let end = end.filter(|_| !output.starts_with(b"Status:"));
    output.drain(..end.ok_or_else(|| Reply::text(400, "Not a git request."))? + 4);
    Ok(Reply::new(
        200,
        "application/x-git-upload-pack-result",
        output,
    ))
}

/// Turns one of the API's refusals into git's plain text.
pub fn reword(refusal: Reply) -> Reply {
    let body: Value = serde_json::from_slice(&refusal.body).unwrap_or_default();
    let reply = Reply::text(refusal.status, body["message"].as_str().unwrap_or_default());
    if reply.status == 401 {
        reply.header("www-authenticate", "Basic realm=\"GitHub\"")
    } else {
        reply
    }
}

/// Whether it succeeded, and its output.
fn run(command: &mut Command, input: &[u8]) -> (bool, Vec<u8>) {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn().expect("git on the PATH");
    let mut stdin = child.stdin.take().expect("a pipe");
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().expect("git's output")
    });
    (output.status.success(), output.stdout)
}

fn packet(data: impl AsRef<[u8]>) -> Vec<u8> {
    [
        format!("{:04x}", data.as_ref().len() + 4).as_bytes(),
        data.as_ref(),
    ]
    .concat()
}

fn advertise(branches: &[(String, git2::Oid)]) -> Reply {
    let mut lines: Vec<_> = branches
        .iter()
        .map(|(name, id)| format!("{id} {name}"))
        .collect();
    if lines.is_empty() {
        lines.push(format!("{NO_COMMIT} capabilities^{{}}"));
    }
    lines[0].push_str("\0report-status delete-refs side-band-64k ofs-delta");
    let mut body = [&packet("# service=git-receive-pack\n"), FLUSH].concat();
    body.extend(lines.into_iter().flat_map(|line| packet(line + "\n")));
    body.extend(FLUSH);
    Reply::new(200, "application/x-git-receive-pack-advertisement", body)
}

#[derive(Default)]
struct Push<'a> {
    /// `old new ref`.
    lines: Vec<&'a str>,
    side_band: bool,
    pack: &'a [u8],
}

impl<'a> Push<'a> {
    fn parse(mut body: &'a [u8]) -> Option<Self> {
        let mut push = Self::default();
        while !body.starts_with(FLUSH) {
            let length = usize::from_str_radix(str::from_utf8(body.get(..4)?).ok()?, 16).ok()?;
            let line = str::from_utf8(body.get(4..length)?).ok()?;
            let (command, capabilities) = line.split_once('\0').unwrap_or((line, ""));
            push.side_band |= capabilities.contains("side-band-64k");
            if !command.starts_with("shallow ") {
                push.lines.push(command.trim_end());
            }
            body = &body[length..];
        }
        Some(Self {
            pack: &body[FLUSH.len()..],
            ..push
        })
    }

    fn updates(&self) -> Option<Vec<Update>> {
        let id = |sha| parse_oid(sha).map(|id| Some(id).filter(|id| !id.is_zero()));
        let update = |line: &&'a str| match line.split(' ').collect::<Vec<_>>()[..] {
            [old, new, name] => Some(Update {
                name: name.into(),
                old: id(old)?,
                new: id(new)?,
            }),
            _ => None,
        };
        self.lines.iter().map(update).collect()
    }
}

fn receive(github: &GitHub, id: u64, folder: &Path, token: &Token, request: &Request) -> Answer {
    let malformed = || Reply::text(400, "Not a git request.");
    let push = Push::parse(&request.body).ok_or_else(malformed)?;
    let unpacked =
        push.pack.is_empty() || run(git(folder).args(["unpack-objects", "-q"]), push.pack).0;
    let mut report = packet(if unpacked {
        "unpack ok\n"
    } else {
        "unpack index-pack failed\n"
    });
    let mut messages = Vec::new();
    for update in push.updates().ok_or_else(malformed)? {
        let whole = |new: git2::Oid| {
            let walk = [
                "rev-list",
                "--objects",
                "--quiet",
                &new.to_string(),
                "--not",
                "--all",
            ];
            run(git(folder).args(walk), &[]).0
        };
        let outcome = if unpacked && update.new.is_none_or(whole) {
            github.state.lock().change(id, |repository| {
                repository.check_update(&update, token)?;
                repository.move_ref(&update.name, update.new, token.login());
                Ok(())
            })
        } else {
            Err(Rejection::new("missing necessary objects"))
        };
        report.extend(packet(match outcome {
            Ok(()) => format!("ok {}\n", update.name),
            Err(Rejection { status, detail }) => {
                messages.extend(
                    detail
                        .lines()
                        .flat_map(|line| packet(format!("\x02{line}\n"))),
                );
                format!("ng {} {status}\n", update.name)
            }
        }));
    }
    report.extend(FLUSH);
    if push.side_band {
        report = [&messages, &packet([b"\x01", &report[..]].concat()), FLUSH].concat();
    }
    Ok(Reply::new(
        200,
        "application/x-git-receive-pack-result",
        report,
    ))
}
