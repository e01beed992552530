# Each worker follows its backlog, which KEDA reads from the gateways. A batch counts until it is committed, so a
# worker that is busy is never scaled to zero. `targetValue` is batches for each pod.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: features
spec:
  scaleTargetRef: {name: features}
  pollingInterval: 10
  cooldownPeriod: 600
  minReplicaCount: 0
  maxReplicaCount: 20
  triggers:
    - type: metrics-api
      metadata:
        url: http://gateway.sightword.svc:8000/metrics
        format: prometheus
        valueLocation: sightword_backlog_batches{stage="features"}
        targetValue: "200"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: annotation
spec:
  scaleTargetRef: {name: annotation}
  pollingInterval: 10
  cooldownPeriod: 600
  minReplicaCount: 0
  maxReplicaCount: 4
  triggers:
    - type: metrics-api
      metadata:
        url: http://gateway.sightword.svc:8000/metrics
        format: prometheus
        valueLocation: sightword_backlog_batches{stage="annotation"}
        targetValue: "200"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: segmentation
spec:
  scaleTargetRef: {name: segmentation}
  pollingInterval: 10
  cooldownPeriod: 600
  minReplicaCount: 0
  maxReplicaCount: 10
  triggers:
    - type: metrics-api
      metadata:
        url: http://gateway.sightword.svc:8000/metrics
        format: prometheus
        valueLocation: sightword_backlog_batches{stage="segmentation"}
        targetValue: "100"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: indexing
spec:
  scaleTargetRef: {name: indexing}
  pollingInterval: 10
  cooldownPeriod: 600
  minReplicaCount: 0
  maxReplicaCount: 2
  triggers:
    - type: metrics-api
      metadata:
        url: http://gateway.sightword.svc:8000/metrics
        format: prometheus
        valueLocation: sightword_backlog_batches{stage="indexing"}
        targetValue: "4"
