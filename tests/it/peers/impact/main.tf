# Applied once as it is, and once with `next = true`.
variable "next" {
  type    = bool
  default = false
}

variable "secret" {
  default   = "hunter2-variable"
  sensitive = true
}

locals {
  port = var.next ? 9090 : 8080
}

provider "aws" {
  region = "eu-central-1"
  assume_role { role_arn = "arn:aws:iam::111111111111:role/terraform" }
  # The provider copies a default tag's earlier value into `tags`, and marks neither.
  default_tags { tags = { Token = "${var.secret}-${local.port}", Derived = substr(var.secret, 0, 9) } }
}

provider "aws" {
  alias  = "west"
  region = "us-west-2"
  assume_role { role_arn = "arn:aws:iam::111111111111:role/terraform" }
}

provider "aws" {
  alias  = "production"
  region = "eu-central-1"
  assume_role { role_arn = "arn:aws:iam::222222222222:role/terraform" }
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
  tags       = { Name = "main" }
}

resource "aws_lb_target_group" "generated" {
  for_each    = toset(["byname", "bypre"])
  name_prefix = each.key
  port        = local.port
  protocol    = "HTTP"
  vpc_id      = aws_vpc.main.id
  tags        = { Password = "${var.secret}-in-a-tag" }
  lifecycle { create_before_destroy = true }
}

# One is deleted, and one is created with a tag that a lookup relies on.
resource "aws_lb_target_group" "counted" {
  count    = var.next ? 1 : 2
  name     = "counted-${count.index}"
  port     = 80
  protocol = "HTTP"
  vpc_id   = aws_vpc.main.id
  tags     = { Service = "counted-${count.index}" }
}

resource "aws_lb_target_group" "twin" {
  count    = var.next ? 1 : 0
  name     = "twin"
  port     = 80
  protocol = "HTTP"
  vpc_id   = aws_vpc.main.id
  tags     = { Service = "counted-0" }
}

# Three groups of one name, of which the one in us-west-2 stays.
module "staging" {
  source = "./service"
  name   = "web"
  port   = local.port
}

module "west" {
  source    = "./service"
  providers = { aws = aws.west }
  name      = "web"
  port      = 8080
}

module "production" {
  source    = "./service"
  providers = { aws = aws.production }
  name      = var.next ? "shop" : "web"
  port      = 8080
}

resource "aws_security_group" "pods" {
  name        = "pods"
  description = "port ${local.port}"
  vpc_id      = aws_vpc.main.id
}

resource "terraform_data" "trigger" {
  input = var.next
}

resource "aws_subnet" "private" {
  vpc_id            = aws_vpc.main.id
  availability_zone = "eu-central-1a"
  cidr_block        = var.next ? "10.0.2.0/24" : "10.0.1.0/24"
  tags              = { Name = "private" }
}

resource "aws_eip" "public" {
  tags = { Name = "public" }
  lifecycle { replace_triggered_by = [terraform_data.trigger] }
}

# One unknown value hides all of its tags from the plan.
resource "aws_lb_target_group" "labelled" {
  name     = "labelled"
  port     = local.port
  protocol = "HTTP"
  vpc_id   = aws_vpc.main.id
  tags     = { Service = "labelled", Subnet = aws_subnet.private.id }
}

resource "aws_ecr_repository" "images" {
  name = "shop/images"
  lifecycle { replace_triggered_by = [terraform_data.trigger] }
}

resource "aws_iam_role" "shop" {
  name               = var.next ? "shop-2" : "shop"
  assume_role_policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }] })
}

resource "aws_ssm_parameter" "group" {
  name  = "/web/arn"
  type  = "String"
  value = module.staging.arn
}

resource "aws_ssm_parameter" "password" {
  name  = "/db/password"
  type  = "SecureString"
  value = "hunter2-${local.port}"
}

output "ids" {
  value = {
    byname     = aws_lb_target_group.generated["byname"].arn
    web        = module.staging.arn
    pods       = aws_security_group.pods.id
    repository = aws_ecr_repository.images.arn
    role       = aws_iam_role.shop.arn
  }
}
