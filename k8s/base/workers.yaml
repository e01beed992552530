# No `replicas`, so that applying this again does not undo an operator's or an autoscaler's choice.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: features
  labels: &features {app.kubernetes.io/component: features}
spec:
  selector: {matchLabels: *features}
  template:
    metadata: {labels: *features}
    spec:
      containers:
        - name: sightword
          args: [worker, features, --concurrency, "2", --pulse, /tmp/pulse]
          resources:
            requests: {cpu: "2", memory: 1Gi, ephemeral-storage: 4Gi}
            limits: {memory: 3Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: annotation
  labels: &annotation {app.kubernetes.io/component: annotation}
spec:
  selector: {matchLabels: *annotation}
  template:
    metadata: {labels: *annotation}
    spec:
      containers:
        - name: sightword
          args: [worker, annotation, --pulse, /tmp/pulse]
          env: [{name: SIGHTWORD_CORES, value: "2"}]  # for training
          resources:
            requests: {cpu: 500m, memory: 512Mi, ephemeral-storage: 3Gi}
            limits: {memory: 4Gi}  # training on 100,000 images
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: segmentation
  labels: &segmentation {app.kubernetes.io/component: segmentation}
spec:
  selector: {matchLabels: *segmentation}
  template:
    metadata: {labels: *segmentation}
    spec:
      containers:
        - name: sightword
          args: [worker, segmentation, --pulse, /tmp/pulse]
          env: [{name: SIGHTWORD_CORES, value: "2"}]  # for training
          resources:
            requests: {cpu: 500m, memory: 512Mi, ephemeral-storage: 2Gi}
            limits: {memory: 4Gi}  # training textonboost
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: indexing
  labels: &indexing {app.kubernetes.io/component: indexing}
spec:
  selector: {matchLabels: *indexing}
  template:
    metadata: {labels: *indexing}
    spec:
      containers:
        - name: sightword
          args: [worker, indexing, --pulse, /tmp/pulse]
          env: [{name: SIGHTWORD_CORES, value: "2"}]  # for training
          resources:
            requests: {cpu: 250m, memory: 512Mi, ephemeral-storage: 4Gi}
            limits: {memory: 2Gi}  # training a vocabulary, beside building a shard
