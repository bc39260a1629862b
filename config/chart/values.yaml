# docs/install.md explains the defaults. Where a value is empty, the chart gives what
# `netsteward manifests` prints.

image:
  # Where your nodes pull the image from. A packaged chart names the image that was built with it.
  repository: netsteward
  tag: ""  # default: the chart's appVersion
  digest: ""  # sha256:...
  pullPolicy: ""
# As [{name: mirror}]. The Secrets must exist in each namespace that has pods.
imagePullSecrets: []

# As [dns, dnsconfig], or ["*", -egress] for all but one. The roles and CRDs follow, and
# dns always brings dnsconfig.
controllers: ["*"]
# Flags of `netsteward run`, as [--cluster-domain=corp.example]. The roles, ports and probes follow.
extraArgs: []

crds:
  # CRDs are upgraded with the release, and stay after an uninstall. Turn this off if you apply
  # `netsteward manifests --crds` yourself.
  enabled: true
  # A CRD that another installed, such as NetBird's, is left alone. This replaces it with ours. Helm
  # also wants --take-ownership for that upgrade.
  adopt: false

# Added to every object.
commonLabels: {}

replicaCount: 2
autoscaling:
  # Needs metrics-server. It replaces replicaCount.
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  # Of the CPU request, 150m. A replica can use about one core.
  targetCPUUtilizationPercentage: 300
podDisruptionBudget:
  # It is left out where another budget, such as CoreDNS's, selects the pods.
  enabled: true
  # Set one of these. Default: maxUnavailable is 1.
  maxUnavailable: null
  minAvailable: null

# These maps are merged into the manager's pods.
resources: {}
nodeSelector: {}
affinity: {}
podLabels: {}
podAnnotations: {}
# These replace the defaults, unless they are null.
tolerations: null
topologySpreadConstraints: null
priorityClassName: null
# These are added.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
# The pods' resolv.conf, whose servers are the default upstreams. With Default, dnsConfig adds to the
# node's file. With None, it is the whole file, as {nameservers: [192.0.2.53]}.
dnsPolicy: Default
dnsConfig: {}

service:
  # A fixed address for netsteward-dns, for kubelets that point at it. While it is set, the API server
  # refuses to remove the pods.
  clusterIP: ""

kubeDNS:
  # Runs the pods in kube-system, behind the kube-dns Service. Run `netsteward takeover` before you
  # scale CoreDNS down.
  enabled: false
  # Copy these from `kubectl -n kube-system get service kube-dns -o yaml`. A port is a number or a name.
  selector: {}  # default: {k8s-app: kube-dns}
  targetPorts:
    udp: 53
    tcp: null  # default: as udp
    metrics: 9153

agent:
  # The DaemonSet that enforces ClusterFirewalls, in a privileged namespace of its own.
  enabled: false
  # What no rule can close. null keeps the agent's default, and [] is none.
  failsafes:
    ports: null  # as [22, 6443]
    sources: null  # as [10.0.0.0/8]
    egress: null  # as ["192.0.2.1:443"]
  # Flags of `netsteward agent`.
  extraArgs: []
  # As for the manager, above.
  resources: {}
  nodeSelector: {}
  affinity: {}
  podLabels: {}
  podAnnotations: {}
  tolerations: null
  priorityClassName: null

monitoring:
  # Monitors and alerts for the Prometheus Operator, and a dashboard for Grafana's sidecar.
  enabled: false
  # For the labels by which your Prometheus selects them, as {release: prometheus}.
  labels: {}
