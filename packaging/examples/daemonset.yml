# The agent on every node with an AMD GPU. Pods mount the node's /opt/gfxdepot, read-only.
#
#   kubectl create secret generic gfxdepot --from-file=join.token --from-file=ca.crt
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gfxdepot-agent
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gfxdepot-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gfxdepot-agent
    spec:
      nodeSelector:
        feature.node.kubernetes.io/amd-gpu: "true"
      automountServiceAccountToken: false
      # To see which versions other pods still use, before removing one.
      hostPID: true
      containers:
        - name: agent
          # Built from the Dockerfile beside this file, with --target agent.
          image: registry.example.org/gfxdepot-agent:0.2.0
          command: [gfxdepot, agent]
          args:
            - --server=depot.example.org:7420
            - --ca-file=/secrets/ca.crt
            - --token-file=/secrets/join.token
            - --host-name=$(NODE_NAME)
            - --check-user=gfxdepot-check
            - --feature-file=/features.d/gfxdepot
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          securityContext:
            # Reaches every GPU without reserving one from the device plugin.
            privileged: true
          volumeMounts:
            - {name: root, mountPath: /opt/gfxdepot}
            - {name: features, mountPath: /features.d}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - name: root
          hostPath: {path: /opt/gfxdepot, type: DirectoryOrCreate}
        - name: features
          hostPath:
            path: /etc/kubernetes/node-feature-discovery/features.d
            type: DirectoryOrCreate
        - name: secrets
          secret: {secretName: gfxdepot, defaultMode: 256}
