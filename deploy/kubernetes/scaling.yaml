apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: belfry
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: belfry
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: belfry
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: belfry }
  minReplicas: 2
  # Each replica opens up to twice BELFRY_POSTGRES_POOL_SIZE connections.
  maxReplicas: 5
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: Utilization, averageUtilization: 70 } }
    # Idle connections cost memory and no CPU.
    - type: Resource
      resource: { name: memory, target: { type: Utilization, averageUtilization: 70 } }
  behavior:
    # Removing a pod makes all its clients reconnect.
    scaleDown:
      stabilizationWindowSeconds: 900
      policies:
        - { type: Pods, value: 1, periodSeconds: 300 }
