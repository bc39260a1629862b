# Generated for the chart by `make generate`. Do not edit.
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    name: <namespace>
    labels:
      app.kubernetes.io/name: netsteward
      pod-security.kubernetes.io/enforce: restricted
      pod-security.kubernetes.io/warn: restricted
    annotations:
      helm.sh/resource-policy: keep
      kustomize.toolkit.fluxcd.io/prune: disabled
      argocd.argoproj.io/sync-options: Prune=false,Delete=false
- apiVersion: v1
  kind: ResourceQuota
  metadata:
    name: netsteward-critical-pods
    namespace: <namespace>
    labels:
      app.kubernetes.io/name: netsteward
  spec:
    hard:
      pods: 100k
    scopeSelector:
      matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values:
        - system-cluster-critical
        - system-node-critical
