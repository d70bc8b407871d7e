# The artifact port has no authentication, so only Penstock and Flux's remaining controllers may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: penstock
  namespace: penstock-system
  labels:
    app.kubernetes.io/name: penstock
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: penstock
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: webhook
        - port: health
        - port: metrics
    - ports:
        - port: artifacts
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: penstock
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: flux-system
