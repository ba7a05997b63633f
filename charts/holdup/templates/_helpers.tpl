{{/* Short enough for a suffix, and a valid Service name whatever the release is called. */}}
{{- define "holdup.name" -}}
{{- $name := ternary .Release.Name (printf "holdup-%s" .Release.Name) (hasPrefix "holdup" .Release.Name) -}}
{{- $name | replace "." "-" | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{- define "holdup.selectorLabels" -}}
app.kubernetes.io/name: holdup
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "holdup.labels" -}}
{{ include "holdup.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The metadata of an object in the release's namespace. It ends inside the labels, so that more can follow. */}}
{{- define "holdup.metadata" -}}
name: {{ include "holdup.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "holdup.labels" . | nindent 2 }}
{{- end }}

{{- define "holdup.subjects" -}}
subjects:
- kind: ServiceAccount
  name: {{ include "holdup.name" . }}
  namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{/* Not empty if there is a "default" diagnosis that this release did not make. Helm would refuse to install over it. */}}
{{- define "holdup.foreignDiagnosis" -}}
{{- if .Capabilities.APIVersions.Has "holdup.dev/v1alpha1/ClusterDiagnosis" -}}
{{- with lookup "holdup.dev/v1alpha1" "ClusterDiagnosis" "" "default" -}}
{{- $notes := .metadata.annotations | default dict -}}
{{- $owner := printf "%s/%s" (get $notes "meta.helm.sh/release-namespace") (get $notes "meta.helm.sh/release-name") -}}
{{- if ne $owner (printf "%s/%s" $.Release.Namespace $.Release.Name) }}foreign{{ end -}}
{{- end -}}
{{- end -}}
{{- end }}
