# The admin port serves pprof without authentication, so only monitoring may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: belfry
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: belfry
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: http }]
    - ports: [{ port: admin }]
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
