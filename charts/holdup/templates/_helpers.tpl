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

{{/*
Not empty if the "default" diagnosis is part of this release. Helm refuses to add one that somebody else made. But
once it is part of the release it has to stay so, even if a user has made it anew, or an upgrade would delete it. The
service account remembers which it was.
*/}}
{{- define "holdup.hasDiagnosis" -}}
{{- $isForeign := false -}}
{{- if .Capabilities.APIVersions.Has "holdup.dev/v1alpha1/ClusterDiagnosis" -}}
  {{- with lookup "holdup.dev/v1alpha1" "ClusterDiagnosis" "" "default" -}}
    {{- $name := dig "metadata" "annotations" "meta.helm.sh/release-name" "" . -}}
    {{- $namespace := dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" . -}}
    {{- $account := lookup "v1" "ServiceAccount" $.Release.Namespace (include "holdup.name" $) -}}
    {{- $wasOutside := or $.Release.IsInstall (dig "metadata" "annotations" "holdup.dev/without-diagnosis" "" $account) -}}
    {{- $isForeign = and $wasOutside (or (ne $name $.Release.Name) (ne $namespace $.Release.Namespace)) -}}
  {{- end -}}
{{- end -}}
{{- if and .Values.diagnosis.create (not $isForeign) }}true{{ end -}}
{{- end }}
