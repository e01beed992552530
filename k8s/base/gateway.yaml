# At least one gateway must run: gateways take back dead workers' batches, and report the backlog.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
  labels: &gateway {app.kubernetes.io/component: gateway}
spec:
  replicas: 2
  selector: {matchLabels: *gateway}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: *gateway
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8000"}
    spec:
      terminationGracePeriodSeconds: 40  # the pause below, and 25 for requests to finish
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: *gateway}
      containers:
        - name: sightword
          args: [serve, --host, 0.0.0.0, --port, "8000"]
          env:
            - name: SIGHTWORD_API_KEY
              valueFrom: {secretKeyRef: {name: sightword, key: ADMIN_KEY}}
            - {name: SIGHTWORD_CORES, value: "2"}  # else it would start a thread for each core of the node
          ports:
            - {name: http, containerPort: 8000}
          resources:
            requests: {cpu: 500m, memory: 1Gi, ephemeral-storage: 12Gi}
            limits: {memory: 3Gi}
          lifecycle:
            preStop: {sleep: {seconds: 5}}  # until the Service has stopped sending requests
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 10
            failureThreshold: 360
          # Slow to fail: all gateways share the stores, and they ride out a store's restart with a 503.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: {app.kubernetes.io/component: gateway}
  ports:
    - {name: http, port: 8000, targetPort: http}
