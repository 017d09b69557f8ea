//! The rules for ids wherever they stand: Helm values, patches, tfvars, scripts.

use std::collections::HashSet;

use super::pass::Pass;
use super::vpcs;
use crate::base::arn::Arn;
use crate::base::diagnostic::Diagnostic;
use crate::catalog::{self, Class, Kind};
use crate::check::document::Document;
use crate::check::finding::Finding;
use crate::check::live::Seen;
use crate::check::neighbours;
use crate::config::Rule;
use crate::workspace::Occurrence;

/// The kinds that a load balancer can use only in its own account and region. Others, such as roles, keys
/// and images, are often shared across accounts on purpose.
const USED_IN_PLACE: [Kind; 4] = [
    Kind::TargetGroup,
    Kind::LoadBalancer,
    Kind::Certificate,
    Kind::WebAcl,
];

/// Gives each id at most one finding about where it points, and one about how it is written.
pub(super) fn check(pass: &mut Pass) {
    let documents = pass.cluster.documents;
    for document in documents
        .owned()
        .filter(|document| !document.ids.is_empty())
    {
        let file = File {
            pass,
            document,
            assumes_role: document.text.contains("iamRoleArnToAssume"),
            allows_sharing: document.text.contains("multiClusterTargetGroup"),
        };
        let findings = file.findings();
        pass.findings.extend(findings);
    }
}

/// One document's ids.
struct File<'a, 'p> {
    pass: &'p Pass<'a>,
    document: &'a Document,
    /// Then a target group may well be another account's.
    assumes_role: bool,
    /// Then a target group may well be another cluster's too.
    allows_sharing: bool,
}

