# It never refuses an eviction. With maxUnavailable: 1, a replica that could not start would block the drain of the
# other's node. It is here for node autoscalers and policies that want every workload to have a budget.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "holdup.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 100%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "holdup.selectorLabels" . | nindent 6 }}
