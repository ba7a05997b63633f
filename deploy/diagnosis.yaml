apiVersion: holdup.dev/v1alpha1
kind: ClusterDiagnosis
metadata:
  name: default
spec: {}
