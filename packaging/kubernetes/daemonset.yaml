# pcsampd on every GPU node. Untried: it has not run on a cluster. See docs/install.md.
apiVersion: v1
kind: Namespace
metadata:
  name: pcsamp
  labels:
    # For hostPID and hostPath.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: pcsampd
  namespace: pcsamp
data:
  pcsampd.conf: |
    # See pcsampd.conf(5).
    [retention]
    max-age = 7d
    max-disk = 4G
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pcsampd
  namespace: pcsamp
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: pcsampd
  policyTypes: [Ingress, Egress]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pcsampd
  namespace: pcsamp
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: pcsampd
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      # Two daemons cannot share a node's sockets and state.
      maxSurge: 0
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pcsampd
    spec:
      # Without it the kernel does not tell the daemon which process a peer is, nor in which pod.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        nvidia.com/gpu.present: "true"
      tolerations:
        - key: nvidia.com/gpu
          operator: Exists
      securityContext:
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: prepare-node
          image: pcsampd:0.1.0
          command:
            - sh
            - -euc
            - |
              libraries=$1 destination=$2 sockets=$3 state=$4
              # By rename: running jobs have the old file mapped, and would crash if it changed.
              for library in "$libraries"/*.so; do
                install -m 644 "$library" "$destination/.new"
                mv -f "$destination/.new" "$destination/${library##*/}"
              done
              mkdir -p "$sockets/producer"
              chown 60777:60777 "$sockets" "$sockets/producer" "$state"
            - prepare-node
          args: [/usr/lib/pcsamp, /opt/pcsamp/lib, /run/pcsamp, /var/lib/pcsamp]
          securityContext:
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [CHOWN, DAC_OVERRIDE]
          volumeMounts:
            - {name: library, mountPath: /opt/pcsamp/lib}
            - {name: sockets, mountPath: /run/pcsamp}
            - {name: state, mountPath: /var/lib/pcsamp}
      containers:
        - name: pcsampd
          image: pcsampd:0.1.0
          command: [pcsampd]
          args:
            - --config=/etc/pcsamp/pcsampd.conf
            - --state-dir=/var/lib/pcsamp
            - --socket=/run/pcsamp/pcsampd.sock
            - --producer-socket=/run/pcsamp/producer/pcsampd.sock
          readinessProbe:
            exec:
              command: [pcsampctl, --socket=/run/pcsamp/pcsampd.sock, status]
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
            limits:
              # Above the sum of the limits in pcsampd.conf. Raise it with them.
              memory: 12Gi
          securityContext:
            runAsNonRoot: true
            runAsUser: 60777
            runAsGroup: 60777
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/pcsamp, readOnly: true}
            - {name: sockets, mountPath: /run/pcsamp}
            - {name: state, mountPath: /var/lib/pcsamp}
      volumes:
        - name: config
          configMap: {name: pcsampd}
        - name: library
          hostPath: {path: /opt/pcsamp/lib, type: DirectoryOrCreate}
        - name: sockets
          hostPath: {path: /run/pcsamp, type: DirectoryOrCreate}
        - name: state
          hostPath: {path: /var/lib/pcsamp, type: DirectoryOrCreate}
