//! What the server's operator allows an onboarding pull request to do.

use crate::base::arn::{AccountId, RoleArn};
use crate::base::names::EnvironmentName;
use crate::flow::review::PublicChecks;
use crate::flow::sync::TransientErrors;

/// Whether a pull request may be opened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OptIn {
    /// The grant says `onboard: true`, or someone has pressed the dashboard's button.
    Given,
    /// One that is open already is still kept current.
    Absent,
}

/// The roles that a repository's grants allow.
pub trait GrantedRoles {
    /// A role for an environment: `wish` if a grant allows it, and else one in the same account that a
    /// grant names.
    fn choose(&self, environment: &EnvironmentName, wish: &RoleArn) -> Option<RoleArn>;

    /// Whether the server sends an external id for this role. The id itself is a secret.
    fn sends_external_id(&self, role: &RoleArn) -> bool;

    /// Whether the server runs the repository's `builds`.
    fn allows_builds(&self) -> bool;

    /// The account that all the roles are in, if the grants spell out exactly one.
    fn only_account(&self) -> Option<AccountId>;
}

pub struct OnboardingTerms<'a> {
    pub opt_in: OptIn,
    pub roles: &'a dyn GrantedRoles,
    pub public_checks: PublicChecks,
    /// Whether a failure of AWS goes into the pull request, or ends the run so that it is tried again.
    pub transient_errors: TransientErrors,
}
