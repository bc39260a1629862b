{{- /* Here and not in crds/, which Helm never upgrades. */}}
{{- if .Values.crds.enabled }}
{{- $settings := include "netsteward.settings" . | fromJson }}
{{- $online := lookup "v1" "Namespace" "" "kube-system" }}
{{- range (.Files.Get "generated/crds.yaml" | fromYaml).items }}
  {{- $live := lookup .object.apiVersion .object.kind "" .object.metadata.name }}
  {{- $theirs := and $live (ne (dig "metadata" "labels" "app.kubernetes.io/name" "" $live) "netsteward") }}
  {{- if and (not $online) (eq .object.spec.group "netbird.io") }}
    {{- /* Argo CD looks nothing up, but tells which kinds the cluster has. */}}
    {{- $theirs = $.Capabilities.APIVersions.Has "netbird.io/v1alpha1/NetworkRouter" }}
  {{- end }}
  {{- $wanted := and (include "netsteward.holds" (list .when $settings.flags)) (or $.Values.crds.adopt (not $theirs)) }}
  {{- if or $wanted (include "netsteward.inRelease" (list $ .object)) }}
    {{- include "netsteward.print" (list $ .object) }}
  {{- end }}
{{- end }}
{{- end }}
