# Sightword's own services. An overlay adds the stores, or their addresses, and the way to reach them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: sightword

resources:
  - namespace.yaml
  - gateway.yaml
  - workers.yaml
  - weights.yaml
  - budgets.yaml
  - network.yaml

configMapGenerator:
  - name: settings
    literals:
      - SIGHTWORD_WEIGHTS_FROM=store

patches:
  - path: every-worker.yaml
    target: {kind: Deployment, labelSelector: app.kubernetes.io/component!=gateway}
  - path: every-pod.yaml
    target: {kind: Deployment|Job}

labels:
  - pairs: {app.kubernetes.io/name: sightword}
    includeTemplates: true
