output "arn" {
  description = "For `role` in .arnsync.yaml, and `roles` in the server's grant."
  value       = aws_iam_role.this.arn
}
