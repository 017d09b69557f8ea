//! Accepts connections, with the deadlines and security headers that hold for every route.

use std::net::{SocketAddr, TcpListener};
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::extract::{ConnectInfo, Request};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpStream;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::error::HttpError;
use super::pages;

/// How long a connection may take to send a request's headers. It also ends idle connections, so it is
/// longer than the 60 seconds for which load balancers usually keep theirs.
const HEADERS_DEADLINE: Duration = Duration::from_secs(90);
/// How long a request may take from its headers to its answer.
const REQUEST_DEADLINE: Duration = Duration::from_secs(45);
/// How long open requests may go on after the signal to stop.
const DRAIN: Duration = Duration::from_secs(10);

/// Serves the routes until `stop`. The socket stays bound afterwards, so that set-up can hand it on.
pub async fn listen(
    listener: &TcpListener,
    routes: Router,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    listener.set_nonblocking(true)?;
    let mut listener = tokio::net::TcpListener::from_std(listener.try_clone()?)?;
    let routes = routes
        .merge(pages::assets())
        .layer(middleware::from_fn(answer_in_time))
        .layer(middleware::map_response(add_security_headers));
    let connections = TaskTracker::new();
    // axum's `accept` rides out errors such as too many open files.
    while let Some((stream, peer)) = stop
        .run_until_cancelled(Listener::accept(&mut listener))
        .await
    {
        connections.spawn(serve_connection(stream, peer, routes.clone(), stop.clone()));
    }
    connections.close();
    let _ = tokio::time::timeout(DRAIN, connections.wait()).await;
    Ok(())
}

/// Serves one connection. `axum::serve` would do this too, but has no deadline for headers.
async fn serve_connection(
    stream: TcpStream,
    peer: SocketAddr,
    routes: Router,
    stop: CancellationToken,
) {
    let _ = stream.set_nodelay(true);
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        routes.call(request)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADERS_DEADLINE)
        .serve_connection(TokioIo::new(stream), service);
    let mut connection = pin!(connection);
    if stop
        .run_until_cancelled(connection.as_mut())
        .await
        .is_none()
    {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

async fn answer_in_time(request: Request, next: Next) -> Response {
    let answer = tokio::time::timeout(REQUEST_DEADLINE, next.run(request)).await;
    answer.unwrap_or_else(|_| {
        HttpError::new(
            StatusCode::REQUEST_TIMEOUT,
            "the request took too long; try again",
        )
        .into_response()
    })
}

async fn add_security_headers(mut response: Response) -> Response {
    let policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
                  connect-src 'self'; base-uri 'none'; frame-ancestors 'none'";
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}
