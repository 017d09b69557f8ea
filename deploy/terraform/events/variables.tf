variable "server_url" {
  description = "Where EventBridge reaches the server, such as https://arnsync.example.com."
  type        = string

  validation {
    condition     = startswith(var.server_url, "https://")
    error_message = "EventBridge calls only https:// URLs."
  }
}

variable "token" {
  description = "The server's ARNSYNC_AWS_EVENTS_TOKEN. It ends up in the state."
  type        = string
  sensitive   = true

  validation {
    condition     = can(regex("^\\S+$", var.token))
    error_message = "The token must not be empty, or hold a space or line break."
  }
}

variable "parameters" {
  description = "Whether changes to SSM parameters are sent too."
  type        = bool
  default     = false
}

variable "name" {
  description = "Of the rule, the connection and the destination."
  type        = string
  default     = "arnsync"
}

variable "permissions_boundary" {
  description = "A policy's ARN, where the account requires one."
  type        = string
  default     = null
}

variable "tags" {
  description = "For the rule and its role."
  type        = map(string)
  default     = {}
}
