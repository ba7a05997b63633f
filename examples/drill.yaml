# The workloads of the partition drill in docs/drill.md. They prefer the node labelled holdup.dev/drill=target.
apiVersion: v1
kind: Namespace
metadata:
  name: drill
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: drill
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 1
      tolerations:
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 120}
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - {key: holdup.dev/drill, operator: In, values: [target]}
      containers:
        - name: app
          image: busybox:1.37
          command: [sh, -c, "while true; do date +%s; sleep 1; done"]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: store
  namespace: drill
spec:
  serviceName: store
  selector:
    matchLabels: {app: store}
  template:
    metadata:
      labels: {app: store}
    spec:
      terminationGracePeriodSeconds: 1
      tolerations:
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 120}
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - {key: holdup.dev/drill, operator: In, values: [target]}
      containers:
        - name: app
          image: busybox:1.37
          command: [sh, -c, "while true; do date +%s; sleep 1; done"]
