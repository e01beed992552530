# The stores' usual ports, at any address. Add `to:` with your stores' addresses to close the rest.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sightword-to-stores
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: sightword}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 5432}, {port: 6379}, {port: 443}, {port: 9000}]
