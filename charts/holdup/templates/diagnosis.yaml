{{- if include "holdup.hasDiagnosis" . }}
apiVersion: holdup.dev/v1alpha1
kind: ClusterDiagnosis
metadata:
  name: default
  annotations:
    helm.sh/resource-policy: keep
spec:{{ with .Values.diagnosis.spec }}{{ toYaml . | nindent 2 }}{{ else }} {}{{ end }}
{{- else if and .Values.diagnosis.create .Values.diagnosis.spec }}
{{- fail "diagnosis.spec is set, but the ClusterDiagnosis \"default\" exists and this release did not make it. Delete it, or edit it with kubectl instead" }}
{{- end }}
