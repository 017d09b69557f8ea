//! Listens on loopback, and takes each request through the log, the hooks and a synchronous handler.

use std::collections::HashMap;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Response};
use axum::serve::ListenerExt;
use futures::StreamExt;
use serde_json::Value;
use tokio::runtime::Handle;

use crate::calls::Call;
use crate::faults::{Fault, Phase};
use crate::traffic::Traffic;

pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn query(&self, name: &str) -> Option<String> {
        form(self.query.as_bytes()).remove(name)
    }
}

pub fn form(text: &[u8]) -> HashMap<String, String> {
    url::form_urlencoded::parse(text).into_owned().collect()
}

/// Undoes the percent-encoding of a path's segment.
pub fn decode(segment: &str) -> String {
    let pair = format!("={}", segment.replace('+', "%2B").replace('&', "%26"));
    form(pair.as_bytes()).remove("").unwrap_or_default()
}

/// Makes text safe inside XML or HTML.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    /// The pause before each byte of the body.
    pause: Option<Duration>,
}

/// A refusal is a reply too; it is the `Err` so that handlers can use `?`.
pub type Answer = Result<Reply, Reply>;

impl Reply {
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status,
            headers: vec![("content-type", content_type.into())],
            body: body.into(),
            pause: None,
        }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json; charset=utf-8", body.to_string())
    }

    pub fn text(status: u16, body: &str) -> Self {
        Self::new(status, "text/plain", body)
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

pub trait Endpoint: Send + Sync + 'static {
    /// Names the call, without letting it take effect.
    fn describe(&self, request: &Request) -> Call;
    fn answer(&self, request: &Request) -> Answer;
    /// How this service words a fault.
    fn refuse(&self, request: &Request, fault: Fault) -> Reply;
}

/// Takes a free loopback port, and gives its URL.
pub fn bind() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free loopback port");
    listener
        .set_nonblocking(true)
        .expect("a non-blocking socket");
    let url = format!("http://{}", listener.local_addr().expect("a bound socket"));
    (listener, url)
}

pub fn serve(
    runtime: &Handle,
    listener: TcpListener,
    traffic: &Arc<Traffic>,
    endpoint: impl Endpoint,
) {
    let traffic = traffic.clone();
    let endpoint = Arc::new(endpoint);
    let app = axum::Router::new()
        .fallback(move |request| handle(traffic.clone(), endpoint.clone(), request));
    runtime.spawn(async move {
        let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| {
            let _ = stream.set_nodelay(true);
        });
        axum::serve(listener, app).await
    });
}

async fn handle(
    traffic: Arc<Traffic>,
    endpoint: Arc<impl Endpoint>,
    request: axum::extract::Request,
) -> Response<Body> {
    let (parts, body) = request.into_parts();
    let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else {
        drop_connection()
    };
    let request = Request {
        method: parts.method.to_string(),
        path: parts.uri.path().into(),
        query: parts.uri.query().unwrap_or_default().into(),
        headers: parts.headers,
        body,
    };
    // A blocking task outlives its connection, so a write lands even when its client is killed.
    let reply =
        match tokio::task::spawn_blocking(move || exchange(&traffic, &*endpoint, &request)).await {
            Ok(Ok(reply)) => reply,
            Ok(Err(Fault::Hang)) => std::future::pending().await,
            Ok(Err(_)) => drop_connection(),
            Err(error) => Reply::text(500, &format!("the sandbox or a hook failed: {error}")),
        };
    let mut response = Response::builder().status(reply.status);
    for (name, value) in reply.headers {
        response = response.header(name, value);
    }
    let body = match reply.pause {
        Some(pause) => trickle(reply.body, pause),
        None => reply.body.into(),
    };
    response.body(body).expect("valid headers")
}

fn trickle(bytes: Vec<u8>, pause: Duration) -> Body {
    Body::from_stream(futures::stream::iter(bytes).then(move |byte| async move {
        tokio::time::sleep(pause).await;
        Ok::<_, std::convert::Infallible>(vec![byte])
    }))
}

/// The reply, or the fault that leaves the client without one.
fn exchange(
    traffic: &Traffic,
    endpoint: &impl Endpoint,
    request: &Request,
) -> Result<Reply, Fault> {
    let mut call = endpoint.describe(request);
    traffic.begin(&mut call);
    call.fault = traffic.consult(&call, Phase::Before);
    let mut answer = None;
    if matches!(call.fault, None | Some(Fault::LostReply | Fault::Trickle)) {
        let reply = endpoint.answer(request).unwrap_or_else(|refusal| refusal);
        call.took(&reply);
        traffic.update(&call);
        call.fault = traffic.consult(&call, Phase::After).or(call.fault);
        answer = Some(reply);
    }
    traffic.update(&call);
    match call.fault {
        None => answer.ok_or(Fault::Drop),
        Some(fault @ (Fault::Drop | Fault::Hang | Fault::LostReply)) => Err(fault),
        Some(Fault::Trickle) => {
            let pause = Some(Duration::from_millis(100));
            answer
                .map(|reply| Reply { pause, ..reply })
                .ok_or(Fault::Drop)
        }
        Some(fault) => Ok(endpoint.refuse(request, fault)),
    }
}

/// Unwinding ends the connection's task and closes its socket. Unlike `panic!` it prints nothing.
fn drop_connection() -> ! {
    std::panic::resume_unwind(Box::new(()))
}
