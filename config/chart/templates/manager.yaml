{{- /* Fits the default pods to the flags, as netsteward/install/workload.py does. */}}
{{- $settings := include "netsteward.settings" . | fromJson }}
{{- $flags := $settings.flags }}
{{- $objects := dict }}
{{- range include "netsteward.load" (list . "manager") | fromJsonArray }}
  {{- $_ := set .metadata "namespace" $settings.podNamespace }}
  {{- $_ := set $objects (eq .kind "Service" | ternary .metadata.name .kind) . }}
{{- end }}
{{- $deployment := $objects.Deployment.spec }}
{{- $pod := $deployment.template.spec }}
{{- $container := first $pod.containers }}

{{- /* Labels. Where kube-dns wants another value for one of ours, a spare label stands in for it. */}}
{{- $wanted := ternary $settings.kubeDNS.selector dict .Values.kubeDNS.enabled }}
{{- $selector := $deployment.selector.matchLabels }}
{{- range $key, $value := deepCopy $selector }}
  {{- if ne (dig $key $value $wanted) $value }}
    {{- $_ := set (unset $selector $key) "netsteward.dev/role" "manager" }}
  {{- end }}
{{- end }}
{{- $_ := set $deployment.template.metadata "labels" (merge dict $selector $wanted) }}
{{- $_ := set $objects.PodDisruptionBudget.spec.selector "matchLabels" $selector }}
{{- range $pod.topologySpreadConstraints }}{{ $_ := set .labelSelector "matchLabels" $selector }}{{ end }}

{{- /* Ports. */}}
{{- $names := ternary $settings.kubeDNS.names dict .Values.kubeDNS.enabled }}
{{- $probePort := get $flags "health-probe-bind-address" | splitList ":" | last | int }}
{{- $lowest := $probePort }}
{{- $ports := list }}
{{- range $container.ports }}
  {{- $role := trimSuffix "-tcp" .name }}
  {{- $address := get $flags (print $role "-bind-address") }}
  {{- if or (eq $address "0") (eq (get $flags (print "controller:" $role)) "false") }}
    {{- $_ := unset $objects (print "netsteward-" $role) }}
  {{- else }}
    {{- $_ := set . "containerPort" (splitList ":" $address | last | int) }}
    {{- $ports = append $ports (set . "name" (dig .name .name $names)) }}
    {{- $lowest = min $lowest .containerPort }}
  {{- end }}
{{- end }}
{{- $_ := set $container "ports" $ports }}
{{- if lt $lowest 1024 }}
  {{- $sysctl := dict "name" "net.ipv4.ip_unprivileged_port_start" "value" (toString $lowest) }}
  {{- $_ := set $pod.securityContext "sysctls" (list $sysctl) }}
{{- end }}
{{- range $objects }}
  {{- if eq .kind "Service" }}
    {{- $_ := set .spec "selector" $selector }}
    {{- range .spec.ports }}{{ $_ := set . "targetPort" (dig .name .name $names) }}{{ end }}
  {{- end }}
{{- end }}

{{- /* Probes. */}}
{{- range list $container.livenessProbe $container.readinessProbe }}
  {{- $_ := set .httpGet "port" $probePort }}
{{- end }}
{{- $startup := $container.startupProbe }}
{{- $_ := set $startup.tcpSocket "port" (dig "dns-tcp" "dns-tcp" $names) }}
{{- $byHTTP := not (has "dns" $settings.controllers) }}
{{- /* A probe has one test, and Helm cannot remove that of an object which it has adopted. */}}
{{- $live := lookup "apps/v1" "Deployment" $settings.podNamespace "netsteward" }}
{{- range dig "spec" "template" "spec" "containers" list $live }}
  {{- if and (eq .name $container.name) (dig "startupProbe" "httpGet" nil .) }}{{ $byHTTP = true }}{{ end }}
{{- end }}
{{- if $byHTTP }}{{ $_ := set (unset $startup "tcpSocket") "httpGet" $container.livenessProbe.httpGet }}{{ end }}

