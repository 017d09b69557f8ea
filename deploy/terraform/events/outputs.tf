output "rule_names" {
  description = "By service: the RuleName of each rule's CloudWatch metrics, such as FailedInvocations."
  value       = { for service, rule in aws_cloudwatch_event_rule.changes : service => rule.name }
}

output "rule_name" {
  description = "The name of the rule for load balancers and target groups."
  value       = aws_cloudwatch_event_rule.changes["elasticloadbalancing"].name
}
