# Built-in change rules. They name components and logical paths, which the agent's host
# profile turns into real units and paths.
paths:
- path: /etc/crio/crio.conf.d
  actions: [{type: Drain}, &restart-crio {type: Restart, component: crio}]
- path: /etc/crio/crio.conf.d/90-ctrcfg-logLevel
  actions: [&reload-crio {type: Reload, component: crio}]
# A reload would take this too, but CRI-O then stays up with a runtime that it lacks.
- {path: /etc/crio/crio.conf.d/90-ctrcfg-defaultRuntime, actions: [*restart-crio]}
- {path: /etc/crio/crio.conf.d/90-ctrcfg-pidsLimit, actions: [*restart-crio]}
- {path: /etc/crio/crio.conf.d/90-ctrcfg-logSizeMax, actions: [*restart-crio]}
- {path: /etc/crio/crio.conf.d/90-ctrcfg-overlaySize, actions: [*restart-crio]}
- {path: /etc/crio/crio.conf.d/90-ctrcfg-additionalImageStores, actions: [*restart-crio]}
- {path: /etc/crio/crio.conf.d/90-ctrcfg-additionalLayerStores, actions: [*restart-crio]}
- {path: /etc/crio/crio.conf.d/90-ctrcfg-additionalArtifactStores, actions: [*restart-crio]}
- {path: /etc/crio/policies, actions: [*reload-crio]}
- {path: /etc/containers/policy.json, actions: [*reload-crio]}
- {path: /etc/containers/registries.d, actions: [*reload-crio]}
- {path: /etc/containers/registries.conf.d, actions: [*reload-crio]}

- path: /etc/containerd/conf.d
  actions: [{type: Drain}, &restart-containerd {type: Restart, component: containerd}]
- {path: /etc/containerd/conf.d/90-ctrcfg-logLevel.toml, actions: [*restart-containerd]}

# These are read at each pull.
- {path: /etc/containerd/certs.d, actions: []}
- {path: /etc/containers/certs.d, actions: []}
- {path: /var/lib/kubelet/config.json, actions: []}

# Kubelet drop-ins are judged key by key. A key in neither list drains the node
# and restarts the kubelet.
kubeletKeys:
  # Running pods are not affected: a restart is enough.
  restart:
  - configMapAndSecretChangeDetectionStrategy
  - containerLogMaxFiles
  - containerLogMaxSize
  - containerLogMaxWorkers
  - containerLogMonitorInterval
  - contentType
  - cpuManagerReconcilePeriod
  - crashLoopBackOff
  - enableContentionProfiling
  - enableDebugFlagsHandler
  - enableDebuggingHandlers
  - enableProfilingHandler
  - enableSystemLogHandler
  - enableSystemLogQuery
  - eventBurst
  - eventRecordQPS
  - evictionMaxPodGracePeriod
  - evictionPressureTransitionPeriod
  - fileCheckFrequency
  - healthzBindAddress
  - healthzPort
  - httpCheckFrequency
  - imageGCHighThresholdPercent
  - imageGCLowThresholdPercent
  - imageMaximumGCAge
  - imageMinimumGCAge
  - kubeAPIBurst
  - kubeAPIQPS
  - logging
  - maxOpenFiles
  - maxParallelImagePulls
  - maxPods
  - nodeLeaseDurationSeconds
  - nodeStatusMaxImages
  - nodeStatusReportFrequency
  - nodeStatusUpdateFrequency
  - podPidsLimit
  - readOnlyPort
  - registerWithTaints
  - registryBurst
  - registryPullQPS
  - rotateCertificates
  - runtimeRequestTimeout
  - serializeImagePulls
  - serverTLSBootstrap
  - showHiddenMetricsForVersion
  - shutdownGracePeriod
  - shutdownGracePeriodByPodPriority
  - shutdownGracePeriodCriticalPods
  - streamingConnectionIdleTimeout
  - syncFrequency
  - tlsCipherSuites
  - tlsCurvePreferences
  - tlsMinVersion
  - tracing
  - volumeStatsAggPeriod
  # The kubelet refuses to start on CPU and memory manager state that was
  # recorded under other values of these.
  clearState:
  - cpuManagerPolicy
  - cpuManagerPolicyOptions
  - kubeReserved
  - memoryManagerPolicy
  - reservedMemory
  - reservedSystemCPUs
  - systemReserved
