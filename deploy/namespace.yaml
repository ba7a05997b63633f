apiVersion: v1
kind: Namespace
metadata:
  name: holdup
  labels:
    pod-security.kubernetes.io/enforce: restricted
