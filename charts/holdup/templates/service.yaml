# Headless, because each replica has to be scraped: only the leader exports findings.
apiVersion: v1
kind: Service
metadata:
  {{- include "holdup.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "holdup.selectorLabels" . | nindent 4 }}
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics
