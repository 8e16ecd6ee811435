# Injects the library into a Deployment or StatefulSet. Untried: it has not run on a cluster.
# Replace "main" with the name of the container that uses the GPU. See docs/install.md.
spec:
  template:
    spec:
      containers:
        - name: main
          env:
            - name: CUDA_INJECTION64_PATH
              value: /opt/pcsamp/lib/libpcsamp.so
            - name: NVTX_INJECTION64_PATH
              value: /opt/pcsamp/lib/libpcsamp.so
            # This replaces the image's own value, if it has one: add that after a colon.
            - name: LD_PRELOAD
              value: /opt/pcsamp/lib/libpcsamp-gate.so
            - name: K8S_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: K8S_POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: K8S_NODE
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            # The names pod, container and host are reserved for the daemon's own labels.
            - name: PCSAMP_TAGS
              value: k8s_namespace=$(K8S_NAMESPACE),k8s_pod=$(K8S_POD),k8s_node=$(K8S_NODE)
          # Directories, because a mounted file would go stale when the daemon replaces it.
          # Read-only, or one pod could replace what all the others load and talk to.
          volumeMounts:
            - {name: pcsamp-library, mountPath: /opt/pcsamp/lib, readOnly: true}
            - {name: pcsamp-socket, mountPath: /run/pcsamp, readOnly: true}
      # DirectoryOrCreate lets the workload start on a node that has no profiler.
      volumes:
        - name: pcsamp-library
          hostPath: {path: /opt/pcsamp/lib, type: DirectoryOrCreate}
        - name: pcsamp-socket
          hostPath: {path: /run/pcsamp/producer, type: DirectoryOrCreate}
