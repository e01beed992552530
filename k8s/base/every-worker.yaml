apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-worker
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 630  # a batch is stopped after 600
      containers:
        - name: sightword
          # The first start waits for the weights to be published, and copies them.
          startupProbe:
            exec: {command: [sightword, probe, /tmp/pulse]}
            periodSeconds: 5
            timeoutSeconds: 10
            failureThreshold: 360
          livenessProbe:
            exec: {command: [sightword, probe, /tmp/pulse]}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 2
            terminationGracePeriodSeconds: 30  # a stuck batch is not worth waiting for
