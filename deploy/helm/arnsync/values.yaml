image:
  # Required: where you pushed the image, such as ghcr.io/OWNER/arnsync.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullSecrets: []

# More than one needs `postgres`.
replicas: 1

# The server's settings file: `publicUrl`, `github`, `grants`, `refreshEvery` and the rest.
# The chart sets `listen`, `dataDir` and `database`.
settings: {}

# A Secret whose keys become environment variables: ARNSYNC_GITHUB_PRIVATE_KEY, ARNSYNC_WEBHOOK_SECRET,
# ARNSYNC_API_TOKEN, and the optional ones in docs/server.md.
existingSecret: ""

# A Secret that holds a postgres:// URL. Without one, SQLite is kept on a volume.
postgres:
  secretName: ""
  secretKey: url

# A ConfigMap with PEM certificates to trust beside the public ones, for GitHub Enterprise or a proxy.
# The key is mounted as /etc/arnsync-ca/ca.crt.
privateCa:
  configMapName: ""
  key: ca.crt

# The volume for SQLite. It outlives `helm uninstall`.
persistence:
  size: 2Gi
  storageClass: ""

serviceAccount:
  create: true
  # Default: the name of the other objects.
  name: ""
  # For IRSA. Leave it empty for EKS Pod Identity, whose association names the service account.
  roleArn: ""

ingress:
  # An Ingress is created if this is set.
  host: ""
  className: ""
  annotations: {}
  tlsSecretName: ""

resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 1Gi

# As in a container's `env`.
env: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
