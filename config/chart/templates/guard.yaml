{{- $objects := include "netsteward.load" (list . "guard") | fromJsonArray }}
{{- if or .Values.kubeDNS.enabled .Values.service.clusterIP (include "netsteward.inRelease" (list . (first $objects))) }}
{{- range $objects }}{{ include "netsteward.print" (list $ .) }}{{ end }}

{{- /* The policy refuses this hook too. Tools that only render the chart would apply it at once. */}}
{{- if lookup "v1" "Namespace" "" "kube-system" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: netsteward-uninstall
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
{{- end }}
