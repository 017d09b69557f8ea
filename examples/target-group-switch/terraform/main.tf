terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

provider "aws" {
  region = "eu-central-1"
}

variable "groups" {
  description = "The target groups that exist. Add one for a switch, and never edit one"
  type        = map(object({ port = number, protocol_version = string }))
  default     = { blue = { port = 8080, protocol_version = "HTTP1" } }
}

variable "live" {
  description = "The target group that the listener forwards to"
  type        = string
  default     = "blue"
}

data "aws_vpc" "main" {
  tags = { Name = "main" }
}

data "aws_lb" "public" {
  name = "public"
}

resource "aws_lb_target_group" "checkout" {
  for_each = var.groups

  # Two groups cannot share a name, so Terraform generates one. The prefix has at most six characters.
  name_prefix      = "chkout"
  vpc_id           = data.aws_vpc.main.id
  target_type      = "ip"
  protocol         = "HTTP"
  protocol_version = each.value.protocol_version
  port             = each.value.port
  tags             = { Service = "checkout" }

  # AWS does not delete a target group that a listener uses, so the listener has to change first.
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_listener" "checkout" {
  load_balancer_arn = data.aws_lb.public.arn
  protocol          = "HTTP"
  port              = 80

  default_action {
    type = "forward"

    # A group with no weight gets no requests, but its targets are checked for health.
    forward {
      dynamic "target_group" {
        for_each = aws_lb_target_group.checkout
        content {
          arn    = target_group.value.arn
          weight = target_group.key == var.live ? 100 : 0
        }
      }
    }
  }
}