impl File<'_, '_> {
    fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut reported_registries = HashSet::new();
        for id in &self.document.ids {
            if self
                .pass
                .claimed
                .contains(&(&self.document.path, id.id.as_str()))
            {
                continue;
            }
            findings.extend(self.malformed(id));
            if id.class == Class::Malformed {
                continue;
            }
            let Some(misplaced) = self.wrong_environment(id) else {
                findings.extend(self.unavailable(id).or_else(|| self.shared(id)));
                continue;
            };
            // Taking images from another environment's registry is one decision, however many there are.
            let registry = id.id.split_once(".dkr.").map(|(account, _)| account);
            if registry.is_none_or(|registry| reported_registries.insert(registry)) {
                findings.push(misplaced);
            }
        }
        findings
    }

    /// An error at the id. In a program it is a warning, since the id may be an example or one case of several.
    fn error(
        &self,
        rule: Rule,
        id: &Occurrence,
        message: String,
        fix: impl Into<String>,
    ) -> Finding {
        let diagnostic = Diagnostic::new(&self.document.path, message);
        let diagnostic = diagnostic.line(id.line).column(id.column).fix(fix);
        let finding = Finding::error(rule, diagnostic);
        if self.document.is_data {
            finding
        } else {
            finding.warning()
        }
    }

    fn malformed(&self, id: &Occurrence) -> Option<Finding> {
        if id.class == Class::Malformed {
            let mut message = format!("`{}` is not a well-formed id", id.id);
            message.extend(catalog::typo_in(&id.id).map(|cause| format!(": {cause}")));
            let fix = "copy it again, or let a lookup fill it in";
            return Some(self.error(Rule::IdMalformed, id, message, fix));
        }
        let before = &self.document.text[..id.range.start];
        let after = self.document.text[id.range.end..].strip_prefix(' ')?;
        let is_quoted = |quote: &char| {
            let rest = after.trim_start_matches(' ').strip_prefix(*quote);
            let rest = rest.map(|rest| rest.trim_start_matches(' '));
            before.ends_with(*quote)
                && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['\n', '#']))
        };
        ['"', '\''].iter().any(is_quoted).then(|| {
            let message = format!("`{}` has a space inside its quotes", id.id);
            self.error(Rule::IdMalformed, id, message, "remove the space")
        })
    }

    /// Reports an id that states the account or region of another environment. One that no environment
    /// has may be a partner's, and is left alone.
    fn wrong_environment(&self, id: &Occurrence) -> Option<Finding> {
        let own = self.pass.environment;
        let mut others = self.pass.config.environments();
        let kind = id.shape().map(|shape| shape.kind);
        let cannot_work =
            kind.is_some_and(|kind| USED_IN_PLACE.contains(&kind)) && Arn::parse(&id.id).is_some();
        let looked_up = &self.pass.cluster.documents.looked_up;
        let (what, value, other) = match (&id.origin.account, &id.origin.region) {
            (Some(account), _) if *account != own.account => {
                // `accounts` allows sharing, but does not make another account's target group usable here.
                let is_on_purpose = if cannot_work {
                    looked_up.in_other_accounts.contains(&id.id)
                } else {
                    self.pass.live.may_read(account)
                };
                if self.assumes_role || is_on_purpose {
                    return None;
                }
                let other = others.find(|other| other.account == *account)?;
                ("account", account.as_str(), other)
            }
            (_, Some(region)) if *region != own.region => {
                // CloudFront takes these from us-east-1 alone.
                let is_for_cloudfront = region.as_str() == "us-east-1"
                    && (kind == Some(Kind::Certificate) || id.id.contains(":global/"));
                if is_for_cloudfront || looked_up.in_other_regions.contains(&id.id) {
                    return None;
                }
                (
                    "region",
                    region.as_str(),
                    others.find(|other| other.region == *region)?,
                )
            }
            _ => return None,
        };
        // A build's value may stand in a file that several environments share.
        let relation = if self.document.is_built() {
            "it is deployed to"
        } else {
            "this file belongs to"
        };
        let message = format!(
            "`{}` is in {value}, the {what} of `{}`, but {relation} `{}`",
            id.id, other.name, own.name
        );
        let mut fix = match kind {
            Some(kind) => {
                format!(
                    "use this environment's {}; the lookup `{}` finds it",
                    kind.noun(),
                    kind.name()
                )
            }
            None => "use this environment's resource".to_owned(),
        };
        if !cannot_work && what == "account" {
            fix += ". If it is shared on purpose, name that account under `accounts`";
        }
        let finding = self.error(Rule::IdWrongEnvironment, id, message, fix);
        Some(if cannot_work {
            finding
        } else {
            finding.warning()
        })
    }

    /// Reports an id that the environment's account lacks, or has in a state that nothing can use.
    fn unavailable(&self, id: &Occurrence) -> Option<Finding> {
        let shape = id.shape()?;
        let kind = shape.kind;
        let live = self.pass.live;
        // Only an id that states its account says whose it is. A network's id is usually the account's
        // own, while a host name or an image is often meant to be another's.
        let is_certain = id.origin.account.is_some();
        let is_likely =
            matches!(kind, Kind::Vpc | Kind::Subnet | Kind::SecurityGroup) && !self.assumes_role;
        if !(is_certain || is_likely) || self.pass.environment.watch.ignores(&id.id) {
            return None;
        }
        let seen = live.by_shape(shape, &id.id);
        if kind == Kind::TargetGroup
            && id.origin.account.as_ref() == Some(&self.pass.environment.account)
            && let Some(message) = vpcs::orphaned(live, seen)
        {
            let finding = self.error(Rule::TargetGroupOrphaned, id, message, vpcs::REPLACE_ORPHAN);
            return Some(finding.warning());
        }
        match seen {
            Seen::Missing => {
                let message = format!(
                    "there is no {} `{}` in {}",
                    kind.noun(),
                    id.id,
                    live.place()
                );
                let fix = live.successor(kind, &id.id);
                let finding = self.error(Rule::IdDead, id, message, fix);
                Some(if is_certain {
                    finding
                } else {
                    finding.warning()
                })
            }
            Seen::Found(found) if kind == Kind::Certificate => {
                let state = found.unusable.as_ref()?;
                let message = format!("the certificate `{}` is {state}, not issued", id.id);
                let fix = "use an issued certificate; a `certificate` lookup finds it by domain";
                Some(
                    self.error(Rule::CertificateUnusable, id, message, fix)
                        .warning(),
                )
            }
            Seen::Found(_) | Seen::Unknown => None,
        }
    }

    /// Warns of a database, cache or target group that another environment uses too.
    fn shared(&self, id: &Occurrence) -> Option<Finding> {
        let kind = neighbours::harmful_to_share(id)?;
        let other = self
            .pass
            .neighbours
            .other_user_of(&id.id, self.pass.environment)?;
        let harm = match kind {
            Kind::TargetGroup if self.allows_sharing => return None,
            Kind::TargetGroup => "each cluster removes the other's targets",
            _ => "each can change the other's data",
        };
        let message = format!(
            "`{other}` uses the {} `{}` too, so {harm}",
            kind.noun(),
            id.id
        );
        let fix = format!(
            "use this environment's own; the lookup `{}` finds it",
            kind.name()
        );
        Some(self.error(Rule::IdShared, id, message, fix).warning())
    }
}
