{{- $flags := (include "netsteward.settings" . | fromJson).flags }}
{{- range (.Files.Get "generated/teams.yaml" | fromYaml).items }}
  {{- if include "netsteward.holds" (list .when $flags) }}{{ include "netsteward.print" (list $ .object) }}{{ end }}
{{- end }}
