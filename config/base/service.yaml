apiVersion: v1
kind: Service
metadata:
  name: penstock
  namespace: penstock-system
spec:
  selector:
    app.kubernetes.io/name: penstock
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: metrics, port: 8080, targetPort: metrics}
