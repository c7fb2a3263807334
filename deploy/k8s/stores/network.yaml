# Only routers and hosts reach the stores, and only its own nodes reach a store's peer port.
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
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: roomd, app.kubernetes.io/component: etcd}
      ports: [{port: 2379}]
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: roomd, app.kubernetes.io/component: nats}
      ports: [{port: 4222}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: etcd
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: roomd, app.kubernetes.io/component: etcd}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: roomd}
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [router, host]}
      ports: [{port: 2379}]
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: roomd, app.kubernetes.io/component: etcd}
      ports: [{port: 2380}]
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: roomd, app.kubernetes.io/component: etcd}
      ports: [{port: 2380}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nats
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: roomd, app.kubernetes.io/component: nats}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: roomd}
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [router, host]}
      ports: [{port: 4222}]
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: roomd, app.kubernetes.io/component: nats}
      ports: [{port: 6222}]
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: roomd, app.kubernetes.io/component: nats}
      ports: [{port: 6222}]
