# The agent on every node with an AMD GPU. It keeps the node's /opt/gfxdepot, which pods get as the
# CDI device gfxdepot.local/libraries=opt-gfxdepot. A node that is imaged anew takes its name back:
#
#   gfxdepot token create nodes --role host --may-reclaim --never-expires --output join.token
#   kubectl create secret generic gfxdepot --from-file=join.token --from-file=ca.crt --from-file=publisher.pub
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
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              # The label of AMD's GPU Operator, then node-feature-discovery's own for AMD's kinds of PCI device.
              - matchExpressions: [{key: feature.node.kubernetes.io/amd-gpu, operator: Exists}]
              - matchExpressions: [{key: feature.node.kubernetes.io/pci-0300_1002.present, operator: Exists}]
              - matchExpressions: [{key: feature.node.kubernetes.io/pci-0380_1002.present, operator: Exists}]
              - matchExpressions: [{key: feature.node.kubernetes.io/pci-1200_1002.present, operator: Exists}]
      # GPU nodes are mostly tainted, each site's in its own way.
      tolerations:
        - {operator: Exists, effect: NoSchedule}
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
            # This pod is privileged, so it loads only what the publisher has signed.
            - --trust-key=/secrets/publisher.pub
            - --host-name=$(NODE_NAME)
            # The root is the node's own, whatever the pod is called.
            - --forget=host
            - --cdi-file=/run/cdi/gfxdepot.json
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
            - {name: cdi, mountPath: /run/cdi}
            - {name: features, mountPath: /features.d}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - name: root
          hostPath: {path: /opt/gfxdepot, type: DirectoryOrCreate}
        - name: cdi
          hostPath: {path: /run/cdi, type: DirectoryOrCreate}
        - name: features
          hostPath:
            path: /etc/kubernetes/node-feature-discovery/features.d
            type: DirectoryOrCreate
        - name: secrets
          secret: {secretName: gfxdepot, defaultMode: 256}
