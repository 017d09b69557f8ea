//! The rules for a service account's IAM role (IRSA).

use super::pass::Pass;
use crate::base::text;
use crate::catalog::{Kind, Trust, TrustedSubject};
use crate::check::kubernetes::Object;
use crate::config::Rule;

/// What a service account is called in the cluster, as far as the files tell.
struct Names<'a> {
    /// The namespaces that it may be in. If there are none, it may be in any.
    namespaces: Vec<&'a str>,
    name: Option<&'a str>,
}

impl Names<'_> {
    fn are_accepted_by(&self, subject: &TrustedSubject) -> bool {
        let mut namespaces = self.namespaces.iter();
        match self.namespaces.is_empty() {
            true => subject.accepts(None, self.name),
            false => namespaces.any(|namespace| subject.accepts(Some(namespace), self.name)),
        }
    }

    /// The subject of its tokens, with a placeholder for what is not known.
    fn subject(&self) -> String {
        let namespace = self.namespaces.first().unwrap_or(&"NAMESPACE");
        TrustedSubject::of_service_account(namespace, self.name.unwrap_or("NAME"))
    }
}

/// Reports a role that does not trust the service account that names it. `id-dead` reports one that is gone.
pub(super) fn trust<'a>(pass: &mut Pass<'a>, object: &Object<'a>) {
    if (object.api_version, object.kind) != ("v1", "ServiceAccount") {
        return;
    }
    let Some(field) = object.annotation("eks.amazonaws.com/role-arn") else {
        return;
    };
    let arn = field.text();
    // A repair's documents list only the ids that it brings in, so IAM cannot hold up other repairs.
    let is_checked = object.document.ids.iter().any(|id| id.id == arn);
    if !is_checked || !Kind::IamRole.is_id(arn) || pass.environment.watch.ignores(arn) {
        return;
    }
    let Some(trust) = pass.live.by_id(arn).found().and_then(Trust::of) else {
        return;
    };
    let names = names(pass, object);
    if trust.subjects.iter().any(|one| names.are_accepted_by(one)) {
        return;
    }

    let trusted: Vec<&str> = trust.subjects.iter().map(TrustedSubject::text).collect();
    let message = match trusted.is_empty() {
        true => format!("the role `{arn}` trusts no service account's token"),
        false => format!(
            "the role `{arn}` does not trust it, only {}",
            text::quoted_list(&trusted)
        ),
    };
    let has_literal_star = trust
        .subjects
        .iter()
        .any(|subject| matches!(subject, TrustedSubject::Equals(text) if text.contains('*')));
    let fix = if has_literal_star {
        "`*` is a wildcard only under `StringLike`: change the operator in the trust policy"
            .to_owned()
    } else if trust.pod_identity {
        "the role is made for EKS Pod Identity, which needs no annotation: remove it".to_owned()
    } else {
        format!(
            "in the role's trust policy, allow `sts:AssumeRoleWithWebIdentity` for the subject `{}`",
            names.subject()
        )
    };
    let finding = object.error(Rule::RoleTrustMismatch, field.place(), message, fix);
    // An association of EKS Pod Identity goes before the annotation, and a patch may name another role.
    let is_doubtful = trust.pod_identity || !object.whole;
    pass.add(if is_doubtful {
        finding.warning()
    } else {
        finding
    });
}

fn names<'a>(pass: &Pass<'a>, object: &Object<'a>) -> Names<'a> {
    // A kustomization beside a release's values does nothing to that release.
    if object.whole && object.document.chart().is_some() {
        return Names {
            namespaces: Vec::from_iter(object.namespace),
            name: Some(object.name).filter(|name| !object.is_made_up("name", name)),
        };
    }
    let overlays = &pass.cluster.documents.overlays;
    let renaming = overlays.resources.renaming(&object.document.path);
    if !object.whole || renaming.may_rename {
        return Names {
            namespaces: Vec::new(),
            name: None,
        };
    }
    let namespaces = match renaming.namespaces.is_empty() {
        true => Vec::from_iter(object.namespace),
        false => Vec::from_iter(renaming.namespaces),
    };
    Names {
        namespaces,
        name: Some(object.name),
    }
}
