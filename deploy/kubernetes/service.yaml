apiVersion: v1
kind: Service
metadata:
  name: belfry
spec:
  selector:
    app.kubernetes.io/name: belfry
  ports:
    - { name: http, port: 80, targetPort: http }
