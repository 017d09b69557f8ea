terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

provider "aws" {
  region = "eu-central-1"
}

variable "service_name" {
  description = "The endpoint service, from the consumer.tfvars that arnsync writes"
  type        = string
}

data "aws_vpc" "main" {
  tags = { Name = "consumer" }
}

data "aws_subnets" "private" {
  tags = { tier = "private" }
  filter {
    name   = "vpc-id"
    values = [data.aws_vpc.main.id]
  }
}

resource "aws_security_group" "endpoint" {
  name   = "postgres-endpoint"
  vpc_id = data.aws_vpc.main.id

  ingress {
    protocol    = "tcp"
    from_port   = 5432
    to_port     = 5432
    cidr_blocks = [data.aws_vpc.main.cidr_block]
  }
}

resource "aws_vpc_endpoint" "postgres" {
  service_name       = var.service_name
  vpc_endpoint_type  = "Interface"
  vpc_id             = data.aws_vpc.main.id
  subnet_ids         = data.aws_subnets.private.ids
  security_group_ids = [aws_security_group.endpoint.id]
}

output "hosts" {
  value = aws_vpc_endpoint.postgres.dns_entry[*].dns_name
}
