# Written by `cargo xtask generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterdiagnoses.holdup.dev
spec:
  group: holdup.dev
  names:
    kind: ClusterDiagnosis
    plural: clusterdiagnoses
    shortNames:
    - cdiag
    singular: clusterdiagnosis
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.counts.critical
      name: Critical
      type: integer
    - jsonPath: .status.counts.warning
      name: Warning
      type: integer
    - jsonPath: .status.counts.info
      name: Info
      priority: 1
      type: integer
    - jsonPath: .status.counts.ignored
      name: Ignored
      priority: 1
      type: integer
    - jsonPath: .status.worst
      name: Worst
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          ClusterDiagnosis asks Holdup what is stuck in a part of the cluster, and why.
          The answer is in its status.
        properties:
          spec:
            description: What to look at and what to leave out. An empty spec covers the whole cluster.
            properties:
              allowIgnoreAnnotation:
                description: |-
                  Whether teams may silence their own workload, budget or namespace with the holdup.dev/ignore annotation.
                  The default is true.
                nullable: true
                type: boolean
              events:
                description: The Events that are written on the affected objects.
                nullable: true
                properties:
                  enabled:
                    description: Whether this diagnosis writes Events. The default is true.
                    nullable: true
                    type: boolean
                  hideNodeDetails:
                    description: |-
                      Keeps the names, labels, taints and capacity of nodes out of Events in workloads' namespaces. Where several
                      diagnoses cover a finding, one that sets this is enough. The default is false.
                    nullable: true
                    type: boolean
                  maxPodsPerFinding:
                    description: >-
                      How many of a finding's pods get an Event, besides its subject. The default is
                      20.
                    format: int32
                    maximum: 100.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                type: object
              excludeSymptoms:
                description: Symptoms that are never reported.
                items:
                  enum:
                  - Unschedulable
                  - Pinned
                  - CreateRejected
                  - ImagePull
                  - StartBlocked
                  - CrashLoop
                  - PodFailed
                  - Unready
                  - Displaced
                  - StuckTerminating
                  - BudgetBlocked
                  - DrainBlocked
                  - NodeDown
                  - NodePressure
                  type: string
                maxItems: 64
                type: array
              ignore:
                description: Known problems to hide for a time.
                items:
                  description: Hides the findings that match every field given.
                  properties:
                    cause:
                      description: The finding's first cause.
                      enum:
                      - InsufficientResources
                      - TooManyPods
                      - NodeSelector
                      - Taint
                      - Cordoned
                      - HostPort
                      - PodAffinity
                      - PodAntiAffinity
                      - TopologySpread
                      - VolumeUnbound
                      - VolumeTopology
                      - VolumeInUse
                      - VolumeLimit
                      - ResourceClaim
                      - SchedulingGate
                      - NoScheduler
                      - NoNodes
                      - NodeMissing
                      - NodeDown
                      - KubeletRejected
                      - NoFailover
                      - PodSecurity
                      - Quota
                      - LimitRange
                      - Webhook
                      - Policy
                      - ServiceAccount
                      - PriorityClass
                      - NotFound
                      - Denied
                      - RateLimited
                      - Unreachable
                      - Tls
                      - InvalidName
                      - NeverPull
                      - WrongPlatform
                      - MissingConfig
                      - RunAsNonRoot
                      - VolumeMount
                      - VolumeAttach
                      - Sandbox
                      - InitRunning
                      - OutOfMemory
                      - ErrorExit
                      - CleanExit
                      - Killed
                      - BadCommand
                      - LivenessProbe
                      - StartupProbe
                      - PostStartHook
                      - DeadlineExceeded
                      - BackoffLimit
                      - ReadinessProbe
                      - ReadinessGate
                      - NodePressure
                      - StorageLimit
                      - Preempted
                      - NodeShutdown
                      - EvictionApi
                      - Deleted
                      - Finalizer
                      - SingleReplica
                      - NoHeadroom
                      - UnhealthyPods
                      - Overlap
                      - Uncomputable
                      - Stale
                      - Budget
                      - NoRoom
                      - DoNotDisrupt
                      - NotReady
                      - Flapping
                      - Memory
                      - Disk
                      - Pids
                      - Unknown
                      - null
                      nullable: true
                      type: string
                    kind:
                      description: The subject's kind, such as Deployment.
                      maxLength: 63
                      minLength: 1
                      nullable: true
                      type: string
                    name:
                      description: The subject's name. A * stands for any text.
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                    namespace:
                      description: The subject's namespace. A * stands for any text.
                      maxLength: 63
                      minLength: 1
                      nullable: true
                      type: string
                    reason:
                      description: Why they are hidden, for whoever reads this later.
                      maxLength: 512
                      minLength: 1
                      type: string
                    symptom:
                      description: The finding's symptom.
                      enum:
                      - Unschedulable
                      - Pinned
                      - CreateRejected
                      - ImagePull
                      - StartBlocked
                      - CrashLoop
                      - PodFailed
                      - Unready
                      - Displaced
                      - StuckTerminating
                      - BudgetBlocked
                      - DrainBlocked
                      - NodeDown
                      - NodePressure
                      - null
                      nullable: true
                      type: string
                    until:
                      description: >-
                        When the rule stops applying, such as 2027-01-31T00:00:00Z. Without it, the
                        rule applies until it is removed.
                      format: date-time
                      nullable: true
                      type: string
                  required:
                  - reason
                  type: object
                maxItems: 256
                type: array
              namespaceSelector:
                description: |-
                  Covers only the namespaces with these labels. To pick by name, use the label kubernetes.io/metadata.name.
                  A node is covered when one of its pods is.
                nullable: true
                properties:
                  matchExpressions:
                    description: >-
                      matchExpressions is a list of label selector requirements. The requirements are
                      ANDed.
                    items:
                      description: >-
                        A label selector requirement is a selector that contains values, a key, and an
                        operator that relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies to.
                          type: string
                        operator:
                          description: >-
                            operator represents a key's relationship to a set of values. Valid operators
                            are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: >-
                            values is an array of string values. If the operator is In or NotIn, the values
                            array must be non-empty. If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the
                      matchLabels map is equivalent to an element of matchExpressions, whose key field is
                      "key", the operator is "In", and the values array contains only "value". The
                      requirements are ANDed.
                    type: object
                type: object
              patienceSeconds:
                description: |-
                  How long a state that often passes must last before it is reported, and how long it must be gone before its
                  finding clears. The default is 30.
                format: int32
                maximum: 3600.0
                minimum: 0.0
                nullable: true
                type: integer
              selector:
                description: Covers only the findings whose subject, or one of whose pods, has these labels.
                nullable: true
                properties:
                  matchExpressions:
                    description: >-
                      matchExpressions is a list of label selector requirements. The requirements are
                      ANDed.
                    items:
                      description: >-
                        A label selector requirement is a selector that contains values, a key, and an
                        operator that relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies to.
                          type: string
                        operator:
                          description: >-
                            operator represents a key's relationship to a set of values. Valid operators
                            are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: >-
                            values is an array of string values. If the operator is In or NotIn, the values
                            array must be non-empty. If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the
                      matchLabels map is equivalent to an element of matchExpressions, whose key field is
                      "key", the operator is "In", and the values array contains only "value". The
                      requirements are ANDed.
                    type: object
                type: object
            type: object
          status:
            description: >-
              What Holdup found. It is written only when it changes, so it holds times and
              not ages.
            nullable: true
            properties:
              conditions:
                default: []
                description: |-
                  Ready is True when the findings are current: the spec is valid and the cluster is being watched. It says
                  nothing of the cluster's health.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              counts:
                default:
                  critical: 0
                  ignored: 0
                  info: 0
                  omitted: 0
                  warning: 0
                description: How many findings there are, those left out of the list included.
                properties:
                  critical:
                    default: 0
                    description: With severity critical.
                    format: int32
                    type: integer
                  ignored:
                    default: 0
                    description: Hidden by an ignore rule or annotation, and in none of the other counts.
                    format: int32
                    type: integer
                  info:
                    default: 0
                    description: With severity info.
                    format: int32
                    type: integer
                  omitted:
                    default: 0
                    description: Counted above, but left out of the list to bound its size.
                    format: int32
                    type: integer
                  warning:
                    default: 0
                    description: With severity warning.
                    format: int32
                    type: integer
                type: object
              findings:
                default: []
                description: Worst first, cut so that the status stays under 256 KiB.
                items:
                  description: One symptom of one subject, however many pods it hits.
                  properties:
                    causedBy:
                      default: []
                      description: The ids of the findings that this one follows from.
                      items:
                        type: string
                      type: array
                    causes:
                      default: []
                      description: Why, most useful first.
                      items:
                        enum:
                        - InsufficientResources
                        - TooManyPods
                        - NodeSelector
                        - Taint
                        - Cordoned
                        - HostPort
                        - PodAffinity
                        - PodAntiAffinity
                        - TopologySpread
                        - VolumeUnbound
                        - VolumeTopology
                        - VolumeInUse
                        - VolumeLimit
                        - ResourceClaim
                        - SchedulingGate
                        - NoScheduler
                        - NoNodes
                        - NodeMissing
                        - NodeDown
                        - KubeletRejected
                        - NoFailover
                        - PodSecurity
                        - Quota
                        - LimitRange
                        - Webhook
                        - Policy
                        - ServiceAccount
                        - PriorityClass
                        - NotFound
                        - Denied
                        - RateLimited
                        - Unreachable
                        - Tls
                        - InvalidName
                        - NeverPull
                        - WrongPlatform
                        - MissingConfig
                        - RunAsNonRoot
                        - VolumeMount
                        - VolumeAttach
                        - Sandbox
                        - InitRunning
                        - OutOfMemory
                        - ErrorExit
                        - CleanExit
                        - Killed
                        - BadCommand
                        - LivenessProbe
                        - StartupProbe
                        - PostStartHook
                        - DeadlineExceeded
                        - BackoffLimit
                        - ReadinessProbe
                        - ReadinessGate
                        - NodePressure
                        - StorageLimit
                        - Preempted
                        - NodeShutdown
                        - EvictionApi
                        - Deleted
                        - Finalizer
                        - SingleReplica
                        - NoHeadroom
                        - UnhealthyPods
                        - Overlap
                        - Uncomputable
                        - Stale
                        - Budget
                        - NoRoom
                        - DoNotDisrupt
                        - NotReady
                        - Flapping
                        - Memory
                        - Disk
                        - Pids
                        - Unknown
                        type: string
                      type: array
                    evidence:
                      default: []
                      description: What the answer rests on.
                      items:
                        description: One fact, and how it is known.
                        properties:
                          basis:
                            description: >-
                              Read from an object, computed by Kubernetes' rules, assumed from an upstream
                              default, or unknown.
                            enum:
                            - observed
                            - computed
                            - assumed
                            - unknown
                            type: string
                          claim:
                            description: The fact.
                            type: string
                        required:
                        - basis
                        - claim
                        type: object
                      type: array
                    fixes:
                      default: []
                      description: What to do, safest first.
                      items:
                        description: Something for a person to do. Holdup never does it.
                        properties:
                          command:
                            description: Shell commands, one step a line.
                            nullable: true
                            type: string
                          risk:
                            description: What it can cost.
                            nullable: true
                            type: string
                          summary:
                            description: What it does.
                            type: string
                          verified:
                            default: false
                            description: Whether it removed the symptom for all the finding's pods in simulation.
                            type: boolean
                        required:
                        - summary
                        type: object
                      type: array
                    id:
                      description: >-
                        A hash of the symptom and the subject, the same for as long as the problem
                        lasts.
                      type: string
                    podCount:
                      default: 0
                      description: How many pods it hits.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    pods:
                      default: []
                      description: The first of those pods by name. For a node, each is written NAMESPACE/NAME.
                      items:
                        type: string
                      type: array
                    scheduling:
                      description: "For pods without a node: how each node answers."
                      nullable: true
                      properties:
                        fitting:
                          description: How many of them can take the pod.
                          format: uint32
                          minimum: 0.0
                          type: integer
                        groups:
                          default: []
                          description: Nodes that fail the same rules, nearest to fitting first.
                          items:
                            description: Nodes that fail the same rules.
                            properties:
                              blockers:
                                default: []
                                description: Every rule that they fail, with the numbers of the first node.
                                items:
                                  description: One rule that a node fails.
                                  properties:
                                    cause:
                                      description: The kind of rule.
                                      enum:
                                      - InsufficientResources
                                      - TooManyPods
                                      - NodeSelector
                                      - Taint
                                      - Cordoned
                                      - HostPort
                                      - PodAffinity
                                      - PodAntiAffinity
                                      - TopologySpread
                                      - VolumeUnbound
                                      - VolumeTopology
                                      - VolumeInUse
                                      - VolumeLimit
                                      - ResourceClaim
                                      - SchedulingGate
                                      - NoScheduler
                                      - NoNodes
                                      - NodeMissing
                                      - NodeDown
                                      - KubeletRejected
                                      - NoFailover
                                      - PodSecurity
                                      - Quota
                                      - LimitRange
                                      - Webhook
                                      - Policy
                                      - ServiceAccount
                                      - PriorityClass
                                      - NotFound
                                      - Denied
                                      - RateLimited
                                      - Unreachable
                                      - Tls
                                      - InvalidName
                                      - NeverPull
                                      - WrongPlatform
                                      - MissingConfig
                                      - RunAsNonRoot
                                      - VolumeMount
                                      - VolumeAttach
                                      - Sandbox
                                      - InitRunning
                                      - OutOfMemory
                                      - ErrorExit
                                      - CleanExit
                                      - Killed
                                      - BadCommand
                                      - LivenessProbe
                                      - StartupProbe
                                      - PostStartHook
                                      - DeadlineExceeded
                                      - BackoffLimit
                                      - ReadinessProbe
                                      - ReadinessGate
                                      - NodePressure
                                      - StorageLimit
                                      - Preempted
                                      - NodeShutdown
                                      - EvictionApi
                                      - Deleted
                                      - Finalizer
                                      - SingleReplica
                                      - NoHeadroom
                                      - UnhealthyPods
                                      - Overlap
                                      - Uncomputable
                                      - Stale
                                      - Budget
                                      - NoRoom
                                      - DoNotDisrupt
                                      - NotReady
                                      - Flapping
                                      - Memory
                                      - Disk
                                      - Pids
                                      - Unknown
                                      type: string
                                    detail:
                                      description: The rule, with its names and numbers.
                                      type: string
                                    plugin:
                                      description: The scheduler plugin that enforces it.
                                      type: string
                                    shortage:
                                      description: "For a resource: the amounts."
                                      nullable: true
                                      properties:
                                        allocatable:
                                          description: What the node offers in all.
                                          type: string
                                        asked:
                                          description: What the pod requests.
                                          type: string
                                        free:
                                          description: What no other pod has requested.
                                          type: string
                                        resource:
                                          description: The resource, such as cpu.
                                          type: string
                                        shortBy:
                                          description: What is asked, less what is free.
                                          type: string
                                      required:
                                      - allocatable
                                      - asked
                                      - free
                                      - resource
                                      - shortBy
                                      type: object
                                  required:
                                  - cause
                                  - detail
                                  - plugin
                                  type: object
                                type: array
                              count:
                                description: How many nodes.
                                format: uint32
                                minimum: 0.0
                                type: integer
                              nodes:
                                default: []
                                description: The first few, starting with the one that is short by the least.
                                items:
                                  type: string
                                type: array
                            required:
                            - count
                            type: object
                          type: array
                        nodes:
                          description: How many nodes there are.
                          format: uint32
                          minimum: 0.0
                          type: integer
                        omittedNodes:
                          description: How many nodes are in groups that were left out for length.
                          format: uint32
                          minimum: 0.0
                          type: integer
                        pod:
                          default: ""
                          description: The pod that was judged.
                          type: string
                        rejectedBy:
                          additionalProperties:
                            format: uint32
                            minimum: 0.0
                            type: integer
                          default: {}
                          description: Each other node, counted once, under the first scheduler plugin that rejects it.
                          type: object
                      required:
                      - fitting
                      - nodes
                      type: object
                    severity:
                      description: How much it matters.
                      enum:
                      - info
                      - warning
                      - critical
                      type: string
                    since:
                      description: The earliest time at which the problem is known to have held.
                      format: date-time
                      nullable: true
                      type: string
                    subject:
                      description: The top owner of the pods, or the bare pod, the budget or the node.
                      properties:
                        apiGroup:
                          description: The API group of a custom kind.
                          nullable: true
                          type: string
                        kind:
                          description: Its kind, such as Deployment.
                          type: string
                        name:
                          description: Its name.
                          type: string
                        namespace:
                          description: Its namespace. Left out for a node.
                          nullable: true
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    summary:
                      description: The cause, in a sentence or two.
                      type: string
                    symptom:
                      description: What is wrong.
                      enum:
                      - Unschedulable
                      - Pinned
                      - CreateRejected
                      - ImagePull
                      - StartBlocked
                      - CrashLoop
                      - PodFailed
                      - Unready
                      - Displaced
                      - StuckTerminating
                      - BudgetBlocked
                      - DrainBlocked
                      - NodeDown
                      - NodePressure
                      type: string
                    timeline:
                      description: "For a node that is down: what happened when, and what comes next."
                      nullable: true
                      properties:
                        detectedAt:
                          description: When the node stopped being Ready.
                          format: date-time
                          nullable: true
                          type: string
                        omittedPods:
                          description: How many pods were left out for length.
                          format: uint32
                          minimum: 0.0
                          type: integer
                        pods:
                          default: []
                          description: The pods that were on it, the first to be evicted first.
                          items:
                            description: One pod's part in a node's outage.
                            properties:
                              evictedAt:
                                description: When it was evicted.
                                format: date-time
                                nullable: true
                                type: string
                              evictionDueAt:
                                description: When its toleration runs out. Left out if it never does, or has not started.
                                format: date-time
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                type: string
                              namespace:
                                description: Its namespace.
                                type: string
                              outlook:
                                default: ""
                                description: What happens to it, in words.
                                type: string
                              uid:
                                default: ""
                                description: Its UID.
                                type: string
                            required:
                            - name
                            - namespace
                            type: object
                          type: array
                        taintedAt:
                          description: When it got its NoExecute taint, which starts each pod's toleration.
                          format: date-time
                          nullable: true
                          type: string
                      type: object
                  required:
                  - id
                  - severity
                  - subject
                  - summary
                  - symptom
                  type: object
                type: array
              gaps:
                default: []
                description: What could not be read.
                items:
                  description: Something that could not be read, so that the answer may be incomplete.
                  properties:
                    effect:
                      description: What cannot be told without it, and how to supply it.
                      type: string
                    missing:
                      description: A kind, or a kind and the name of one object.
                      type: string
                  required:
                  - effect
                  - missing
                  type: object
                type: array
              observedGeneration:
                description: The generation of the spec that this status answers.
                format: int64
                nullable: true
                type: integer
              worst:
                default: ""
                description: The worst finding, in one short line.
                type: string
            type: object
        title: ClusterDiagnosis
        type: object
    served: true
    storage: true
    subresources:
      status: {}
