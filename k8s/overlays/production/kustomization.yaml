# Sightword on stores that are run elsewhere, behind an Ingress, with workers that KEDA scales.
# Replace each example.com here and in ingress.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: sightword

resources:
  - ../../base
  - ingress.yaml
  - scaling.yaml
  - network.yaml

images:
  - {name: sightword, newName: images.example.com/sightword, newTag: local}

configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - SIGHTWORD_S3_URL=https://s3.example.com
      - SIGHTWORD_S3_BUCKET=sightword
