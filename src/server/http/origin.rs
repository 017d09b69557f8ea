//! The address at which a browser has reached the server, which may not be `publicUrl`.

use axum::http::HeaderMap;
use url::{Host, Url};

/// What the browser itself says. It does so when it posts a form.
pub fn stated(headers: &HeaderMap) -> Option<&str> {
    let origin = headers.get("origin")?.to_str().ok()?;
    origin.starts_with("http").then_some(origin)
}

/// What the browser says, or else what the request's other headers suggest.
pub fn of(headers: &HeaderMap) -> String {
    if let Some(origin) = stated(headers) {
        return origin.to_owned();
    }
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    // Each proxy on the way adds its own scheme after the browser's.
    let scheme = header("x-forwarded-proto").and_then(|schemes| schemes.split(',').next());
    let host = header("host").unwrap_or_default();
    format!("{}://{host}", scheme.unwrap_or("http"))
}

/// Whether an address means the machine that it is used on.
pub fn is_local(address: &str) -> bool {
    Url::parse(address).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
        Some(Host::Ipv6(ip)) => ip.is_loopback() || ip.is_unspecified(),
        None => false,
    })
}
