# `nettrace serve` on every node. docs/kubernetes.md says what each privilege is for.
# Its namespace must allow the Pod Security level "privileged".
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nettrace
  labels:
    app.kubernetes.io/name: nettrace
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nettrace
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nettrace
    spec:
      hostNetwork: true
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: nettrace
          # What `make image` builds. Put your registry's copy here.
          image: localhost/nettrace:0.3.0
          # Whoever can reach this address can read the metrics and profiles.
          # A node with an IPv6 address needs "[$(NODE_IP)]:9782".
          args: ["serve", "--listen", "$(NODE_IP):9782"]
          env:
            - name: NODE_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.hostIP
          ports:
            - name: metrics
              containerPort: 9782
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            # Kubernetes gives no capability to another user.
            runAsUser: 0
            readOnlyRootFilesystem: true
            capabilities:
              drop: ["ALL"]
              add: ["SYS_ADMIN", "SYS_PTRACE", "SYSLOG", "DAC_READ_SEARCH"]
            # The runtimes' default profile hides the host's processes.
            appArmorProfile:
              type: Unconfined
          volumeMounts:
            - name: netns
              mountPath: /host/run/netns
              readOnly: true
              # Each pod's network namespace is a mount there, which comes and goes with the pod.
              mountPropagation: HostToContainer
            - name: cgroup
              mountPath: /host/sys/fs/cgroup
              readOnly: true
      volumes:
        - name: netns
          hostPath:
            path: /run/netns
            type: DirectoryOrCreate
        - name: cgroup
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
