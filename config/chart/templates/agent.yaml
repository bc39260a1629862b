{{- $settings := include "netsteward.settings" . | fromJson }}
{{- range include "netsteward.load" (list . "agent") | fromJsonArray }}
  {{- if eq .kind "DaemonSet" }}
    {{- /* checks.yaml tells these from flags that someone has patched in. */}}
    {{- $declared := dict "netsteward.dev/agent-arguments" (join "\n" $settings.agentArguments) }}
    {{- if $settings.agentArguments }}{{ $_ := merge .metadata (dict "annotations" $declared) }}{{ end }}
    {{- include "netsteward.fillPod" (list $ .spec.template $.Values.agent $settings.agentArguments) }}
  {{- end }}
  {{- $wanted := or $.Values.agent.enabled (and (eq .kind "Namespace") (include "netsteward.inRelease" (list $ .))) }}
  {{- if and $wanted (not (and $settings.builtIn (has .kind (list "Namespace" "ResourceQuota")))) }}
    {{- include "netsteward.print" (list $ .) }}
  {{- end }}
{{- end }}
