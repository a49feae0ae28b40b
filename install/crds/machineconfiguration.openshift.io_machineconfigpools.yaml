---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: machineconfigpools.machineconfiguration.openshift.io
spec:
  group: machineconfiguration.openshift.io
  names:
    kind: MachineConfigPool
    listKind: MachineConfigPoolList
    plural: machineconfigpools
    shortNames:
    - mcp
    singular: machineconfigpool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.configuration.name
      name: Config
      type: string
    - jsonPath: .status.conditions[?(@.type=="Updated")].status
      name: Updated
      type: string
    - jsonPath: .status.conditions[?(@.type=="Updating")].status
      name: Updating
      type: string
    - jsonPath: .status.conditions[?(@.type=="Degraded")].status
      name: Degraded
      type: string
    - jsonPath: .status.machineCount
      name: MachineCount
      type: number
    - jsonPath: .status.readyMachineCount
      name: ReadyMachineCount
      type: number
    - jsonPath: .status.updatedMachineCount
      name: UpdatedMachineCount
      type: number
    - jsonPath: .status.degradedMachineCount
      name: DegradedMachineCount
      type: number
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: MachineConfigPool is a set of nodes that share one rendered config.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: MachineConfigPoolSpec says which nodes and layers a pool
              has, and how it updates.
            properties:
              configuration:
                description: |-
                  configuration is the pool's target. It is output: the controller corrects any
                  value that it did not write.
                properties:
                  apiVersion:
                    description: API version of the referent.
                    type: string
                  fieldPath:
                    description: |-
                      If referring to a piece of an object instead of an entire object, this string
                      should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                      For example, if the object reference is to a container within a pod, this would take on a value like:
                      "spec.containers{name}" (where "name" refers to the name of the container that triggered
                      the event) or if no container name is specified "spec.containers[2]" (container with
                      index 2 in this pod). This syntax is chosen only to have some well-defined way of
                      referencing a part of an object.
                    type: string
                  kind:
                    description: |-
                      Kind of the referent.
                      More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                    type: string
                  name:
                    description: |-
                      Name of the referent.
                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                    type: string
                  namespace:
                    description: |-
                      Namespace of the referent.
                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                    type: string
                  resourceVersion:
                    description: |-
                      Specific resourceVersion to which this reference is made, if any.
                      More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                    type: string
                  source:
                    description: source lists the layers in merge order.
                    items:
                      description: ObjectReference contains enough information to
                        let you inspect or modify the referred object.
                      properties:
                        apiVersion:
                          description: API version of the referent.
                          type: string
                        fieldPath:
                          description: |-
                            If referring to a piece of an object instead of an entire object, this string
                            should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                            For example, if the object reference is to a container within a pod, this would take on a value like:
                            "spec.containers{name}" (where "name" refers to the name of the container that triggered
                            the event) or if no container name is specified "spec.containers[2]" (container with
                            index 2 in this pod). This syntax is chosen only to have some well-defined way of
                            referencing a part of an object.
                          type: string
                        kind:
                          description: |-
                            Kind of the referent.
                            More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                          type: string
                        name:
                          description: |-
                            Name of the referent.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                        namespace:
                          description: |-
                            Namespace of the referent.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                          type: string
                        resourceVersion:
                          description: |-
                            Specific resourceVersion to which this reference is made, if any.
                            More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                          type: string
                        uid:
                          description: |-
                            UID of the referent.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                    x-kubernetes-list-type: atomic
                  uid:
                    description: |-
                      UID of the referent.
                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              containerRuntime:
                description: containerRuntime is the runtime of the pool's nodes.
                  The default is crio.
                enum:
                - crio
                - containerd
                type: string
              machineConfigSelector:
                description: |-
                  machineConfigSelector picks the pool's layers. Those generated for the pool
                  are always included. An empty selector picks nothing.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              maxUnavailable:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  maxUnavailable is how many nodes may be out at once: a number, or a percentage
                  that rounds down. Zero and the default are 1; a negative number stops updates.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a number of nodes, or a percentage such as 10%
                  rule: 'type(self) == int ? (self >= -2147483648 && self <= 2147483647)
                    : self.matches(''^(100|[0-9]{1,2})%$'')'
              nodeSelector:
                description: nodeSelector picks the pool's nodes. An empty selector
                  picks nothing.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              osImageStream:
                description: osImageStream is accepted from OpenShift manifests and
                  has no effect.
                properties:
                  name:
                    description: name is the object's name.
                    type: string
                required:
                - name
                type: object
              paused:
                description: paused holds node updates. Rendering goes on.
                type: boolean
              pinnedImageSets:
                description: pinnedImageSets is accepted from OpenShift manifests
                  and has no effect.
                items:
                  description: NameReference names another object.
                  properties:
                    name:
                      description: name is the object's name.
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              rollout:
                description: rollout tunes how a new config reaches the nodes.
                properties:
                  drainTimeout:
                    description: |-
                      drainTimeout is how long a drain may take before the node counts as failed.
                      The default is 1h.
                    pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|ms|s|m|h))*)$
                    type: string
                  driftPolicy:
                    description: driftPolicy is Report, the default, or Repair.
                    enum:
                    - Report
                    - Repair
                    type: string
                  historyLimit:
                    description: |-
                      historyLimit is how many unused rendered configs that once reached a node are
                      kept. The default is 10.
                    format: int32
                    maximum: 1000
                    minimum: 0
                    type: integer
                  pinnedConfig:
                    description: pinnedConfig names an earlier rendered config of
                      this pool to use as its target.
                    pattern: ^(rendered-.+-[0-9a-f]{32})?$
                    type: string
                  settleTime:
                    description: |-
                      settleTime is how long the target must be still before a rollout starts. The
                      default is 2s, or 30s if the change needs a drain or a reboot.
                    pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|ms|s|m|h))*)$
                    type: string
                  windows:
                    description: windows, if there are any, are the only times at
                      which a drain or reboot starts.
                    items:
                      description: Window is a recurring maintenance window.
                      properties:
                        cron:
                          description: cron says when the window opens, in five fields,
                            such as "0 2 * * 6".
                          type: string
                        duration:
                          description: duration is how long the window stays open.
                          pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|ms|s|m|h))*)$
                          type: string
                        timeZone:
                          description: timeZone is an IANA name, such as Europe/Berlin.
                            The default is UTC.
                          type: string
                      required:
                      - cron
                      - duration
                      type: object
                    maxItems: 50
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
            type: object
          status:
            description: MachineConfigPoolStatus is the progress of a pool.
            properties:
              certExpirys:
                description: certExpirys is accepted in objects exported from OpenShift,
                  and never set.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              conditions:
                description: conditions are Updated, Updating, Degraded, NodeDegraded
                  and RenderDegraded.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              configuration:
                description: configuration is the last target that every node reached.
                properties:
                  apiVersion:
                    description: API version of the referent.
                    type: string
                  fieldPath:
                    description: |-
                      If referring to a piece of an object instead of an entire object, this string
                      should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                      For example, if the object reference is to a container within a pod, this would take on a value like:
                      "spec.containers{name}" (where "name" refers to the name of the container that triggered
                      the event) or if no container name is specified "spec.containers[2]" (container with
                      index 2 in this pod). This syntax is chosen only to have some well-defined way of
                      referencing a part of an object.
                    type: string
                  kind:
                    description: |-
                      Kind of the referent.
                      More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                    type: string
                  name:
                    description: |-
                      Name of the referent.
                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                    type: string
                  namespace:
                    description: |-
                      Namespace of the referent.
                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                    type: string
                  resourceVersion:
                    description: |-
                      Specific resourceVersion to which this reference is made, if any.
                      More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                    type: string
                  source:
                    description: source lists the layers in merge order.
                    items:
                      description: ObjectReference contains enough information to
                        let you inspect or modify the referred object.
                      properties:
                        apiVersion:
                          description: API version of the referent.
                          type: string
                        fieldPath:
                          description: |-
                            If referring to a piece of an object instead of an entire object, this string
                            should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                            For example, if the object reference is to a container within a pod, this would take on a value like:
                            "spec.containers{name}" (where "name" refers to the name of the container that triggered
                            the event) or if no container name is specified "spec.containers[2]" (container with
                            index 2 in this pod). This syntax is chosen only to have some well-defined way of
                            referencing a part of an object.
                          type: string
                        kind:
                          description: |-
                            Kind of the referent.
                            More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                          type: string
                        name:
                          description: |-
                            Name of the referent.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                        namespace:
                          description: |-
                            Namespace of the referent.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                          type: string
                        resourceVersion:
                          description: |-
                            Specific resourceVersion to which this reference is made, if any.
                            More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                          type: string
                        uid:
                          description: |-
                            UID of the referent.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                    x-kubernetes-list-type: atomic
                  uid:
                    description: |-
                      UID of the referent.
                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              degradedMachineCount:
                description: degradedMachineCount is the number of nodes that failed
                  to update.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              machineCount:
                description: machineCount is the number of nodes in the pool.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              observedGeneration:
                description: observedGeneration is the generation that this status
                  is about.
                format: int64
                type: integer
              osImageStream:
                description: osImageStream is accepted in objects exported from OpenShift,
                  and never set.
                properties:
                  name:
                    description: name is the object's name.
                    type: string
                required:
                - name
                type: object
              poolSynchronizersStatus:
                description: poolSynchronizersStatus is accepted in objects exported
                  from OpenShift, and never set.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              progress:
                description: progress is the controller's record of the rollout.
                properties:
                  admitted:
                    description: |-
                      admitted lists the nodes that may update now. A node is added
                      before it is told, and removed once it is back in service.
                    items:
                      description: Admission lets one node move to one config.
                      properties:
                        attempt:
                          description: attempt is the token that the node is given
                            with the config.
                          type: string
                        config:
                          description: config is the rendered config that the node
                            is given.
                          type: string
                        down:
                          description: |-
                            down marks a node that has not been ready since it was admitted, and so is not
                            expected to answer yet.
                          type: boolean
                        joining:
                          description: |-
                            joining marks a new node's first config, which is outside budget and windows.
                            It is set with the kind Join, for the releases that do not read kind.
                          type: boolean
                        kind:
                          description: |-
                            kind is why the node is admitted: Update, Join or Repair. The first release
                            leaves it out, and says the same with joining and attempt.
                          type: string
                        node:
                          description: node is the node's name.
                          type: string
                        priorFailure:
                          description: |-
                            priorFailure is a digest of the failure that the node reported when it was
                            admitted. With an agent that omits lastAttempt, the digest tells the old failure
                            from a new one.
                          type: string
                        since:
                          description: since is when the node was admitted.
                          type: string
                      required:
                      - attempt
                      - config
                      - node
                      - since
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  blockedSince:
                    description: blockedSince is when disruption budgets brought the
                      rollout to a stop.
                    type: string
                  haltedBy:
                    description: haltedBy is the node whose failure halts the pool
                      on this target.
                    type: string
                  inherited:
                    description: |-
                      inherited lists the configs that nodes had from a deleted pool of the same name.
                      They keep them until the pool renders the same again, or until a retry.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  observedRetry:
                    description: observedRetry is the last value of the retry annotation
                      that was acted on.
                    type: string
                  previousConfig:
                    description: previousConfig is the config that every node had
                      reached before status.configuration.
                    type: string
                  retrying:
                    description: retrying lists the failed nodes that are to try again.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  started:
                    description: started says that the target has been given to a
                      node.
                    type: boolean
                  takingOver:
                    description: takingOver lists the other pools whose former nodes
                      this pool may reconfigure.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  targetSince:
                    description: targetSince is when the target last changed.
                    type: string
                type: object
              readyMachineCount:
                description: readyMachineCount is the number of updated nodes that
                  are ready.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              targetConfig:
                description: |-
                  targetConfig is the last target that the controller set. Unlike
                  spec.configuration, applying a manifest cannot change it.
                type: string
              unavailableMachineCount:
                description: unavailableMachineCount is the number of nodes that count
                  against maxUnavailable.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              updatedMachineCount:
                description: updatedMachineCount is the number of nodes that run the
                  target.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a pool's name is used as a label value, so it may have at most
            63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
