//! The HTTP requests of git's smart protocol, each with credentials, a deadline and a size limit.

use std::io::{Cursor, Read};
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail};
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use reqwest::{RequestBuilder, Response};
use secrecy::{ExposeSecret, SecretString};

use super::refs::Remote;
use crate::base::failure::{NeedsPerson, RateLimited, Unreachable};
use crate::base::http::Http;

/// Some servers serve the smart protocol only to a client whose name starts with `git/`.
const AGENT: &str = concat!("git/2.0 (arnsync ", env!("CARGO_PKG_VERSION"), ")");
/// A transfer may be silent for this many of the API's timeouts…
const SILENCE_TIMEOUTS: u32 = 2;
/// …and may take this many in all…
const GRACE_TIMEOUTS: u32 = 4;
/// …plus a second for each this many bytes that it has moved…
const SLOWEST_BYTES_A_SECOND: usize = 16 << 10;
/// …up to this.
const LONGEST_TRANSFER: Duration = Duration::from_secs(15 * 60);
/// About a million refs.
const MAX_LISTING_BYTES: usize = 64 << 20;
const MAX_DOWNLOAD_BYTES: usize = 2 << 30;
/// How long to wait after a 429 that names no time.
const UNNAMED_WAIT: Duration = Duration::from_secs(60);

/// A version of git's protocol.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Protocol {
    #[default]
    Version0,
    Version2,
}

impl Protocol {
    fn ask_for(self, request: RequestBuilder) -> RequestBuilder {
        match self {
            Self::Version0 => request,
            Self::Version2 => request.header("git-protocol", "version=2"),
        }
    }
}

/// A repository's address, with the means to reach it.
pub(super) struct Connection {
    http: Http,
    url: String,
    token: SecretString,
}

impl Connection {
    pub fn to(remote: &Remote) -> anyhow::Result<Self> {
        Ok(Self {
            http: remote.http.clone(),
            url: remote.url.clone(),
            token: (remote.token)()?,
        })
    }

    /// Asks `program`, such as `git-upload-pack`, for its list of refs. In version 2 it answers with its
    /// capabilities instead.
    pub fn list(&self, program: &str, protocol: Protocol) -> anyhow::Result<Vec<u8>> {
        let url = format!("{}/info/refs?service={program}", self.url);
        let expected_type = format!("application/x-{program}-advertisement");
        let request = protocol.ask_for(self.http.client.get(url));
        self.send(request, 0, &expected_type)?.into_listing()
    }

    /// Sends `body` to `program`, and returns the answer as it arrives.
    pub fn call(
        &self,
        program: &str,
        protocol: Protocol,
        body: Vec<u8>,
    ) -> anyhow::Result<Download> {
        let size = body.len();
        let expected_type = format!("application/x-{program}-result");
        let request = self
            .http
            .client
            .post(format!("{}/{program}", self.url))
            .header(CONTENT_TYPE, format!("application/x-{program}-request"))
            .header(ACCEPT, &expected_type)
            .body(body);
        self.send(protocol.ask_for(request), size, &expected_type)
    }

    fn send(
        &self,
        request: RequestBuilder,
        size: usize,
        expected_type: &str,
    ) -> anyhow::Result<Download> {
        let request = request
            .header(USER_AGENT, AGENT)
            .basic_auth("x-access-token", Some(self.token.expose_secret()));
        let deadline = Deadline {
            http: self.http.clone(),
            started: Instant::now(),
            bytes: size,
        };
        let response = deadline.wait(time_for(size), async { request.send().await })?;
        check_answer(&response, expected_type)?;
        Ok(Download {
            response,
            deadline,
            chunk: Cursor::default(),
        })
    }
}

