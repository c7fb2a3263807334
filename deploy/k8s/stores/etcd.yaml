apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: etcd
spec:
  replicas: 3
  serviceName: etcd
  # No node is ready until a second one runs.
  podManagementPolicy: Parallel
  # A rolling update would delete a pod while another is down, and lose the quorum. roll.sh evicts them instead.
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels: {app.kubernetes.io/name: roomd, app.kubernetes.io/component: etcd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: roomd, app.kubernetes.io/component: etcd}
    spec:
      terminationGracePeriodSeconds: 60
      # A Service's variables could be read as flags.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels: {app.kubernetes.io/name: roomd, app.kubernetes.io/component: etcd}
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: roomd, app.kubernetes.io/component: etcd}
      containers:
        - name: etcd
          image: gcr.io/etcd-development/etcd:v3.7.4
          command: [/usr/local/bin/etcd]
          args:
            - --name=$(POD_NAME)
            - --data-dir=/var/lib/etcd/data
            - --listen-client-urls=https://0.0.0.0:2379
            # On one port with HTTP, gRPC's watches can starve under TLS.
            - --listen-client-http-urls=https://0.0.0.0:2382
            - --listen-peer-urls=https://0.0.0.0:2380
            - --listen-metrics-urls=http://0.0.0.0:2381
            - --advertise-client-urls=https://$(POD_NAME).etcd:2379
            - --initial-advertise-peer-urls=https://$(POD_NAME).etcd:2380
            - --initial-cluster=etcd-0=https://etcd-0.etcd:2380,etcd-1=https://etcd-1.etcd:2380,etcd-2=https://etcd-2.etcd:2380
            - --initial-cluster-token=roomd
            # Without compaction, history fills the 2 GiB quota and writes stop.
            - --auto-compaction-mode=periodic
            - --auto-compaction-retention=10m
            - --enable-grpc-gateway=false
            - --cert-file=/etc/etcd/tls.crt
            - --key-file=/etc/etcd/tls.key
            - --trusted-ca-file=/etc/etcd/ca.crt
            - --client-cert-auth
            - --peer-cert-file=/etc/etcd/tls.crt
            - --peer-key-file=/etc/etcd/tls.key
            - --peer-trusted-ca-file=/etc/etcd/ca.crt
            - --peer-client-cert-auth
            # A peer is known by its certificate. DNS learns a new pod's address too late to check that.
            - --peer-cert-allowed-cn=etcd
            - --peer-skip-client-san-verification
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {name: client, containerPort: 2379}
            - {name: peer, containerPort: 2380}
            - {name: metrics, containerPort: 2381}
            - {name: http, containerPort: 2382}
          # Only readiness needs a quorum.
          startupProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/etcd}
            - {name: tls, mountPath: /etc/etcd, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: roomd-etcd-node
            defaultMode: 0440
            items:
              - {key: tls.crt, path: tls.crt}
              - {key: tls.key, path: tls.key}
              - {key: ca.crt, path: ca.crt}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 8Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: etcd
spec:
  clusterIP: None
  # The nodes must find each other before they are ready.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: roomd, app.kubernetes.io/component: etcd}
  ports:
    - {name: client, port: 2379, targetPort: client}
    - {name: peer, port: 2380, targetPort: peer}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: etcd
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: roomd, app.kubernetes.io/component: etcd}
