# Features and segmentation on NVIDIA cards, one for each pod. For your own stores, build on ../production instead.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: sightword

resources:
  - ../self-contained

images:
  - {name: sightword-gpu, newName: sightword-gpu, newTag: local}

patches:
  - path: card.yaml
    target: {kind: Deployment, name: features|segmentation}
  - path: workers.yaml
