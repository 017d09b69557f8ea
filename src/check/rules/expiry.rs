//! The rule for certificates that are about to expire, wherever their ARNs stand.

use super::pass::Pass;
use crate::base::diagnostic::Diagnostic;
use crate::catalog::Kind;
use crate::check::finding::Finding;
use crate::config::Rule;
use crate::lookup;

pub(super) fn certificates(pass: &mut Pass) {
    let documents = pass.cluster.documents;
    for document in documents.owned() {
        for id in &document.ids {
            let shape = id.shape().filter(|shape| shape.kind == Kind::Certificate);
            let shape = shape.filter(|_| !pass.environment.watch.ignores(&id.id));
            let certificate = shape.and_then(|shape| pass.live.by_shape(shape, &id.id).found());
            let Some(day) = certificate.and_then(lookup::expires_soon) else {
                continue;
            };
            let message = format!("the certificate `{}` expires on {day}", id.id);
            let fix = "renew it, or issue another for the same names; a link, or a lookup with \
                       `pick=latest`, then moves to that one";
            let diagnostic = Diagnostic::new(&document.path, message);
            let diagnostic = diagnostic.line(id.line).column(id.column).fix(fix);
            pass.add(Finding::error(Rule::CertificateExpiring, diagnostic).warning());
        }
    }
}
