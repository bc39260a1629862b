{{- if .Values.monitoring.enabled }}
{{- range include "netsteward.load" (list . "monitoring") | fromJsonArray }}
  {{- if dig "spec" "namespaceSelector" "matchNames" nil . }}
    {{- $_ := set .spec.namespaceSelector "matchNames" (uniq .spec.namespaceSelector.matchNames) }}
  {{- end }}
  {{- $_ := merge .metadata.labels $.Values.monitoring.labels }}
  {{- include "netsteward.print" (list $ .) }}
{{- end }}
{{- end }}
