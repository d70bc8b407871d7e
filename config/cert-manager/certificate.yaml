# The serving certificate comes from a long-lived CA, so that renewing it does not change the bundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: penstock-root, namespace: penstock-system}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: penstock-root, namespace: penstock-system}
spec:
  isCA: true
  commonName: penstock-root
  duration: 87600h
  secretName: penstock-root
  issuerRef: {name: penstock-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: penstock, namespace: penstock-system}
spec:
  ca: {secretName: penstock-root}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: penstock, namespace: penstock-system}
spec:
  dnsNames: [penstock.penstock-system.svc]
  secretName: penstock-serving
  issuerRef: {name: penstock}
