//! Keeps the AWS ids in a GitOps repository true.
