apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: netsteward
  namespace: netsteward-system
  labels: {app.kubernetes.io/name: netsteward}
spec:
  jobLabel: app.kubernetes.io/name  # job="netsteward" tells our series from CoreDNS's
  namespaceSelector:
    matchNames: [netsteward-system, kube-system]  # the kube-dns component moves the Service
  selector:
    matchLabels: {app.kubernetes.io/name: netsteward, app.kubernetes.io/component: manager}
  endpoints:
  - {port: metrics, interval: 30s}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: netsteward-agent
  namespace: netsteward-system
  labels: {app.kubernetes.io/name: netsteward}
spec:
  namespaceSelector:
    matchNames: [netsteward-agent]
  selector:
    matchLabels: {app.kubernetes.io/name: netsteward, app.kubernetes.io/component: agent}
  podMetricsEndpoints:
  - port: metrics
    interval: 30s
    relabelings:
    - {targetLabel: job, replacement: netsteward-agent}
    - {targetLabel: node, sourceLabels: [__meta_kubernetes_pod_node_name]}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: netsteward-relay
  namespace: netsteward-system
  labels: {app.kubernetes.io/name: netsteward}
spec:
  namespaceSelector: {any: true}
  selector:
    matchLabels: {app.kubernetes.io/name: networkrouter}
  podMetricsEndpoints:
  - port: metrics
    interval: 30s
    relabelings:
    - {targetLabel: job, replacement: netsteward-relay}
    - {targetLabel: router, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_instance]}
