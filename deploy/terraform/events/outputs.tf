output "rule_name" {
  description = "The RuleName of its CloudWatch metrics, such as FailedInvocations."
  value       = aws_cloudwatch_event_rule.changes.name
}
