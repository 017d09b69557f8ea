//! Which of AWS's events can change what a lookup gives.

use super::call::Scope;
use super::kind::Kind;

/// Whether an event matters to its own region or to the whole account. `None` if it does not matter.
///
/// `call` is CloudTrail's name for the API call. An event without one is a service's own notice,
/// such as ACM's that a certificate has expired.
pub fn event_scope(source: &str, call: Option<&str>) -> Option<Scope> {
    let service = source.strip_prefix("aws.")?;
    let spec = Kind::all().map(Kind::spec).find(|spec| {
        spec.service.name == service && call.is_none_or(|call| spec.events.contains(&call))
    })?;
    // EC2 sends a notice for every change of every instance.
    let is_noise = call.is_none() && service == "ec2";
    (!is_noise).then_some(spec.service.scope)
}
