# Puts netsteward behind the kube-dns Service, whose address every kubelet and pod already holds.
# A Service selects pods in its own namespace only, so the pods move to kube-system and take
# CoreDNS's label and ports. The Service itself is not edited, and the Lease stays where it was.
# The same as `netsteward manifests --kube-dns`. docs/install.md has the steps, and the way back.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- guard.yaml
patches:
- target: {kind: Deployment, name: netsteward}
  patch: |
    - {op: add, path: /spec/template/metadata/labels/k8s-app, value: kube-dns}
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --leader-elect-resource-namespace=netsteward-system
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--dns-bind-address=:53"}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--metrics-bind-address=:9153"}
    # The same again, for a later patch replaces `args` as a whole and leaves `env`.
    - op: add
      path: /spec/template/spec/containers/0/env/-
      value: {name: NETSTEWARD_DNS_BIND_ADDRESS, value: ":53"}
    - op: add
      path: /spec/template/spec/containers/0/env/-
      value: {name: NETSTEWARD_LEADER_ELECT_RESOURCE_NAMESPACE, value: netsteward-system}
    - op: add
      path: /spec/template/spec/containers/0/env/-
      value: {name: NETSTEWARD_METRICS_BIND_ADDRESS, value: ":9153"}
    - op: replace
      path: /spec/template/spec/containers/0/ports
      value:
      - {name: dns, containerPort: 53, protocol: UDP}
      - {name: dns-tcp, containerPort: 53, protocol: TCP}
      - {name: metrics, containerPort: 9153, protocol: TCP}
    - op: add
      path: /spec/template/spec/securityContext/sysctls
      value: [{name: net.ipv4.ip_unprivileged_port_start, value: "53"}]
- target:
    kind: Deployment|PodDisruptionBudget|Service|ServiceAccount
    labelSelector: app.kubernetes.io/component=manager
  patch: |
    - {op: replace, path: /metadata/namespace, value: kube-system}
- target:
    kind: ClusterRoleBinding|RoleBinding
    labelSelector: app.kubernetes.io/component=manager
  patch: |
    - {op: replace, path: /subjects/0/namespace, value: kube-system}
