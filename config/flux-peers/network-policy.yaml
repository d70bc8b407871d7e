apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: allow-penstock-events
  namespace: flux-system
spec:
  podSelector:
    matchLabels:
      app: notification-controller
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: penstock-system
          podSelector:
            matchLabels:
              app.kubernetes.io/name: penstock
      ports:
        - port: 9090
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: allow-penstock-artifacts
  namespace: flux-system
spec:
  podSelector:
    matchLabels:
      app: source-watcher
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: penstock-system
          podSelector:
            matchLabels:
              app.kubernetes.io/name: penstock
      ports:
        - port: 9090
