variable "name" {
  description = "The role's name. Keep it the same in every account, so that one `role` setting fits all."
  type        = string
  default     = "arnsync"
}

variable "path" {
  description = "The role's path, such as /oidc/."
  type        = string
  default     = "/"
}

variable "server_role_arn" {
  description = "The role that the arnsync server runs as."
  type        = string
  default     = null
}

variable "external_id" {
  description = "The `externalId` of the server's grant, if it has one."
  type        = string
  default     = null
}

variable "pod_identity" {
  description = "Whether the server runs under EKS Pod Identity, whose session tags follow it into this role."
  type        = bool
  default     = false
}

variable "github_subjects" {
  description = "For the GitHub Action: the `sub` claims that may assume the role. The account needs GitHub's OIDC provider."
  type        = list(string)
  default     = []

  validation {
    condition     = alltrue([for subject in var.github_subjects : can(regex("^[^*?]+(:ref:refs/[^*?]+/\\*)?$", subject))])
    error_message = "A subject may hold a wildcard only at the end of a ref, as in `:ref:refs/heads/gh-readonly-queue/main/*`."
  }
}

variable "github_issuer" {
  description = "The issuer of the jobs' tokens, such as https://github.example.com/_services/token for GitHub Enterprise Server."
  type        = string
  default     = "https://token.actions.githubusercontent.com"
}

variable "kinds" {
  description = "The lookups that the role may answer, such as [\"targetGroup\", \"vpc\"]. Default: all but `parameter`."
  type        = list(string)
  default     = null
}

variable "parameters" {
  description = "The SSM names that `parameter` may read, such as [\"/public/*\"]."
  type        = list(string)
  default     = []
}

variable "permissions_boundary" {
  description = "A policy's ARN, where the account requires one."
  type        = string
  default     = null
}

variable "tags" {
  description = "For the role."
  type        = map(string)
  default     = {}
}
