# Decoding is what keeps a card fed, so each has several processes, with a core for each. The sizes are estimates.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: features
spec:
  template:
    spec:
      containers:
        - name: sightword
          args: [worker, features, --concurrency, "6", --pulse, /tmp/pulse]
          resources:
            requests: {cpu: "6", memory: 8Gi}
            limits: {memory: 14Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: segmentation
spec:
  template:
    spec:
      containers:
        - name: sightword
          args: [worker, segmentation, --concurrency, "3", --pulse, /tmp/pulse]
          resources:
            requests: {cpu: "3", memory: 4Gi}
            limits: {memory: 10Gi}
