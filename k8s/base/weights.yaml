# Copies the encoder from the hub to the object store, unless it is there. No other pod needs the internet.
apiVersion: batch/v1
kind: Job
metadata:
  name: weights
spec:
  ttlSecondsAfterFinished: 0  # a Job cannot be changed, so it must be gone before the next upgrade
  backoffLimit: 20
  template:
    metadata:
      labels: {app.kubernetes.io/component: weights}
    spec:
      restartPolicy: OnFailure
      containers:
        - name: sightword
          args: [models, publish]
          env:
            - {name: HF_HOME, value: /cache/hub}
          resources:
            requests: {cpu: 250m, memory: 512Mi, ephemeral-storage: 4Gi}
            limits: {memory: 2Gi}
