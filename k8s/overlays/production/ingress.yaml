# /metrics and the probes need no key, so they are left out.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: gateway
spec:
  tls:
    - hosts: [sightword.example.com]
      secretName: sightword-tls
  rules:
    - host: sightword.example.com
      http:
        paths:
          - path: /v1
            pathType: Prefix
            backend: &gateway
              service: {name: gateway, port: {name: http}}
          - path: /openapi.json
            pathType: ImplementationSpecific  # some controllers refuse a dot in the other kinds
            backend: *gateway
