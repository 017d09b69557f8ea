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

data "aws_vpc" "main" {
  tags = { Name = "main" }
}

data "aws_subnets" "private" {
  tags = { tier = "private" }
  filter {
    name   = "vpc-id"
    values = [data.aws_vpc.main.id]
  }
}

# No ingress: connections come only through the endpoint service.
resource "aws_security_group" "nlb" {
  name   = "postgres-nlb"
  vpc_id = data.aws_vpc.main.id

  egress {
    protocol    = "tcp"
    from_port   = 5432
    to_port     = 5432
    cidr_blocks = [data.aws_vpc.main.cidr_block]
  }
}

resource "aws_lb" "postgres" {
  name               = "postgres"
  load_balancer_type = "network"
  internal           = true
  subnets            = data.aws_subnets.private.ids
  security_groups    = [aws_security_group.nlb.id]

  enforce_security_group_inbound_rules_on_private_link_traffic = "off"

  # The one pod is in one zone, and consumers are in all of them.
  enable_cross_zone_load_balancing = true
}

resource "aws_lb_target_group" "postgres" {
  name        = "postgres"
  vpc_id      = data.aws_vpc.main.id
  target_type = "ip"
  protocol    = "TCP"
  port        = 5432
}

resource "aws_lb_listener" "postgres" {
  load_balancer_arn = aws_lb.postgres.arn
  protocol          = "TCP"
  port              = 5432

  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.postgres.arn
  }

  # AWS does not delete a target group that a listener uses.
  lifecycle {
    replace_triggered_by = [aws_lb_target_group.postgres.arn]
  }
}

resource "aws_vpc_endpoint_service" "postgres" {
  network_load_balancer_arns = [aws_lb.postgres.arn]
  allowed_principals         = var.consumers
  acceptance_required        = false
  tags                       = { Name = "postgres" }
}

output "target_group_arn" {
  value = aws_lb_target_group.postgres.arn
}

output "service_name" {
  value = aws_vpc_endpoint_service.postgres.service_name
}
