apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - scaling.yaml
  - network-policy.yaml
images:
  # Point this at the image that you built from deploy/Dockerfile.
  - name: belfry
    newName: registry.example.com/belfry
    newTag: latest
