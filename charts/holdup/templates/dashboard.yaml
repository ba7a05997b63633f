{{- if .Values.grafanaDashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "holdup.metadata" . | nindent 2 }}
    grafana_dashboard: "1"
data:
  holdup.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
