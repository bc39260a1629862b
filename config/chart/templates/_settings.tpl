{{/*
The templates hold no object of their own. They read those in generated/, which come from the same
code as `netsteward manifests`, and put the values in. Helpers return data as JSON.
*/}}

{{/* What the values come to: controllers, arguments, flags and namespaces. */}}
{{- define "netsteward.settings" -}}
{{- $known := .Files.Get "generated/flags.yaml" | fromYaml }}
{{- $home := .Release.Namespace }}
{{- $builtIn := or (eq $home "default") (hasPrefix "kube-" $home) }}
{{- $agentHome := printf "%s-agent" (trimSuffix "-system" $home | trunc 57) }}

{{- $words := .Values.controllers }}
{{- if kindIs "string" $words }}{{ $words = nospace $words | splitList "," | compact }}{{ end }}
{{- range $words }}
  {{- if not (or (eq . "*") (has (trimPrefix "-" .) $known.controllers)) }}
    {{- fail (printf "controllers: none is named %q; there are %s" . (join ", " $known.controllers)) }}
  {{- end }}
{{- end }}
{{- $controllers := list }}
{{- range $known.controllers }}
  {{- if and (or (has . $words) (has "*" $words)) (not (has (print "-" .) $words)) }}
    {{- $controllers = append $controllers . }}
  {{- end }}
{{- end }}
{{- if has "dns" $controllers }}{{ $controllers = append $controllers "dnsconfig" | uniq | sortAlpha }}{{ end }}
{{- if not $controllers }}
  {{- fail "controllers: none is enabled; to leave one out, write [\"*\", -egress]" }}
{{- end }}

{{- $fitted := dict }}
{{- $arguments := list }}
{{- $kubeDNS := include "netsteward.kubeDNS" . | fromJson }}
{{- if .Values.kubeDNS.enabled }}
  {{- $fitted = merge (dict "leader-elect-resource-namespace" $home) $kubeDNS.listeners }}
  {{- range list "leader-elect-resource-namespace" "dns-bind-address" "metrics-bind-address" }}
    {{- $arguments = append $arguments (printf "--%s=%s" . (get $fitted .)) }}
  {{- end }}
{{- end }}
{{- if ne (len $controllers) (len $known.controllers) }}
  {{- $arguments = append $arguments (print "--controllers=" (join "," $controllers)) }}
{{- end }}

{{- $given := include "netsteward.parse" (list "extraArgs" .Values.extraArgs $known.run) | fromJson }}
{{- if hasKey $given "controllers" }}{{ fail "extraArgs: set the value controllers instead" }}{{ end }}
{{- $flags := dict }}
{{- range $name, $flag := $known.run }}{{ $_ := set $flags $name $flag.default }}{{ end }}
{{- $_ := set $flags "leader-elect-resource-namespace" $home }}
{{- $flags = mergeOverwrite $flags $fitted $given }}
{{- range $known.controllers }}
  {{- $_ := set $flags (print "controller:" .) (toString (has . $controllers)) }}
{{- end }}

{{- /* What agents must know of the cluster's DNS, as in Install.agent. */}}
{{- $agentArguments := list }}
{{- $domain := get $flags "cluster-domain" | trimSuffix "." | lower }}
{{- if ne $domain "cluster.local" }}
  {{- $agentArguments = append $agentArguments (print "--cluster-domain=" $domain) }}
{{- end }}
{{- if ne $home "netsteward-system" }}
  {{- $agentArguments = append $agentArguments (print "--manager-namespace=" $home) }}
{{- end }}
{{- range $name, $listed := .Values.agent.failsafes }}
  {{- if kindIs "slice" $listed }}
    {{- $flag := printf "--failsafe-%s=%s" $name (join "," $listed | default "none") }}
    {{- $agentArguments = append $agentArguments $flag }}
  {{- end }}
{{- end }}
{{- $agentArguments = concat $agentArguments .Values.agent.extraArgs | default list }}

{{- /* The Service that pods ask, as in Install.guard. */}}
{{- $own := and .Values.service.clusterIP (not .Values.kubeDNS.enabled) | empty | not }}
{{- $guarded := dict
  "dns-namespace" (ternary $home "kube-system" $own)
  "dns-service" (ternary "netsteward-dns" "kube-dns" $own)
  "dns-labels" (ternary dict $kubeDNS.selector $own | toJson) }}

