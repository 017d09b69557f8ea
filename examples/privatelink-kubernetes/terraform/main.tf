terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

provider "aws" {
  region = "eu-central-1"
}

variable "consumers" {
  description = "The principals that may connect, such as arn:aws:iam::333333333333:root"
  type        = list(string)
  default     = []
}

variable "nlb_arn" {
  description = "The NLB that the controller made for the Service; empty until arnsync has found it"
  type        = string
}

resource "aws_vpc_endpoint_service" "postgres" {
  count = var.nlb_arn == "" ? 0 : 1

  network_load_balancer_arns = [var.nlb_arn]
  allowed_principals         = var.consumers
  acceptance_required        = false
  tags                       = { Name = "postgres" }
}

output "service_name" {
  value = one(aws_vpc_endpoint_service.postgres[*].service_name)
}
