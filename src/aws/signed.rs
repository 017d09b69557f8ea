//! Carries out the catalog's calls over the query, JSON and REST protocols.
//!
//! One small client stands in for an SDK crate for each service. arnsync makes about fifty of their
//! two thousand calls, and they would take longer to compile than everything else together.

use serde_json::{Map, Value};

use super::caller::{Caller, Limit, pages};
use super::failure::{ErrorReply, Failure};
use super::request::Request;
use super::xml;
use crate::catalog::{Call, Context, Node, Protocol};

/// The most that one page may hold. A thousand IAM roles with their trust policies take a tenth.
const MAX_REPLY_BYTES: usize = 32 << 20;

/// Reads every page of a call, and gives what `keep` takes from each result.
///
/// A reply lives no longer than this function, so what `keep` does not take goes nowhere.
pub async fn results<T>(
    caller: &Caller<'_>,
    call: &Call,
    keys: &[String],
    keep: impl Fn(Node, &Context) -> Vec<T>,
) -> Result<Vec<T>, Failure> {
    let context = &Context {
        account: &caller.access.account,
        region: caller.region,
        keys,
    };
    let keep = &keep;
    let all = pages(|token| async move {
        let mut input = match (call.input)(context) {
            Value::Object(members) => members,
            _ => Map::new(),
        };
        if let Some((paging, token)) = call.paging.zip(token) {
            input.insert(paging.request.to_owned(), token.into());
        }
        let target = caller.clients.target(call.service, caller.region);
        let request = Request::new(call, target, input);
        let tree = caller
            .call(limit(call), || send(caller, call, &request))
            .await?;
        let reply = unwrap(call, &tree)?;
        let results = reply.all(call.results);
        let next = next_token(call, reply, results.len())?;
        let kept = results.into_iter().flat_map(|result| keep(result, context));
        Ok((kept.collect(), next))
    });
    match all.await {
        Err(failure) if failure.has_code(call.empty) => Ok(Vec::new()),
        other => other,
    }
}

fn limit(call: &Call) -> Limit {
    Limit {
        name: call.rate.map_or(call.service.name, |_| call.operation),
        scope: call.service.scope,
        rate: call.rate.unwrap_or(call.service.rate),
    }
}

/// Makes one attempt, and gives the reply as a tree.
async fn send(caller: &Caller<'_>, call: &Call, request: &Request<'_>) -> Result<Value, Failure> {
    let signed = request
        .signed(caller.clients.http()?, &caller.credentials)
        .map_err(|error| Failure::unanswered(&*error))?;
    let mut response = signed
        .send()
        .await
        .map_err(|error| Failure::unanswered(&error))?;
    let mut bytes = Vec::new();
    while let Some(chunk) = response
        .chunk()
        .await
        .map_err(|error| Failure::unanswered(&error))?
    {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > MAX_REPLY_BYTES {
            return Err(Failure::malformed("is too large"));
        }
    }
    let body = String::from_utf8_lossy(&bytes);
    if !response.status().is_success() {
        return Err(error_in(&response, &body));
    }
    // A parser's own message may quote the reply, so it is left out.
    match call.service.protocol {
        Protocol::Json { .. } | Protocol::RestJson => {
            let object = serde_json::from_str(&body).map(Value::Object);
            object.map_err(|_| Failure::malformed("is not a JSON object"))
        }
        Protocol::Query { .. } | Protocol::Ec2 { .. } | Protocol::RestXml | Protocol::S3 => {
            xml::parse(&body).map_err(|_| Failure::malformed("is not well-formed XML"))
        }
    }
}

/// The part of a reply that the call's paths start from.
///
/// Empty lists often leave out their container, so it is the root element that keeps a proxy's
/// page from passing for an empty account.
fn unwrap<'a>(call: &Call, tree: &'a Value) -> Result<Node<'a>, Failure> {
    let document = Node(tree);
    let operation = call.operation;
    let element = |path: &str| {
        let found = document.all(path).into_iter().next();
        found.ok_or_else(|| Failure::malformed(&format!("has no {path}")))
    };
    match call.service.protocol {
        Protocol::Query { .. } => element(&format!("{operation}Response.{operation}Result")),
        Protocol::Ec2 { .. } => element(&format!("{operation}Response")),
        Protocol::RestXml | Protocol::S3 => {
            let root = call.results.split('.').next().unwrap_or_default();
            element(root).map(|_| document)
        }
        Protocol::Json { .. } | Protocol::RestJson => Ok(document),
    }
}

fn next_token(call: &Call, reply: Node, results: usize) -> Result<Option<String>, Failure> {
    let Some(paging) = call.paging else {
        return Ok(None);
    };
    let token = reply.text(paging.reply);
    // Some services also say so in a member beside the token.
    let beside = paging.reply.trim_end_matches(|c| c != '.');
    let flag = |name: &str| reply.text(&format!("{beside}{name}"));
    match flag("IsTruncated").or_else(|| flag("Truncated")).as_deref() {
        Some("true") if token.is_none() => {
            Err(Failure::malformed("is cut short, with no next page"))
        }
        Some("false") => Ok(None),
        _ if paging.ends_with_empty_page && results == 0 => Ok(None),
        _ => Ok(token),
    }
}

/// Reads an error reply of any protocol.
fn error_in(response: &reqwest::Response, body: &str) -> Failure {
    const XML_WRAPPERS: [&str; 4] = [
        "ErrorResponse.Error",
        "Response.Errors.Error",
        "ErrorResponse.Errors.Error",
        "Error",
    ];
    let header = |name| response.headers().get(name)?.to_str().ok();
    let tree = serde_json::from_str(body)
        .or_else(|_| xml::parse(body))
        .unwrap_or_default();
    let document = Node(&tree);
    let mut wrapped = XML_WRAPPERS.into_iter().flat_map(|path| document.all(path));
    let error = wrapped.next().unwrap_or(document);
    let member = |names: &[&str]| names.iter().find_map(|name| error.text(name));

    let in_body = member(&["Code", "__type", "code"]);
    let code = header("x-amzn-errortype")
        .or(in_body.as_deref())
        .unwrap_or_default();
    // JSON services may write it as `namespace#Code:url`.
    let code = code.split(':').next().unwrap_or_default();
    Failure::from(ErrorReply {
        status: response.status().as_u16(),
        code: code.rsplit('#').next().unwrap_or_default(),
        message: &member(&["Message", "message"]).unwrap_or_default(),
        date: header("date"),
    })
}