{{- dict
  "guarded" $guarded
  "builtIn" $builtIn
  "podNamespace" (ternary "kube-system" $home .Values.kubeDNS.enabled)
  "agentNamespace" (ternary $home $agentHome $builtIn)
  "controllers" $controllers
  "arguments" (concat $arguments .Values.extraArgs | default list)
  "fitted" $fitted
  "flags" $flags
  "kubeDNS" $kubeDNS
  "agentArguments" $agentArguments
  "agentFlags" (include "netsteward.parse" (list "agent.extraArgs" $agentArguments $known.agent) | fromJson)
  "oldest" $known.oldest
  "fixedForAgent" $known.fixedForAgent
  | toJson }}
{{- end }}

{{/* Values by flag, from (list "where they were written" arguments knownFlags). */}}
{{- define "netsteward.parse" -}}
{{- $where := index . 0 }}
{{- $known := index . 2 }}
{{- $flags := dict }}
{{- range index . 1 }}
  {{- $parts := splitn "=" 2 . }}
  {{- $name := trimPrefix "--" $parts._0 }}
  {{- $negated := trimPrefix "no-" $name }}
  {{- if not (hasPrefix "--" .) }}
    {{- fail (printf "%s: write %q with its flag, as --flag=value" $where .) }}
  {{- else if dig $name "switch" false $known }}
    {{- $off := has (lower (default "" $parts._1)) (list "0" "false" "f" "no" "n" "off") }}
    {{- $_ := set $flags $name (toString (not $off)) }}
  {{- else if dig $negated "switch" false $known }}
    {{- $_ := set $flags $negated "false" }}
  {{- else if not (hasKey $known $name) }}
    {{- fail (printf "%s: there is no flag --%s" $where $name) }}
  {{- else if not $parts._1 }}
    {{- fail (printf "%s: write --%s with its value, as --%s=value" $where $name $name) }}
  {{- else }}
    {{- $_ := set $flags $name $parts._1 }}
  {{- end }}
{{- end }}
{{- toJson $flags }}
{{- end }}

{{/* What the kube-dns Service expects of pods, as in netsteward/install/kube_dns.py. */}}
{{- define "netsteward.kubeDNS" -}}
{{- $ports := .Values.kubeDNS.targetPorts }}
{{- $tcp := $ports.tcp | default (ternary "dns-tcp" $ports.udp (kindIs "string" $ports.udp)) }}
{{- $targets := dict "dns" $ports.udp "dns-tcp" $tcp "metrics" $ports.metrics }}
{{- $names := dict }}
{{- $numbers := dict }}
{{- range $usual, $target := $targets }}
  {{- $_ := set (ternary $names $numbers (kindIs "string" $target)) $usual (toString $target) }}
{{- end }}
{{- $dns := coalesce $numbers.dns (get $numbers "dns-tcp") "53" }}
{{- $listeners := dict
  "dns-bind-address" (print ":" $dns)
  "metrics-bind-address" (print ":" ($numbers.metrics | default "9153")) }}
{{- $selector := .Values.kubeDNS.selector | default (dict "k8s-app" "kube-dns") }}
{{- dict "selector" $selector "names" $names "numbers" $numbers "listeners" $listeners | toJson }}
{{- end }}

{{/* The items of a generated file, with its holes filled, from (list $ "name"). */}}
{{- define "netsteward.load" -}}
{{- $top := index . 0 }}
{{- $settings := include "netsteward.settings" $top | fromJson }}
{{- $holes := dict "namespace" $top.Release.Namespace "agent-namespace" $settings.agentNamespace }}
{{- $holes = merge $holes $settings.guarded }}
{{- range $name, $value := $settings.flags }}
  {{- $holes = merge $holes (dict $name $value (print $name ":dir") (dir $value) (print $name ":base") (base $value)) }}
{{- end }}
{{- $text := ($top.Files.Get (printf "generated/%s.yaml" (index . 1)) | fromYaml).items | toRawJson }}
{{- range $name, $value := $holes }}
  {{- $text = replace (printf "<%s>" $name) (toJson $value | trimPrefix "\"" | trimSuffix "\"") $text }}
{{- end }}
{{- $text }}
{{- end }}

