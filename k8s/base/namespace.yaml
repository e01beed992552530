apiVersion: v1
kind: Namespace
metadata:
  name: sightword
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
