# One account with one region. The provider takes both from the environment.

variable "events_token" {
  description = "The server's ARNSYNC_AWS_EVENTS_TOKEN."
  type        = string
  sensitive   = true
}

module "role" {
  source          = "../role"
  server_role_arn = "arn:aws:iam::999999999999:role/arnsync-server"
}

module "events" {
  source     = "../events"
  server_url = "https://arnsync.example.com"
  token      = var.events_token
}

output "role_arn" {
  description = "For `role` in .arnsync.yaml."
  value       = module.role.arn
}
