//! Lists refs with version 2 of git's protocol, which libgit2 does not speak.
//!
//! Version 0 sends every ref, and GitHub keeps one for each pull request that was ever opened. Version 2
//! sends only those that the client asks for.

use anyhow::{Context, bail};

use super::connection::{Connection, Protocol};
use crate::base::names::CommitId;
use crate::base::text;

const PROGRAM: &str = "git-upload-pack";
const FLUSH: &str = "0000";
const DELIMITER: &str = "0001";

/// What a fetch by libgit2 uses. Every server that speaks version 2 has these in version 0 too.
const FETCH_CAPABILITIES: &str = "multi_ack_detailed thin-pack side-band-64k ofs-delta shallow";

/// The refs in a server's answer.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Listing {
    /// The full name of the default branch. `None` for an empty repository.
    pub head: Option<String>,
    /// By their full names. Those that are not UTF-8 are left out.
    pub refs: Vec<(String, CommitId)>,
}

/// Lists at least the refs whose names start with one of `prefixes`.
///
/// `protocol` is what the server is known to speak, and is updated with what it turns out to speak.
pub(super) fn list(
    connection: &Connection,
    prefixes: &[String],
    protocol: &mut Protocol,
) -> anyhow::Result<Listing> {
    if *protocol == Protocol::Version0 {
        let greeting = connection.list(PROGRAM, Protocol::Version2)?;
        let lines = lines(&greeting)?;
        if lines.first().is_none_or(|first| *first != b"version 2") {
            return parse(&lines);
        }
    }
    let mut request = packet("command=ls-refs\n") + DELIMITER + &packet("symrefs\n");
    for prefix in prefixes.iter().map(String::as_str).chain(["HEAD"]) {
        request += &packet(&format!("ref-prefix {prefix}\n"));
    }
    request += FLUSH;
    // After a failure, the server is asked again what it speaks.
    *protocol = Protocol::Version0;
    let answer = connection.call(PROGRAM, Protocol::Version2, request.into_bytes())?;
    let listing = parse(&lines(&answer.into_listing()?)?)?;
    *protocol = Protocol::Version2;
    Ok(listing)
}

/// A listing in version 0 that has one ref. With it, libgit2 fetches that ref without listing all others.
pub(super) fn advertisement(reference: &str, commit: &CommitId) -> Vec<u8> {
    let service = packet(&format!("# service={PROGRAM}\n"));
    let line = packet(&format!("{commit} {reference}\0{FETCH_CAPABILITIES}\n"));
    [&service, FLUSH, &line, FLUSH].concat().into_bytes()
}

fn packet(line: &str) -> String {
    format!("{:04x}{line}", line.len() + 4)
}

/// Splits an answer into its lines. One that was cut short is an error, since refs would seem to be gone.
fn lines(mut answer: &[u8]) -> anyhow::Result<Vec<&[u8]>> {
    const MALFORMED: &str = "git failed: the list of refs is incomplete or malformed";
    let mut lines = Vec::new();
    let mut flushes_to_come = 1;
    while flushes_to_come > 0 {
        let digits = answer.get(..4).and_then(|hex| str::from_utf8(hex).ok());
        let length = digits.and_then(|hex| usize::from_str_radix(hex, 16).ok());
        let length = length.context(MALFORMED)?;
        if length == 0 {
            flushes_to_come -= 1;
            answer = &answer[FLUSH.len()..];
            continue;
        }
        let line = answer.get(4..length).context(MALFORMED)?;
        answer = &answer[length..];
        if let Some(message) = line.strip_prefix(b"ERR ") {
            let message = String::from_utf8_lossy(message);
            bail!("git failed: {}", text::truncate(message.trim(), 1000));
        } else if line.starts_with(b"# service=") {
            flushes_to_come += 1;
        } else {
            lines.push(line.strip_suffix(b"\n").unwrap_or(line));
        }
    }
    Ok(lines)
}

/// Reads lines of the form `COMMIT NAME ATTRIBUTE…`, in either version.
fn parse(lines: &[&[u8]]) -> anyhow::Result<Listing> {
    let mut listing = Listing::default();
    for line in lines.iter().filter_map(|line| str::from_utf8(line).ok()) {
        let mut words = line.split([' ', '\0']);
        let commit = words.next().and_then(|commit| commit.parse().ok());
        let Some((commit, name)) = commit.zip(words.next()) else {
            bail!("git failed: the list of refs has a line that names no ref");
        };
        if name != "HEAD" {
            listing.refs.push((name.to_owned(), commit));
            continue;
        }
        let target = words.find_map(|word| {
            word.strip_prefix("symref-target:")
                .or(word.strip_prefix("symref=HEAD:"))
        });
        let target = target.context("git failed: the server names no default branch")?;
        listing.head = Some(target.to_owned());
    }
    Ok(listing)
}

#[cfg(test)]
mod tests {
    use super::*;

    const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

    fn read(answer: &str) -> anyhow::Result<Listing> {
        parse(&lines(answer.as_bytes())?)
    }

    fn answers() -> [String; 2] {
        let main = packet(&format!("{COMMIT} refs/heads/main\n"));
        let service = packet("# service=git-upload-pack\n") + FLUSH;
        let old = format!("{COMMIT} HEAD\0shallow symref=HEAD:refs/heads/main agent=git\n");
        let new = format!("{COMMIT} HEAD symref-target:refs/heads/main\n");
        [service + &packet(&old), packet(&new)].map(|start| start + &main + FLUSH)
    }

    #[test]
    fn both_versions_give_the_same_listing() {
        let expected = Listing {
            head: Some("refs/heads/main".to_owned()),
            refs: vec![("refs/heads/main".to_owned(), COMMIT.parse().unwrap())],
        };
        for answer in answers() {
            assert_eq!(read(&answer).unwrap(), expected);
        }
    }

    #[test]
    fn an_answer_that_is_cut_short_is_never_taken_for_a_shorter_list() {
        for answer in answers() {
            for length in 0..answer.len() {
                assert!(read(&answer[..length]).is_err(), "{length}");
            }
        }
        assert!(read("0002").is_err());
    }
}
