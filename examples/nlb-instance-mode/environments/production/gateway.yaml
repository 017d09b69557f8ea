apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
  namespace: edge
spec:
  replicas: 2
  selector:
    matchLabels: { app: gateway }
  template:
    metadata:
      labels: { app: gateway }
    spec:
      nodeSelector: { pool: edge }
      containers:
        - name: gateway
          image: nginxinc/nginx-unprivileged:1.28
          ports:
            - { name: http, containerPort: 8080 }
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
  namespace: edge
spec:
  # Instance targets are reached on a node port.
  type: NodePort
  selector: { app: gateway }
  ports:
    - { name: http, port: 80, targetPort: http, nodePort: 30080 }