{{- /* The lame-duck period in seconds, rounded up. Only dates can read a duration here. */}}
{{- $zero := toDate "2006-01-02" "2000-01-01" }}
{{- $end := $zero | mustDateModify (get $flags "dns-lameduck") | mustDateModify "999999999ns" }}
{{- $lameduck := sub (unixEpoch $end) (unixEpoch $zero) }}
{{- $_ := set $pod "terminationGracePeriodSeconds" (add $pod.terminationGracePeriodSeconds $lameduck) }}

{{- /* The values. */}}
{{- $_ := set $container "args" (list "run") }}
{{- include "netsteward.fillPod" (list . $deployment.template .Values $settings.arguments) }}
{{- $env := $container.env }}
{{- range $flag, $value := $settings.fitted }}
  {{- $env = append $env (dict "name" (print "NETSTEWARD_" (upper $flag | replace "-" "_")) "value" $value) }}
{{- end }}
{{- $_ := set $container "env" (concat $env .Values.extraEnv) }}
{{- with .Values.dnsPolicy }}{{ $_ := set $pod "dnsPolicy" . }}{{ end }}
{{- with .Values.dnsConfig }}{{ $_ := set $pod "dnsConfig" . }}{{ end }}
{{- with .Values.extraVolumes }}{{ $_ := set $pod "volumes" . }}{{ end }}
{{- with .Values.extraVolumeMounts }}{{ $_ := set $container "volumeMounts" . }}{{ end }}
{{- $_ := set $deployment "replicas" .Values.replicaCount }}
{{- if .Values.autoscaling.enabled }}
  {{- /*
  Taking `replicas` out of a manifest sets it to 1, so it repeats the autoscaler's count. It stays out
  if it was out before, or that would happen at a rollback; and without a cluster to read the count from.
  */}}
  {{- $mark := "netsteward.dev/replicas" }}
  {{- $scaler := lookup "autoscaling/v2" "HorizontalPodAutoscaler" $settings.podNamespace "netsteward" }}
  {{- $wasOut := and $scaler (not (dig "metadata" "annotations" $mark "" $live)) }}
  {{- if or $wasOut (not (lookup "v1" "Namespace" "" "kube-system")) }}
    {{- $_ := unset $deployment "replicas" }}
  {{- else }}
    {{- $_ := set $deployment "replicas" (max .Values.autoscaling.minReplicas (dig "spec" "replicas" 0 $live)) }}
    {{- $_ := set $objects.Deployment.metadata "annotations" (dict $mark "as autoscaled") }}
  {{- end }}
{{- end }}
{{- if and .Values.service.clusterIP (hasKey $objects "netsteward-dns") }}
  {{- $_ := set (get $objects "netsteward-dns").spec "clusterIP" .Values.service.clusterIP }}
{{- end }}
{{- range $limit := list "maxUnavailable" "minAvailable" }}
  {{- $value := index $.Values.podDisruptionBudget $limit }}
  {{- if not (kindIs "invalid" $value) }}
    {{- $_ := set (unset $objects.PodDisruptionBudget.spec "maxUnavailable") $limit $value }}
  {{- end }}
{{- end }}
{{- if not .Values.podDisruptionBudget.enabled }}{{ $_ := unset $objects "PodDisruptionBudget" }}{{ end }}
{{- /* A pod under two budgets cannot be evicted, and CoreDNS's may select ours. */}}
{{- range (lookup "policy/v1" "PodDisruptionBudget" $settings.podNamespace "").items }}
  {{- if and (ne .metadata.name "netsteward") (hasKey .spec "selector") }}
    {{- if include "netsteward.selects" (list .spec.selector $deployment.template.metadata.labels) }}
      {{- $_ := unset $objects "PodDisruptionBudget" }}
    {{- end }}
  {{- end }}
{{- end }}

{{- range $objects }}{{ include "netsteward.print" (list $ .) }}{{ end }}

{{- with .Values.autoscaling }}
{{- if .enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{ omit $objects.Deployment.metadata "annotations" | toJson }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: netsteward}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
  - type: Resource
    resource:
      name: cpu
      target: {type: Utilization, averageUtilization: {{ .targetCPUUtilizationPercentage }}}
{{- end }}
{{- end }}