fn check_answer(response: &Response, expected_type: &str) -> anyhow::Result<()> {
    let header = |name| response.headers().get(name)?.to_str().ok();
    let status = response.status();
    match status.as_u16() {
        200 if header(CONTENT_TYPE).is_some_and(|found| found.starts_with(expected_type)) => Ok(()),
        200 => bail!(
            "git failed: the answer is not from a git server; check GitHub's address and the proxy"
        ),
        // A redirect means that the repository has moved, and its grant must be judged afresh.
        300..=399 | 401 | 403 | 404 => Err(Unreachable(format!("git answered {status}")).into()),
        429 => {
            let seconds = header(RETRY_AFTER).and_then(|seconds| seconds.parse::<u64>().ok());
            let wait = seconds.map_or(UNNAMED_WAIT, |seconds| {
                Duration::from_secs(seconds.clamp(1, 3600))
            });
            Err(RateLimited { wait }.into())
        }
        _ => bail!("git failed: the server answered {status}"),
    }
}

/// The body of an answer, which is read as it arrives.
pub(super) struct Download {
    response: Response,
    deadline: Deadline,
    chunk: Cursor<Vec<u8>>,
}

impl Download {
    /// Reads the whole of an answer that is a list of refs.
    pub fn into_listing(mut self) -> anyhow::Result<Vec<u8>> {
        let mut listing = Vec::new();
        while let Some(chunk) = self.next_chunk()? {
            listing.extend(chunk);
            if listing.len() > MAX_LISTING_BYTES {
                let message = format!(
                    "the list of refs is larger than {} MiB",
                    MAX_LISTING_BYTES >> 20
                );
                return Err(NeedsPerson::new(message, "delete old branches and tags").into());
            }
        }
        Ok(listing)
    }

    /// Fills `buffer` with the next bytes, and returns how many. Zero means the end.
    pub fn read(&mut self, buffer: &mut [u8]) -> anyhow::Result<usize> {
        loop {
            let count = self.chunk.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            match self.next_chunk()? {
                Some(chunk) => self.chunk = Cursor::new(chunk),
                None => return Ok(0),
            }
        }
    }

    fn next_chunk(&mut self) -> anyhow::Result<Option<Vec<u8>>> {
        let Some(chunk) = self.deadline.wait(Duration::ZERO, self.response.chunk())? else {
            return Ok(None);
        };
        self.deadline.bytes += chunk.len();
        if self.deadline.bytes > MAX_DOWNLOAD_BYTES {
            let message = format!(
                "the repository's files are more than {} GiB",
                MAX_DOWNLOAD_BYTES >> 30
            );
            let fix = "move large files to Git LFS or another repository";
            return Err(NeedsPerson::new(message, fix).into());
        }
        Ok(Some(chunk.into()))
    }
}

/// Ends a transfer that is silent or only trickles, and gives a large one the time that it needs.
struct Deadline {
    http: Http,
    started: Instant,
    /// How many were sent and received so far.
    bytes: usize,
}

impl Deadline {
    /// Waits for the next step of the transfer. `upload_time` is how much of the wait is no silence.
    fn wait<T>(
        &self,
        upload_time: Duration,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> anyhow::Result<T> {
        let allowed = self.http.timeout * GRACE_TIMEOUTS + time_for(self.bytes);
        let left = allowed
            .min(LONGEST_TRANSFER)
            .saturating_sub(self.started.elapsed());
        let limit = left.min(self.http.timeout * SILENCE_TIMEOUTS + upload_time);
        let timed = async { tokio::time::timeout(limit, step).await };
        match self.http.runtime.block_on(timed) {
            Ok(Ok(value)) if !left.is_zero() => Ok(value),
            Ok(Err(error)) => Err(anyhow!("git failed: {}", anyhow!(error).root_cause())),
            _ => Err(anyhow!(
                "git failed: the server was too slow, and the transfer timed out"
            )),
        }
    }
}

/// How long the slowest acceptable connection takes for this many bytes.
fn time_for(bytes: usize) -> Duration {
    Duration::from_secs((bytes / SLOWEST_BYTES_A_SECOND) as u64)
}
