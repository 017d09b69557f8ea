# yaml-language-server: $schema=server.schema.json
# For `arnsync serve --config`. Secrets come from the environment; docs/server.md lists them.
listen: 127.0.0.1:8080
publicUrl: https://arnsync.example.com
dataDir: ./data
# database: postgres://arnsync@db.example.com/arnsync
refreshEvery: 5m

github:
  appId: 1234
  privateKeyFile: app.pem
  # For GitHub Enterprise:
  # webUrl: https://github.example.com

grants:
  - repositories: ["acme/gitops"]
    roles: ["arn:aws:iam::*:role/arnsync"]
    ownerId: 5678
    externalId: example
    parameters: ["/public/*"]
    dispatchers: ["acme/terraform"]

# Alerts; docs/alerts.md explains them.
# notify:
#   - {name: on-call, format: slack, urlVariable: SLACK_WEBHOOK_URL, environments: ["prod*"]}
