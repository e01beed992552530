# What every pod of Sightword's image has. The Secret is made by the operator; see docs/operating.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-pod
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      # Migrations take a lock, so the first pod runs them and the others wait, with no probe to cut them short.
      initContainers:
        - name: migrate
          args: [migrate]
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          <<: &container
            image: sightword:local
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
            envFrom:
              - configMapRef: {name: settings}
            env:
              - name: SIGHTWORD_DATABASE_URL
                valueFrom: {secretKeyRef: {name: sightword, key: DATABASE_URL}}
              - name: SIGHTWORD_BROKER_URL
                valueFrom: {secretKeyRef: {name: sightword, key: BROKER_URL}}
              - name: SIGHTWORD_S3_ACCESS_KEY
                valueFrom: {secretKeyRef: {name: sightword, key: S3_ACCESS_KEY}}
              - name: SIGHTWORD_S3_SECRET_KEY
                valueFrom: {secretKeyRef: {name: sightword, key: S3_SECRET_KEY}}
              - name: SIGHTWORD_SOURCES
                valueFrom: {secretKeyRef: {name: sightword, key: SOURCES, optional: true}}
            volumeMounts:
              - {name: cache, mountPath: /cache}
              - {name: tmp, mountPath: /tmp}
      containers:
        - name: sightword
          <<: *container
      volumes:
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
