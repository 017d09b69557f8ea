# The read-only role that arnsync assumes in one account.

data "aws_caller_identity" "current" {}

data "aws_partition" "current" {}

locals {
  account   = data.aws_caller_identity.current.account_id
  partition = data.aws_partition.current.partition

  # By lookup function. The file is generated from arnsync's catalog of kinds.
  actions = jsondecode(file("${path.module}/actions.json"))

  github = trimsuffix(trimprefix(var.github_issuer, "https://"), "/")
}

data "aws_iam_policy_document" "trust" {
  dynamic "statement" {
    for_each = var.server_role_arn[*]

    content {
      actions = ["sts:AssumeRole"]

      principals {
        type        = "AWS"
        identifiers = [statement.value]
      }

      dynamic "condition" {
        for_each = var.external_id[*]

        content {
          test     = "StringEquals"
          variable = "sts:ExternalId"
          values   = [condition.value]
        }
      }
    }
  }

  dynamic "statement" {
    for_each = var.pod_identity ? var.server_role_arn[*] : []

    content {
      actions = ["sts:TagSession"]

      principals {
        type        = "AWS"
        identifiers = [statement.value]
      }
    }
  }

  dynamic "statement" {
    for_each = length(var.github_subjects) > 0 ? [var.github_subjects] : []

    content {
      actions = ["sts:AssumeRoleWithWebIdentity"]

      principals {
        type        = "Federated"
        identifiers = ["arn:${local.partition}:iam::${local.account}:oidc-provider/${local.github}"]
      }

      condition {
        test     = "StringEquals"
        variable = "${local.github}:aud"
        values   = ["sts.amazonaws.com"]
      }

      condition {
        test     = anytrue([for subject in statement.value : endswith(subject, "*")]) ? "StringLike" : "StringEquals"
        variable = "${local.github}:sub"
        values   = statement.value
      }
    }
  }
}

data "aws_iam_policy_document" "read" {
  statement {
    actions   = flatten([for kind in coalesce(var.kinds, keys(local.actions)) : local.actions[kind]])
    resources = ["*"]
  }

  dynamic "statement" {
    for_each = length(var.parameters) > 0 ? [var.parameters] : []

    content {
      actions = ["ssm:GetParameters"]
      # AWS's public parameters belong to no account.
      resources = [
        for name in [for given in statement.value : trimprefix(given, "/")] :
        "arn:${local.partition}:ssm:*:${startswith(name, "aws/service/") ? "" : local.account}:parameter/${name}"
      ]
    }
  }

  # The key that AWS manages decrypts a SecureString for anyone in the account who may get it.
  statement {
    effect    = "Deny"
    actions   = ["kms:Decrypt"]
    resources = ["*"]
  }
}

resource "aws_iam_role" "this" {
  name                 = var.name
  path                 = var.path
  description          = "Lets arnsync look up ids"
  assume_role_policy   = data.aws_iam_policy_document.trust.json
  permissions_boundary = var.permissions_boundary
  tags                 = var.tags

  lifecycle {
    precondition {
      condition     = var.server_role_arn != null || length(var.github_subjects) > 0
      error_message = "Nobody could assume this role: set server_role_arn or github_subjects."
    }
  }
}

resource "aws_iam_role_policy" "read" {
  name   = "read"
  role   = aws_iam_role.this.id
  policy = data.aws_iam_policy_document.read.json
}
