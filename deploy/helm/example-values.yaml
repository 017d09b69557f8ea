# Three replicas on PostgreSQL, with IRSA.
image:
  repository: registry.example.com/arnsync
replicas: 3
postgres:
  secretName: arnsync-postgres
existingSecret: arnsync
serviceAccount:
  roleArn: arn:aws:iam::999999999999:role/arnsync-server
ingress:
  host: arnsync.example.com
  className: nginx
  tlsSecretName: arnsync-tls
settings:
  publicUrl: https://arnsync.example.com
  github:
    appId: 1234567
  grants:
    - repositories: [acme/gitops]
      roles: ["arn:aws:iam::111111111111:role/arnsync"]
