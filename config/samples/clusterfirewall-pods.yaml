# Safe to apply anywhere: in Audit mode the rules count and log, and drop nothing.
# `netsteward firewall flows` shows which other names these pods use.
apiVersion: netsteward.dev/v1alpha1
kind: ClusterFirewall
metadata:
  name: builders
spec:
  mode: Audit
  pods:
    namespaceSelector:
      matchLabels: {team: ci}
  clusterRules:
    - name: mirrors
      action: Allow
      direction: Egress
      protocol: TCP
      ports: [443]
      destinationNames: [registry.example.com, "*.mirror.example"]
    - name: rest
      action: Deny
      direction: Egress
