//! Compares a repository with AWS, and does what is missing. The server and `arnsync sync` both come here.
//! Everything blocks, and everything may be cut off and run again.

mod answers;
mod auto_merge;
mod base_check;
mod check;
mod check_names;
mod check_run;
mod confirm;
mod context;
mod desired;
mod head_check;
mod ids;
mod impact;
mod inventory_file;
mod last_plan;
pub mod local;
mod memory;
mod observe;
mod onboard;
mod propose;
mod publish;
mod repairs;
mod review;
mod scan;
mod snapshot;
mod sync;
mod sync_all;
mod tidy;
mod writer;

pub use answers::{Answers, RoleUse};
pub use check::{AwsAccess, CheckedClone, as_finding, check_clone, rehearse_recreation};
pub use check_names::CheckNames;
pub use context::{Configs, RepoContext, Sources};
pub use ids::{IdList, ListedId, list_ids};
pub use impact::impact_on_clone;
pub use memory::{Force, Memory};
pub use onboard::{GrantedRoles, OnboardingTerms, OptIn, Unconfigured, onboard, unconfigured};
pub use review::{PublicChecks, Reviewed, Rewrite, review};
pub use scan::{Scan, scan, unchecked_pulls};
pub use sync::{Synced, TransientErrors, dry_run, sync};
pub use sync_all::{SinglePass, sync_afresh};
pub use tidy::{Leftover, tidy};
