apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sightword-to-stores
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: sightword}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: store}
      ports: [{port: 5432}, {port: 6379}, {port: 9000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: stores-from-sightword
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: store}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: sightword}
      ports: [{port: 5432}, {port: 6379}, {port: 9000}]
