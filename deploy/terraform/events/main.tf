# Tells the server at once when something that a lookup can give changes, in one account and region.

data "aws_caller_identity" "current" {}

locals {
  # The file is generated from arnsync's catalog of kinds.
  events = jsondecode(file("${path.module}/events.json"))
  calls  = { for service, names in local.events.calls : service => names if service != "ssm" || var.parameters }

  # Every instance and network interface is tagged too, so these calls count only for the kinds in use.
  ec2_tagging = ["CreateTags", "DeleteTags"]
  ec2_detail = {
    errorCode = [{ exists = false }]
    "$or" = [
      { eventName = setsubtract(local.calls.ec2, local.ec2_tagging) },
      {
        eventName = local.ec2_tagging
        requestParameters = {
          resourcesSet = { items = { resourceId = [for start in local.events.ec2_prefixes : { prefix = start }] } }
        }
      },
    ]
  }

  details = merge(
    { for service, names in local.calls : service => { errorCode = [{ exists = false }], eventName = names } },
    { ec2 = local.ec2_detail },
  )
}

# One rule for each service, because a pattern's size is limited and the names of calls repeat across services.
resource "aws_cloudwatch_event_rule" "changes" {
  for_each = local.calls

  name        = each.key == "elasticloadbalancing" ? var.name : "${substr(var.name, 0, 40)}-${each.key}"
  description = "Changes to the resources that arnsync looks up"
  tags        = var.tags

  event_pattern = jsonencode({
    source      = ["aws.${each.key}"]
    detail-type = ["AWS API Call via CloudTrail"]
    detail      = local.details[each.key]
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
  for_each = aws_cloudwatch_event_rule.changes

  rule     = each.value.name
  arn      = aws_cloudwatch_event_api_destination.server.arn
  role_arn = aws_iam_role.deliver.arn

  # By then the server's own refresh has seen the change.
  retry_policy {
    maximum_event_age_in_seconds = 900
    maximum_retry_attempts       = 10
  }
}

moved {
  from = aws_cloudwatch_event_rule.changes
  to   = aws_cloudwatch_event_rule.changes["elasticloadbalancing"]
}

moved {
  from = aws_cloudwatch_event_target.server
  to   = aws_cloudwatch_event_target.server["elasticloadbalancing"]
}
