# No flag makes etcd ask for a login, so each router sees to it before it starts.
# Until the first has, only a client certificate lets anyone in.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: router
spec:
  template:
    spec:
      initContainers:
        - name: etcd-auth
          image: roomd-router
          command: [/usr/local/bin/roomd, etcd-auth]
          args:
            - --root-password-file=/etc/etcd-root/root-password
            # A crash loop's back-off would outlast an outage of etcd.
            - --timeout=24h
          envFrom:
            - configMapRef: {name: roomd}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: etcd, mountPath: /etc/stores/etcd, readOnly: true}
            - {name: nats, mountPath: /etc/stores/nats, readOnly: true}
            - {name: etcd-root, mountPath: /etc/etcd-root, readOnly: true}
      volumes:
        # The router itself does not mount this.
        - name: etcd-root
          secret:
            secretName: roomd-etcd-node
            defaultMode: 0440
            items:
              - {key: root-password, path: root-password}
