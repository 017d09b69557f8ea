# Tells the server at once when something that a lookup can give changes, in one account and region.

data "aws_caller_identity" "current" {}

locals {
  calls = {
    "aws.elasticloadbalancing" = [
      "CreateTargetGroup", "DeleteTargetGroup", "CreateLoadBalancer", "DeleteLoadBalancer", "AddTags", "RemoveTags",
      # These attach target groups, which `loadBalancer=` and `pick=attached` go by.
      "CreateListener", "ModifyListener", "DeleteListener", "CreateRule", "ModifyRule", "DeleteRule",
    ]
    "aws.ec2" = [
      "CreateVpc", "DeleteVpc", "CreateSubnet", "DeleteSubnet", "CreateSecurityGroup", "DeleteSecurityGroup",
      "CreateVpcEndpointServiceConfiguration", "ModifyVpcEndpointServiceConfiguration",
      "DeleteVpcEndpointServiceConfigurations",
    ]
    "aws.acm" = [
      "RequestCertificate", "ImportCertificate", "DeleteCertificate", "AddTagsToCertificate",
      "RemoveTagsFromCertificate",
    ]
    "aws.wafv2" = ["CreateWebACL", "DeleteWebACL", "TagResource", "UntagResource"]
    "aws.ssm"   = var.parameters ? ["PutParameter", "DeleteParameter", "DeleteParameters"] : []
  }

  # Every instance and network interface is tagged too, so these calls count only for the kinds in use.
  ec2_tagging = {
    eventName = ["CreateTags", "DeleteTags"]
    requestParameters = {
      resourcesSet = {
        items = { resourceId = [for start in ["vpc-", "subnet-", "sg-", "vpce-svc-"] : { prefix = start }] }
      }
    }
  }
}

resource "aws_cloudwatch_event_rule" "changes" {
  name        = var.name
  description = "Changes to the resources that arnsync looks up"
  tags        = var.tags

  event_pattern = jsonencode({
    source      = [for source, names in local.calls : source if length(names) > 0]
    detail-type = ["AWS API Call via CloudTrail"]
    detail = {
      errorCode = [{ exists = false }]
      "$or"     = [{ eventName = flatten(values(local.calls)) }, local.ec2_tagging]
    }
  })
}

resource "aws_cloudwatch_event_connection" "server" {
  name               = var.name
  authorization_type = "API_KEY"

  auth_parameters {
    api_key {
      key   = "Authorization"
      value = "Bearer ${var.token}"
    }
  }
}

resource "aws_cloudwatch_event_api_destination" "server" {
  name                             = var.name
  connection_arn                   = aws_cloudwatch_event_connection.server.arn
  invocation_endpoint              = "${trimsuffix(var.server_url, "/")}/webhooks/aws"
  http_method                      = "POST"
  invocation_rate_limit_per_second = 10
}

resource "aws_iam_role" "deliver" {
  # Roles are global, and this module may be used once for each region.
  name_prefix          = "${substr(var.name, 0, 30)}-events-"
  description          = "Lets EventBridge call the arnsync server"
  permissions_boundary = var.permissions_boundary
  tags                 = var.tags

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { Service = "events.amazonaws.com" }
      Condition = { StringEquals = { "aws:SourceAccount" = data.aws_caller_identity.current.account_id } }
    }]
  })
}

resource "aws_iam_role_policy" "deliver" {
  name = "deliver"
  role = aws_iam_role.deliver.id

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = "events:InvokeApiDestination"
      Resource = aws_cloudwatch_event_api_destination.server.arn
    }]
  })
}

resource "aws_cloudwatch_event_target" "server" {
  rule     = aws_cloudwatch_event_rule.changes.name
  arn      = aws_cloudwatch_event_api_destination.server.arn
  role_arn = aws_iam_role.deliver.arn

  # By then the server's own refresh has seen the change.
  retry_policy {
    maximum_event_age_in_seconds = 900
    maximum_retry_attempts       = 10
  }
}
