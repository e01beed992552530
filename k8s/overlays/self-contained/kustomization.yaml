# Sightword with its own Redis, object store and PostgreSQL, one of each.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: sightword

resources:
  - ../../base
  - stores.yaml
  - network.yaml

images:
  - {name: sightword, newName: sightword, newTag: local}
  - {name: object-store, newName: pgsty/silo, newTag: RELEASE.2026-11-12T00-00-00Z}

configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - SIGHTWORD_S3_URL=http://minio:9000
