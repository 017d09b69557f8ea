apiVersion: v2
name: arnsync
description: Keeps the AWS ids in a GitOps repository true
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.25.0-0"
