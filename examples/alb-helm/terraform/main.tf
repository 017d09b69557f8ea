terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

provider "aws" {
  region = "eu-central-1"
}

variable "domain" {
  description = "The domain of an issued ACM certificate"
  type        = string
}

data "aws_acm_certificate" "web" {
  domain      = var.domain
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

resource "aws_security_group" "alb" {
  name   = "web-alb"
  vpc_id = data.aws_vpc.main.id

  ingress {
    protocol    = "tcp"
    from_port   = 443
    to_port     = 443
    cidr_blocks = ["0.0.0.0/0"]
  }

  egress {
    protocol    = "tcp"
    from_port   = 8080
    to_port     = 8080
    cidr_blocks = [data.aws_vpc.main.cidr_block]
  }
}

resource "aws_lb" "web" {
  name               = "web"
  load_balancer_type = "application"
  subnets            = data.aws_subnets.public.ids
  security_groups    = [aws_security_group.alb.id]
}

# It has no attachments: the controller registers the pods.
resource "aws_lb_target_group" "web" {
  name        = "web"
  vpc_id      = data.aws_vpc.main.id
  target_type = "ip"
  protocol    = "HTTP"
  port        = 8080
}

resource "aws_lb_listener" "https" {
  load_balancer_arn = aws_lb.web.arn
  protocol          = "HTTPS"
  port              = 443
  ssl_policy        = "ELBSecurityPolicy-TLS13-1-2-2021-06"
  certificate_arn   = data.aws_acm_certificate.web.arn

  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.web.arn
  }

  # AWS does not delete a target group that a listener uses.
  lifecycle {
    replace_triggered_by = [aws_lb_target_group.web.arn]
  }
}
