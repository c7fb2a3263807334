# Three nodes each of etcd and NATS, and their addresses for routers and hosts.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - etcd.yaml
  - nats.yaml
  - network.yaml
patches:
  - path: etcd-auth.yaml
configMapGenerator:
  - name: nats
    files: [nats.conf]
  - name: roomd
    behavior: merge
    literals:
      - ROOMD_ETCD=etcd-0.etcd:2379,etcd-1.etcd:2379,etcd-2.etcd:2379
      - ROOMD_NATS=nats-0.nats:4222,nats-1.nats:4222,nats-2.nats:4222
