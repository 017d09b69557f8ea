terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

provider "aws" {
  region = "eu-central-1"
}

# What the examples expect to be there, for privatelink.sh: two networks, and later the NLB that the
# controller would make for the Service.

variable "service_applied" {
  type    = bool
  default = false
}

resource "aws_vpc" "this" {
  for_each   = toset(["main", "consumer"])
  cidr_block = "10.0.0.0/16"
  tags       = { Name = each.key }
}

resource "aws_subnet" "private" {
  for_each          = aws_vpc.this
  vpc_id            = each.value.id
  cidr_block        = "10.0.0.0/24"
  availability_zone = "eu-central-1a"
  tags              = { tier = "private" }
}

resource "aws_lb" "controller" {
  count              = var.service_applied ? 1 : 0
  name               = "k8s-db-postgres-0123456789"
  load_balancer_type = "network"
  internal           = true
  subnets            = [aws_subnet.private["main"].id]

  tags = {
    "elbv2.k8s.aws/cluster"    = "production"
    "service.k8s.aws/stack"    = "db/postgres-nlb"
    "service.k8s.aws/resource" = "LoadBalancer"
  }
}

output "nlb_arn" {
  value = one(aws_lb.controller[*].arn)
}
