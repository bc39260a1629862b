{{- /* Refuses values with which the pods could not work. It prints nothing. */}}
{{- $settings := include "netsteward.settings" . | fromJson }}
{{- $flags := $settings.flags }}
{{- $dnsPort := get $flags "dns-bind-address" | splitList ":" | last }}
{{- $budget := .Values.podDisruptionBudget }}
{{- $dnsConfig := .Values.dnsConfig | default dict }}
{{- $withoutNodes := eq (toString .Values.dnsPolicy) "None" }}
{{- $problems := dict
  "agent.enabled needs firewall among the controllers"
    (and .Values.agent.enabled (not (has "firewall" $settings.controllers)))
  "kubeDNS.enabled or service.clusterIP needs dns among the controllers"
    (and (or .Values.kubeDNS.enabled .Values.service.clusterIP) (not (has "dns" $settings.controllers)))
  "extraArgs: --kubeconfig and --context do not apply: the pods use their ServiceAccount"
    (or $flags.kubeconfig $flags.context)
  "extraArgs: --leader-elect must stay on, or all replicas would write"
    (eq (get $flags "leader-elect") "false")
  "extraArgs: --health-probe-bind-address must stay on, for the kubelet's probes"
    (eq (get $flags "health-probe-bind-address") "0")
  "dnsPolicy: None needs dnsConfig.nameservers"
    (and $withoutNodes (not $dnsConfig.nameservers))
  "--dns-autopath reads the nodes' search domains from the pods' resolv.conf: drop dnsConfig.searches and dnsPolicy: None, and name servers with --dns-upstreams"
    (and (eq (get $flags "dns-autopath") "true") (or $withoutNodes $dnsConfig.searches))
  "podDisruptionBudget: set maxUnavailable or minAvailable, not both"
    (not (or (kindIs "invalid" $budget.maxUnavailable) (kindIs "invalid" $budget.minAvailable)))
  "autoscaling: minReplicas must not be above maxReplicas"
    (gt (int .Values.autoscaling.minReplicas) (int .Values.autoscaling.maxReplicas)) }}
{{- range list "dns" "metrics" "health-probe" }}
  {{- $address := get $flags (print . "-bind-address") }}
  {{- $_ := set $problems (printf "extraArgs: --%s-bind-address cannot know a pod's address: write :PORT" .)
    (not (regexMatch "^(0|(0\\.0\\.0\\.0|\\[::\\])?:[0-9]+)$" $address)) }}
  {{- if and (hasSuffix ":8082" $address) (eq (get $flags "debug-bind-address") "0") }}
    {{- fail "extraArgs: port 8082 serves the live views: choose another, or move --debug-bind-address" }}
  {{- end }}
  {{- if and (ne . "dns") (hasSuffix (print ":" $dnsPort) $address) }}
    {{- fail "extraArgs: --dns-bind-address needs a port that the metrics and probes do not use" }}
  {{- end }}
{{- end }}
{{- range $settings.fixedForAgent }}
  {{- $_ := set $problems (print "agent.extraArgs: the DaemonSet decides --" .) (hasKey $settings.agentFlags .) }}
{{- end }}
{{- if .Values.kubeDNS.enabled }}
  {{- range omit $settings.kubeDNS.numbers "metrics" }}
    {{- $_ := set $problems (printf "kube-dns sends queries to port %s, but the pods would listen on %s" . $dnsPort)
      (ne . $dnsPort) }}
  {{- end }}
{{- end }}
{{- range $problem, $found := $problems }}{{ if $found }}{{ fail $problem }}{{ end }}{{ end }}

{{- /* The rest needs a cluster. `helm template`, and so Argo CD, has none. */}}
{{- if lookup "v1" "Namespace" "" "kube-system" }}

{{- $role := ternary "agent" "run" .Values.agent.enabled }}
{{- $oldest := get $settings.oldest $role }}
{{- $server := .Capabilities.KubeVersion.Version }}
{{- if semverCompare (printf "<%s.0-0" $oldest) $server }}
  {{- fail (printf "`netsteward %s` needs Kubernetes %s or newer, and this is %s" $role $oldest $server) }}
{{- end }}

{{- $service := lookup "v1" "Service" "kube-system" "kube-dns" }}
{{- if and .Values.kubeDNS.enabled $service }}
  {{- range $key, $value := $service.spec.selector }}
    {{- if ne (get $settings.kubeDNS.selector $key) $value }}
      {{- fail (printf "kube-dns would not select the pods: set kubeDNS.selector to %s" (toJson $service.spec.selector)) }}
    {{- end }}
  {{- end }}
  {{- range $service.spec.ports }}
    {{- $usual := eq .protocol "UDP" | ternary "dns" "dns-tcp" }}
    {{- $served := list $dnsPort (dig $usual $usual $settings.kubeDNS.names) }}
    {{- if and (eq (int .port) 53) (not (has (toString .targetPort) $served)) }}
      {{- fail (printf "kube-dns sends %s to another port: set kubeDNS.targetPorts.%s to %v" .protocol (lower .protocol) .targetPort) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- if and .Values.kubeDNS.enabled (not (lookup "apps/v1" "Deployment" "kube-system" "netsteward")) }}
  {{- $corefile := lookup "v1" "ConfigMap" "kube-system" "coredns" | dig "data" "Corefile" "" }}
  {{- $domain := get $flags "cluster-domain" | trimSuffix "." | lower }}
  {{- if and (contains "kubernetes" $corefile) (not (contains $domain (lower $corefile))) }}
    {{- fail (printf "CoreDNS serves another domain than %s: add --cluster-domain to extraArgs" $domain) }}
  {{- end }}
{{- end }}

{{- if and $service (not .Values.kubeDNS.enabled) }}
  {{- $servers := dict }}
  {{- range (lookup "discovery.k8s.io/v1" "EndpointSlice" "kube-system" "").items }}
    {{- if eq (dig "metadata" "labels" "kubernetes.io/service-name" "" .) "kube-dns" }}
      {{- range .endpoints }}
        {{- $whose := dig "targetRef" "name" "" . | hasPrefix "netsteward-" | ternary "ours" "others" }}
        {{- if .conditions.ready }}{{ $_ := set $servers $whose true }}{{ end }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- if and $servers.ours (not $servers.others) }}
    {{- fail "only netsteward serves kube-dns, so the cluster would lose its DNS: keep kubeDNS.enabled, or scale CoreDNS up first" }}
  {{- end }}
{{- end }}

{{- if .Values.agent.enabled }}
  {{- $live := lookup "apps/v1" "DaemonSet" $settings.agentNamespace "netsteward-agent" }}
  {{- $declared := dig "metadata" "annotations" "netsteward.dev/agent-arguments" "" $live | splitList "\n" }}
  {{- range dig "spec" "template" "spec" "containers" list $live }}
    {{- range .args }}
      {{- $name := regexFind "^--(failsafe-[a-z]+|service-cidrs)" . | trimPrefix "--" }}
      {{- if and $name (not (hasKey $settings.agentFlags $name)) (not (has . $declared)) }}
        {{- fail (printf "the agents run with %s, which this release would drop: add it to agent.extraArgs" .) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- end }}