{{/* Text if the flags meet one of the conditions, from (list conditions flags). */}}
{{- define "netsteward.holds" -}}
{{- $flags := index . 1 }}
{{- range index . 0 }}
  {{- $met := true }}
  {{- range $name, $value := . }}{{ $met = and $met (eq (get $flags $name) $value) }}{{ end }}
  {{- if $met }}yes{{ end }}
{{- end }}
{{- end }}

{{/*
Text if this release has the object in the cluster, from (list $ object). One that Helm is told to keep
must then stay in the release: Helm 3 cannot roll back to a revision whose object has left, but is there.
*/}}
{{- define "netsteward.inRelease" -}}
{{- $object := index . 1 }}
{{- $live := lookup $object.apiVersion $object.kind "" $object.metadata.name }}
{{- if eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $live) (index . 0).Release.Name }}yes{{ end }}
{{- end }}

{{/* Text if a label selector selects these labels, from (list selector labels). */}}
{{- define "netsteward.selects" -}}
{{- $selector := index . 0 }}
{{- $labels := index . 1 }}
{{- $met := true }}
{{- range $key, $value := $selector.matchLabels }}
  {{- $met = and $met (hasKey $labels $key) (eq (get $labels $key) $value) }}
{{- end }}
{{- range $selector.matchExpressions }}
  {{- $found := and (hasKey $labels .key) (or (not .values) (has (get $labels .key) .values)) }}
  {{- $met = and $met (eq $found (has .operator (list "In" "Exists"))) }}
{{- end }}
{{- if $met }}yes{{ end }}
{{- end }}

{{/* One document, from (list $ object). */}}
{{- define "netsteward.print" -}}
{{- $object := index . 1 }}
{{- $_ := merge $object.metadata.labels (index . 0).Values.commonLabels }}
---
{{ toYaml $object }}
{{- end }}

{{/* Puts what the manager and the agent share into a pod template: (list $ template values arguments). */}}
{{- define "netsteward.fillPod" -}}
{{- $top := index . 0 }}
{{- $template := index . 1 }}
{{- $values := index . 2 }}
{{- $pod := $template.spec }}
{{- $container := first $pod.containers }}
{{- $image := $top.Values.image }}
{{- /* A values file gives a number as a float, which would be printed with an exponent. */}}
{{- $tag := $image.tag }}
{{- if kindIs "float64" $tag }}
  {{- if ge $tag 9e15 }}{{ fail "image.tag: a number this long loses digits: put it in quotes" }}{{ end }}
  {{- $tag = printf "%.0f" $tag }}
{{- end }}
{{- $name := printf "%s:%v" $image.repository ($tag | default $top.Chart.AppVersion) }}
{{- $_ := set $container "image" (list $name $image.digest | compact | join "@") }}
{{- with $image.pullPolicy }}{{ $_ := set $container "imagePullPolicy" . }}{{ end }}
{{- with $top.Values.imagePullSecrets }}{{ $_ := set $pod "imagePullSecrets" . }}{{ end }}
{{- range index . 3 }}
  {{- /* The kubelet would expand $(NAME). */}}
  {{- $_ := set $container "args" (append $container.args (replace "$" "$$" .)) }}
{{- end }}
{{- $_ := mergeOverwrite $container.resources $values.resources }}
{{- $_ := mergeOverwrite $pod.nodeSelector $values.nodeSelector }}
{{- with $values.affinity }}{{ $_ := set $pod "affinity" . }}{{ end }}
{{- range list "tolerations" "topologySpreadConstraints" "priorityClassName" }}
  {{- if not (kindIs "invalid" (index $values .)) }}{{ $_ := set $pod . (index $values .) }}{{ end }}
{{- end }}
{{- $_ := merge $template.metadata.labels $values.podLabels $top.Values.commonLabels }}
{{- with $values.podAnnotations }}{{ $_ := merge $template.metadata (dict "annotations" .) }}{{ end }}
{{- end }}
