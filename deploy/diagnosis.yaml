# Written by `cargo xtask generate`. Do not edit.
apiVersion: holdup.dev/v1alpha1
kind: ClusterDiagnosis
metadata:
  name: default
spec: {}
