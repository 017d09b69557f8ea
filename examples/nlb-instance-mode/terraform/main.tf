terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

provider "aws" {
  region = "eu-central-1"
}

data "aws_acm_certificate" "gateway" {
  domain      = "shop.example.com"
  most_recent = true
}

data "aws_vpc" "main" {
  tags = { Name = "main" }
}

data "aws_subnets" "public" {
  tags = { tier = "public" }
  filter {
    name   = "vpc-id"
    values = [data.aws_vpc.main.id]
  }
}

resource "aws_security_group" "nlb" {
  name   = "gateway-nlb"
  vpc_id = data.aws_vpc.main.id

  ingress {
    protocol    = "tcp"
    from_port   = 443
    to_port     = 443
    cidr_blocks = ["0.0.0.0/0"]
  }

  egress {
    protocol    = "tcp"
    from_port   = 30080
    to_port     = 30080
    cidr_blocks = [data.aws_vpc.main.cidr_block]
  }
}

resource "aws_lb" "gateway" {
  name               = "gateway"
  load_balancer_type = "network"
  subnets            = data.aws_subnets.public.ids
  security_groups    = [aws_security_group.nlb.id]
}

# The controller registers the nodes that the binding selects, on the Service's node port.
resource "aws_lb_target_group" "gateway" {
  name        = "gateway"
  vpc_id      = data.aws_vpc.main.id
  target_type = "instance"
  protocol    = "TCP"
  port        = 30080
}

resource "aws_lb_listener" "tls" {
  load_balancer_arn = aws_lb.gateway.arn
  protocol          = "TLS"
  port              = 443
  ssl_policy        = "ELBSecurityPolicy-TLS13-1-2-2021-06"
  certificate_arn   = data.aws_acm_certificate.gateway.arn

  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.gateway.arn
  }

  # AWS does not delete a target group that a listener uses.
  lifecycle {
    replace_triggered_by = [aws_lb_target_group.gateway.arn]
  }
}
