apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-stores
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: roomd}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [router, host]}
  policyTypes: [Egress]
  egress:
    # A placeholder: give your stores' network, or a namespaceSelector if they run in this cluster.
    - to:
        - ipBlock: {cidr: 192.0.2.0/24}
      ports: [{port: 2379}, {port: 4222}]
