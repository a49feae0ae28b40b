# The API objects while worker-3 drains for services.yaml, edge is held, and pinned infra repairs drift.
# Recorded from the programs of ce6d943. Do not edit.
apiVersion: machineconfiguration.openshift.io/v1
kind: ContainerRuntimeConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/mc-name-suffix: ""
  creationTimestamp: "2027-01-04T15:47:57Z"
  finalizers:
  - 99-edge-generated-containerruntime
  - 99-worker-generated-containerruntime
  generation: 1
  name: logs
  uid: 9b24dded-1769-4fe7-b838-8e41b36b8a03
spec:
  containerRuntimeConfig:
    logLevel: debug
  machineConfigPoolSelector:
    matchLabels:
      example.com/full: ""
status:
  conditions:
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: in effect on every node of edge, worker
    observedGeneration: 1
    reason: Applied
    status: "True"
    type: Applied
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: generated 99-edge-generated-containerruntime, 99-worker-generated-containerruntime
    observedGeneration: 1
    reason: Generated
    status: "True"
    type: Accepted
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: ""
    observedGeneration: 1
    reason: Generated
    status: "False"
    type: Failure
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: generated 99-edge-generated-containerruntime, 99-worker-generated-containerruntime
    observedGeneration: 1
    reason: Generated
    status: "True"
    type: Success
  observedGeneration: 1
  pools:
  - edge
  - worker
---
apiVersion: machineconfiguration.openshift.io/v1
kind: ContainerRuntimeConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/mc-name-suffix: "1"
  creationTimestamp: "2027-01-04T15:47:57Z"
  finalizers:
  - 99-worker-generated-containerruntime-1
  generation: 1
  name: pids
  uid: 700ac5d9-b797-4358-9154-c9dc12d7d851
spec:
  containerRuntimeConfig:
    pidsLimit: 4096
  machineConfigPoolSelector:
    matchLabels:
      pools.operator.machineconfiguration.openshift.io/worker: ""
status:
  conditions:
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: in effect on every node of worker
    observedGeneration: 1
    reason: Applied
    status: "True"
    type: Applied
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: generated 99-worker-generated-containerruntime-1
    observedGeneration: 1
    reason: Generated
    status: "True"
    type: Accepted
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: ""
    observedGeneration: 1
    reason: Generated
    status: "False"
    type: Failure
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: generated 99-worker-generated-containerruntime-1
    observedGeneration: 1
    reason: Generated
    status: "True"
    type: Success
  observedGeneration: 1
  pools:
  - worker
---
apiVersion: config.openshift.io/v1
kind: ImageDigestMirrorSet
metadata:
  creationTimestamp: "2027-01-04T15:47:57Z"
  generation: 1
  name: quay
  uid: 23d73d4f-3a1d-4865-b8eb-b91c19368d91
spec:
  imageDigestMirrors:
  - mirrors:
    - registry.example.com/quay
    source: quay.example.com
status:
  conditions:
  - lastTransitionTime: "2027-01-04T15:48:01Z"
    message: 'pool edge: the pool is held: laminate pause; run `laminate resume edge`'
    observedGeneration: 1
    reason: Held
    status: "False"
    type: Applied
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: generated 99-edge-generated-registries, 99-infra-generated-registries,
      99-worker-generated-registries
    observedGeneration: 1
    reason: Generated
    status: "True"
    type: Accepted
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: ""
    observedGeneration: 1
    reason: Generated
    status: "False"
    type: Failure
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: generated 99-edge-generated-registries, 99-infra-generated-registries,
      99-worker-generated-registries
    observedGeneration: 1
    reason: Generated
    status: "True"
    type: Success
  observedGeneration: 1
  pools:
  - edge
  - infra
  - worker
---
apiVersion: config.openshift.io/v1
kind: ImageTagMirrorSet
metadata:
  creationTimestamp: "2027-01-04T15:47:57Z"
  generation: 1
  name: hub
  uid: b03d2fff-c03a-49e6-aaaa-e49a1db8e7fd
spec:
  imageTagMirrors:
  - mirrorSourcePolicy: NeverContactSource
    mirrors:
    - registry.example.com/hub
    source: hub.example.com
status:
  conditions:
  - lastTransitionTime: "2027-01-04T15:48:01Z"
    message: 'pool edge: the pool is held: laminate pause; run `laminate resume edge`'
    observedGeneration: 1
    reason: Held
    status: "False"
    type: Applied
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: 'generated 99-edge-generated-registries, 99-infra-generated-registries,
      99-worker-generated-registries; warning: spec.imageTagMirrors[0].mirrors: containerd
      has no tag-only mirrors, so it also asks registry.example.com/hub for digests;
      list the same in an ImageDigestMirrorSet to confirm that'
    observedGeneration: 1
    reason: Generated
    status: "True"
    type: Accepted
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: ""
    observedGeneration: 1
    reason: Generated
    status: "False"
    type: Failure
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: 'generated 99-edge-generated-registries, 99-infra-generated-registries,
      99-worker-generated-registries; warning: spec.imageTagMirrors[0].mirrors: containerd
      has no tag-only mirrors, so it also asks registry.example.com/hub for digests;
      list the same in an ImageDigestMirrorSet to confirm that'
    observedGeneration: 1
    reason: Generated
    status: "True"
    type: Success
  observedGeneration: 1
  pools:
  - edge
  - infra
  - worker
---
apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/mc-name-suffix: "1"
  creationTimestamp: "2027-01-04T15:47:57Z"
  finalizers:
  - 99-edge-generated-kubelet-1
  - 99-worker-generated-kubelet-1
  generation: 1
  name: defaults
  uid: 221f1696-b31f-44ee-b695-781ef1869160
spec:
  autoSizingReserved: true
  kubeletConfig:
    evictionHard:
      memory.available: 500Mi
    maxPods: 110
  logLevel: 3
  machineConfigPoolSelector:
    matchLabels:
      example.com/full: ""
status:
  conditions:
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: in effect on every node of edge, worker
    observedGeneration: 1
    reason: Applied
    status: "True"
    type: Applied
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: generated 99-edge-generated-kubelet-1, 99-worker-generated-kubelet-1
    observedGeneration: 1
    reason: Generated
    status: "True"
    type: Accepted
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: ""
    observedGeneration: 1
    reason: Generated
    status: "False"
    type: Failure
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: generated 99-edge-generated-kubelet-1, 99-worker-generated-kubelet-1
    observedGeneration: 1
    reason: Generated
    status: "True"
    type: Success
  observedGeneration: 1
  overridden:
  - by: KubeletConfig/dense
    pool: worker
    setting: maxPods
  pools:
  - edge
  - worker
---
apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/mc-name-suffix: "3"
  creationTimestamp: "2027-01-04T15:47:57Z"
  finalizers:
  - 99-worker-generated-kubelet-3
  generation: 1
  name: dense
  uid: 9d286b6a-b272-440a-896a-fb0a3b386520
spec:
  kubeletConfig:
    maxPods: 250
  machineConfigPoolSelector:
    matchLabels:
      pools.operator.machineconfiguration.openshift.io/worker: ""
status:
  conditions:
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: in effect on every node of worker
    observedGeneration: 1
    reason: Applied
    status: "True"
    type: Applied
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: generated 99-worker-generated-kubelet-3
    observedGeneration: 1
    reason: Generated
    status: "True"
    type: Accepted
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: ""
    observedGeneration: 1
    reason: Generated
    status: "False"
    type: Failure
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: generated 99-worker-generated-kubelet-3
    observedGeneration: 1
    reason: Generated
    status: "True"
    type: Success
  observedGeneration: 1
  pools:
  - worker
---
apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/mc-name-suffix: "4"
  creationTimestamp: "2027-01-04T15:48:00Z"
  finalizers:
  - 99-edge-generated-kubelet-4
  - 99-worker-generated-kubelet-4
  generation: 1
  name: reserved
  uid: 242c27b8-8b58-41ff-89f8-84ca6606181f
spec:
  kubeletConfig:
    kubeReserved:
      cpu: 200m
  machineConfigPoolSelector:
    matchLabels:
      example.com/full: ""
status:
  conditions:
  - lastTransitionTime: "2027-01-04T15:48:00Z"
    message: 'pool edge: the pool is held: laminate pause; run `laminate resume edge`'
    observedGeneration: 1
    reason: Held
    status: "False"
    type: Applied
  - lastTransitionTime: "2027-01-04T15:48:00Z"
    message: generated 99-edge-generated-kubelet-4, 99-worker-generated-kubelet-4
    observedGeneration: 1
    reason: Generated
    status: "True"
    type: Accepted
  - lastTransitionTime: "2027-01-04T15:48:00Z"
    message: ""
    observedGeneration: 1
    reason: Generated
    status: "False"
    type: Failure
  - lastTransitionTime: "2027-01-04T15:48:00Z"
    message: generated 99-edge-generated-kubelet-4, 99-worker-generated-kubelet-4
    observedGeneration: 1
    reason: Generated
    status: "True"
    type: Success
  observedGeneration: 1
  pools:
  - edge
  - worker
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  creationTimestamp: "2027-01-04T15:47:57Z"
  generation: 1
  labels:
    machineconfiguration.openshift.io/role: full
  name: 50-files
  uid: 183f3820-da51-4b82-a2c8-1d08f441b245
spec:
  config:
    ignition:
      version: 3.5.0
    passwd:
      users:
      - name: core
        sshAuthorizedKeys:
        - ssh-ed25519 AAAAexample admin@example.com
    storage:
      directories:
      - mode: 488
        path: /etc/app
      files:
      - contents:
          inline: |
            colour: red
            size: 1
        mode: 416
        path: /etc/app/app.yaml
      - contents:
          inline: |
            pool time.example.com iburst
        mode: 420
        path: /etc/chrony/chrony.conf
      - append:
        - inline: |
            192.0.2.10 registry.example.com
        path: /etc/hosts
      - mode: 384
        path: /etc/issue
      links:
      - path: /etc/localtime
        target: /usr/share/zoneinfo/UTC
    systemd:
      units:
      - contents: |
          [Service]
          ExecStart=/usr/bin/app
          [Install]
          WantedBy=multi-user.target
        dropins:
        - contents: |
            [Service]
            Nice=5
          name: 10-nice.conf
        enabled: true
        name: app.service
      - mask: true
        name: rpcbind.service
  kernelArguments:
  - hugepagesz=1G
  - hugepages=2
  onChange:
  - actions:
    - reload:
        serviceName: app.service
      type: Reload
    path: /etc/app
  - actions:
    - restart:
        serviceName: chrony.service
      type: Restart
    path: /etc/chrony
  - actions:
    - type: None
    path: /etc/hosts
  - actions:
    - type: Drain
    - type: DaemonReload
    path: /etc/issue
  - actions:
    - type: Reboot
    path: /etc/localtime
  - actions:
    - restart:
        serviceName: app.service
      type: Restart
    unit: app.service
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  creationTimestamp: "2027-01-04T15:47:57Z"
  generation: 1
  labels:
    machineconfiguration.openshift.io/role: infra
  name: 50-infra
  uid: bb09e26d-0216-42fe-b1f1-43997e9b693b
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          inline: |
            infra
        mode: 420
        path: /etc/motd
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  creationTimestamp: "2027-01-04T15:47:57Z"
  generation: 1
  labels:
    machineconfiguration.openshift.io/role: full
  name: 55-merge
  uid: 124d99d3-9ef8-48db-9424-8f71064c8077
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          inline: |
            size: 2
        path: /etc/app/app.yaml
  mergeFiles:
  - /etc/app/app.yaml
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  creationTimestamp: "2027-01-04T15:48:00Z"
  generation: 1
  labels:
    machineconfiguration.openshift.io/role: infra
  name: 60-infra
  uid: f8ac538e-b6f7-4894-abab-9779f9aff94a
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          inline: |
            a mistake
        path: /etc/motd
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  creationTimestamp: "2027-01-04T15:48:00Z"
  generation: 1
  labels:
    machineconfiguration.openshift.io/role: full
  name: 60-services
  uid: d9241cbe-f140-4949-84b8-284510cc5c12
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          inline: |
            new
        mode: 420
        path: /etc/app/new.conf
      - contents:
          inline: |
            # none
        mode: 420
        path: /etc/chrony/chrony.keys
      - append:
        - inline: |
            192.0.2.11 cache.example.com
        path: /etc/hosts
    systemd:
      units:
      - dropins:
        - contents: |
            [Service]
            Nice=-5
          name: 10-nice.conf
        name: chrony.service
  onChange:
  - actions:
    - restart:
        serviceName: chrony.service
      type: Restart
    unit: chrony.service
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/generated-by-controller-version: devel
    machineconfiguration.openshift.io/generated-from: ContainerRuntimeConfig/logs
  creationTimestamp: "2027-01-04T15:47:58Z"
  generation: 1
  labels:
    machineconfiguration.openshift.io/role: edge
  name: 99-edge-generated-containerruntime
  ownerReferences:
  - apiVersion: machineconfiguration.openshift.io/v1
    controller: true
    kind: ContainerRuntimeConfig
    name: logs
    uid: 9b24dded-1769-4fe7-b838-8e41b36b8a03
  uid: 79898e1a-7907-4c8f-9249-853ed0c71999
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:text/plain;charset=utf-8;base64,W2RlYnVnXQpsZXZlbCA9ICJkZWJ1ZyIK
        mode: 420
        overwrite: true
        path: /etc/containerd/conf.d/90-ctrcfg-logLevel.toml
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/generated-by-controller-version: devel
    machineconfiguration.openshift.io/generated-from: KubeletConfig/defaults
  creationTimestamp: "2027-01-04T15:47:58Z"
  generation: 1
  labels:
    machineconfiguration.openshift.io/role: edge
  name: 99-edge-generated-kubelet-1
  ownerReferences:
  - apiVersion: machineconfiguration.openshift.io/v1
    controller: true
    kind: KubeletConfig
    name: defaults
    uid: 221f1696-b31f-44ee-b695-781ef1869160
  uid: 381ad772-4158-4694-a286-e735e3899b8f
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:text/plain;charset=utf-8;base64,ewogICJhcGlWZXJzaW9uIjogImt1YmVsZXQuY29uZmlnLms4cy5pby92MWJldGExIiwKICAiZXZpY3Rpb25IYXJkIjogewogICAgIm1lbW9yeS5hdmFpbGFibGUiOiAiNTAwTWkiCiAgfSwKICAia2luZCI6ICJLdWJlbGV0Q29uZmlndXJhdGlvbiIsCiAgImxvZ2dpbmciOiB7CiAgICAidmVyYm9zaXR5IjogMwogIH0sCiAgIm1heFBvZHMiOiAxMTAKfQo=
        mode: 420
        overwrite: true
        path: /etc/kubernetes/kubelet.conf.d/90-laminate.conf
      - contents:
          source: data:text/plain;charset=utf-8;base64,ewogICJhdXRvU2l6aW5nUmVzZXJ2ZWQiOiB0cnVlCn0K
        mode: 420
        overwrite: true
        path: /etc/laminate/node-sizing.json
  mergeFiles:
  - /etc/kubernetes/kubelet.conf.d/90-laminate.conf
  - /etc/laminate/node-sizing.json
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/generated-by-controller-version: devel
    machineconfiguration.openshift.io/generated-from: KubeletConfig/reserved
  creationTimestamp: "2027-01-04T15:48:00Z"
  generation: 1
  labels:
    machineconfiguration.openshift.io/role: edge
  name: 99-edge-generated-kubelet-4
  ownerReferences:
  - apiVersion: machineconfiguration.openshift.io/v1
    controller: true
    kind: KubeletConfig
    name: reserved
    uid: 242c27b8-8b58-41ff-89f8-84ca6606181f
  uid: f2314f42-3cf9-41f5-9865-a9b1549d5f6e
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:text/plain;charset=utf-8;base64,ewogICJhcGlWZXJzaW9uIjogImt1YmVsZXQuY29uZmlnLms4cy5pby92MWJldGExIiwKICAia2luZCI6ICJLdWJlbGV0Q29uZmlndXJhdGlvbiIsCiAgImt1YmVSZXNlcnZlZCI6IHsKICAgICJjcHUiOiAiMjAwbSIKICB9Cn0K
        mode: 420
        overwrite: true
        path: /etc/kubernetes/kubelet.conf.d/90-laminate.conf
  mergeFiles:
  - /etc/kubernetes/kubelet.conf.d/90-laminate.conf
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/generated-by-controller-version: devel
    machineconfiguration.openshift.io/generated-from: mirror sets
    machineconfiguration.openshift.io/mirror-sets: data:text/plain;charset=utf-8;base64,H4sIAAAAAAAA/5SNMa+CMBhF9/cz7tzw9q7vLQ4aE9xIh1K/lEZK9WtrJKT/3YBhIGFxvuee00y4ueEKiYPXlv6dpZiOjjlwTQkCg/YEiUfWIwQ49xQhmwkxZDbrUtFL+3tPlQkeAn75zxyYrIuJN8TvIlNFFbGtX7TdSXe53S93uf0yPKvUitWL5xx6Z0ZInOhJ/BeGpE36TCiqqJ93AAAA//9sIe8ZIgEAAA==
  creationTimestamp: "2027-01-04T15:47:58Z"
  generation: 1
  labels:
    machineconfiguration.openshift.io/role: edge
  name: 99-edge-generated-registries
  uid: 7fae5696-3fb8-4764-b962-e99ee0eb05d2
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:text/plain;charset=utf-8;base64,IyBHZW5lcmF0ZWQgYnkgTGFtaW5hdGUgZnJvbSB0aGUgY2x1c3RlcidzIG1pcnJvciBzZXRzLgpzZXJ2ZXIgPSAiaHR0cHM6Ly9yZWdpc3RyeS5leGFtcGxlLmNvbS92Mi9odWIiCmNhcGFiaWxpdGllcyA9IFsicHVsbCIsICJyZXNvbHZlIl0Kb3ZlcnJpZGVfcGF0aCA9IHRydWUKCltob3N0XQo=
        mode: 420
        overwrite: true
        path: /etc/containerd/certs.d/hub.example.com/hosts.toml
      - contents:
          source: data:text/plain;charset=utf-8;base64,IyBHZW5lcmF0ZWQgYnkgTGFtaW5hdGUgZnJvbSB0aGUgY2x1c3RlcidzIG1pcnJvciBzZXRzLgoKW2hvc3QuImh0dHBzOi8vcmVnaXN0cnkuZXhhbXBsZS5jb20vdjIvcXVheSJdCmNhcGFiaWxpdGllcyA9IFsicHVsbCJdCm92ZXJyaWRlX3BhdGggPSB0cnVlCg==
        mode: 420
        overwrite: true
        path: /etc/containerd/certs.d/quay.example.com/hosts.toml
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/generated-by-controller-version: devel
    machineconfiguration.openshift.io/generated-from: mirror sets
    machineconfiguration.openshift.io/mirror-sets: data:text/plain;charset=utf-8;base64,H4sIAAAAAAAA/5SNMa+CMBhF9/cz7tzw9q7vLQ4aE9xIh1K/lEZK9WtrJKT/3YBhIGFxvuee00y4ueEKiYPXlv6dpZiOjjlwTQkCg/YEiUfWIwQ49xQhmwkxZDbrUtFL+3tPlQkeAn75zxyYrIuJN8TvIlNFFbGtX7TdSXe53S93uf0yPKvUitWL5xx6Z0ZInOhJ/BeGpE36TCiqqJ93AAAA//9sIe8ZIgEAAA==
  creationTimestamp: "2027-01-04T15:47:58Z"
  generation: 1
  labels:
    machineconfiguration.openshift.io/role: infra
  name: 99-infra-generated-registries
  uid: 5b32c206-104b-402e-ab24-fbe2795f0afd
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:text/plain;charset=utf-8;base64,IyBHZW5lcmF0ZWQgYnkgTGFtaW5hdGUgZnJvbSB0aGUgY2x1c3RlcidzIG1pcnJvciBzZXRzLgoKW1tyZWdpc3RyeV1dCnByZWZpeCA9ICJodWIuZXhhbXBsZS5jb20iCmxvY2F0aW9uID0gImh1Yi5leGFtcGxlLmNvbSIKYmxvY2tlZCA9IHRydWUKCltbcmVnaXN0cnkubWlycm9yXV0KbG9jYXRpb24gPSAicmVnaXN0cnkuZXhhbXBsZS5jb20vaHViIgpwdWxsLWZyb20tbWlycm9yID0gInRhZy1vbmx5IgoKW1tyZWdpc3RyeV1dCnByZWZpeCA9ICJxdWF5LmV4YW1wbGUuY29tIgpsb2NhdGlvbiA9ICJxdWF5LmV4YW1wbGUuY29tIgoKW1tyZWdpc3RyeS5taXJyb3JdXQpsb2NhdGlvbiA9ICJyZWdpc3RyeS5leGFtcGxlLmNvbS9xdWF5IgpwdWxsLWZyb20tbWlycm9yID0gImRpZ2VzdC1vbmx5Igo=
        mode: 420
        overwrite: true
        path: /etc/containers/registries.conf.d/90-laminate.conf
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/generated-by-controller-version: devel
    machineconfiguration.openshift.io/generated-from: ContainerRuntimeConfig/logs
  creationTimestamp: "2027-01-04T15:47:58Z"
  generation: 1
  labels:
    machineconfiguration.openshift.io/role: worker
  name: 99-worker-generated-containerruntime
  ownerReferences:
  - apiVersion: machineconfiguration.openshift.io/v1
    controller: true
    kind: ContainerRuntimeConfig
    name: logs
    uid: 9b24dded-1769-4fe7-b838-8e41b36b8a03
  uid: 6de333c3-b956-48f0-b625-d2b6673c4a4d
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:text/plain;charset=utf-8;base64,W2NyaW8ucnVudGltZV0KbG9nX2xldmVsID0gImRlYnVnIgo=
        mode: 420
        overwrite: true
        path: /etc/crio/crio.conf.d/90-ctrcfg-logLevel
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/generated-by-controller-version: devel
    machineconfiguration.openshift.io/generated-from: ContainerRuntimeConfig/pids
  creationTimestamp: "2027-01-04T15:47:58Z"
  generation: 1
  labels:
    machineconfiguration.openshift.io/role: worker
  name: 99-worker-generated-containerruntime-1
  ownerReferences:
  - apiVersion: machineconfiguration.openshift.io/v1
    controller: true
    kind: ContainerRuntimeConfig
    name: pids
    uid: 700ac5d9-b797-4358-9154-c9dc12d7d851
  uid: c8751ec5-e16e-44cf-86b2-c8b3a5f4bbb2
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:text/plain;charset=utf-8;base64,W2NyaW8ucnVudGltZV0KcGlkc19saW1pdCA9IDQwOTYK
        mode: 420
        overwrite: true
        path: /etc/crio/crio.conf.d/90-ctrcfg-pidsLimit
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/generated-by-controller-version: devel
    machineconfiguration.openshift.io/generated-from: KubeletConfig/defaults
  creationTimestamp: "2027-01-04T15:47:58Z"
  generation: 1
  labels:
    machineconfiguration.openshift.io/role: worker
  name: 99-worker-generated-kubelet-1
  ownerReferences:
  - apiVersion: machineconfiguration.openshift.io/v1
    controller: true
    kind: KubeletConfig
    name: defaults
    uid: 221f1696-b31f-44ee-b695-781ef1869160
  uid: 8736e2a3-306c-4ec8-8526-25c00e9fac00
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:text/plain;charset=utf-8;base64,ewogICJhcGlWZXJzaW9uIjogImt1YmVsZXQuY29uZmlnLms4cy5pby92MWJldGExIiwKICAiZXZpY3Rpb25IYXJkIjogewogICAgIm1lbW9yeS5hdmFpbGFibGUiOiAiNTAwTWkiCiAgfSwKICAia2luZCI6ICJLdWJlbGV0Q29uZmlndXJhdGlvbiIsCiAgImxvZ2dpbmciOiB7CiAgICAidmVyYm9zaXR5IjogMwogIH0sCiAgIm1heFBvZHMiOiAxMTAKfQo=
        mode: 420
        overwrite: true
        path: /etc/kubernetes/kubelet.conf.d/90-laminate.conf
      - contents:
          source: data:text/plain;charset=utf-8;base64,ewogICJhdXRvU2l6aW5nUmVzZXJ2ZWQiOiB0cnVlCn0K
        mode: 420
        overwrite: true
        path: /etc/laminate/node-sizing.json
  mergeFiles:
  - /etc/kubernetes/kubelet.conf.d/90-laminate.conf
  - /etc/laminate/node-sizing.json
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/generated-by-controller-version: devel
    machineconfiguration.openshift.io/generated-from: KubeletConfig/dense
  creationTimestamp: "2027-01-04T15:47:58Z"
  generation: 1
  labels:
    machineconfiguration.openshift.io/role: worker
  name: 99-worker-generated-kubelet-3
  ownerReferences:
  - apiVersion: machineconfiguration.openshift.io/v1
    controller: true
    kind: KubeletConfig
    name: dense
    uid: 9d286b6a-b272-440a-896a-fb0a3b386520
  uid: cf8085d4-0287-41ff-83d3-97941955d7d6
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:text/plain;charset=utf-8;base64,ewogICJhcGlWZXJzaW9uIjogImt1YmVsZXQuY29uZmlnLms4cy5pby92MWJldGExIiwKICAia2luZCI6ICJLdWJlbGV0Q29uZmlndXJhdGlvbiIsCiAgIm1heFBvZHMiOiAyNTAKfQo=
        mode: 420
        overwrite: true
        path: /etc/kubernetes/kubelet.conf.d/90-laminate.conf
  mergeFiles:
  - /etc/kubernetes/kubelet.conf.d/90-laminate.conf
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/generated-by-controller-version: devel
    machineconfiguration.openshift.io/generated-from: KubeletConfig/reserved
  creationTimestamp: "2027-01-04T15:48:00Z"
  generation: 1
  labels:
    machineconfiguration.openshift.io/role: worker
  name: 99-worker-generated-kubelet-4
  ownerReferences:
  - apiVersion: machineconfiguration.openshift.io/v1
    controller: true
    kind: KubeletConfig
    name: reserved
    uid: 242c27b8-8b58-41ff-89f8-84ca6606181f
  uid: 6811995f-0774-4cbc-be9d-c166c3497ce1
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:text/plain;charset=utf-8;base64,ewogICJhcGlWZXJzaW9uIjogImt1YmVsZXQuY29uZmlnLms4cy5pby92MWJldGExIiwKICAia2luZCI6ICJLdWJlbGV0Q29uZmlndXJhdGlvbiIsCiAgImt1YmVSZXNlcnZlZCI6IHsKICAgICJjcHUiOiAiMjAwbSIKICB9Cn0K
        mode: 420
        overwrite: true
        path: /etc/kubernetes/kubelet.conf.d/90-laminate.conf
  mergeFiles:
  - /etc/kubernetes/kubelet.conf.d/90-laminate.conf
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/generated-by-controller-version: devel
    machineconfiguration.openshift.io/generated-from: mirror sets
    machineconfiguration.openshift.io/mirror-sets: data:text/plain;charset=utf-8;base64,H4sIAAAAAAAA/5SNMa+CMBhF9/cz7tzw9q7vLQ4aE9xIh1K/lEZK9WtrJKT/3YBhIGFxvuee00y4ueEKiYPXlv6dpZiOjjlwTQkCg/YEiUfWIwQ49xQhmwkxZDbrUtFL+3tPlQkeAn75zxyYrIuJN8TvIlNFFbGtX7TdSXe53S93uf0yPKvUitWL5xx6Z0ZInOhJ/BeGpE36TCiqqJ93AAAA//9sIe8ZIgEAAA==
  creationTimestamp: "2027-01-04T15:47:58Z"
  generation: 1
  labels:
    machineconfiguration.openshift.io/role: worker
  name: 99-worker-generated-registries
  uid: bc025c94-a684-4dbd-a36d-ef229d6864de
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:text/plain;charset=utf-8;base64,IyBHZW5lcmF0ZWQgYnkgTGFtaW5hdGUgZnJvbSB0aGUgY2x1c3RlcidzIG1pcnJvciBzZXRzLgoKW1tyZWdpc3RyeV1dCnByZWZpeCA9ICJodWIuZXhhbXBsZS5jb20iCmxvY2F0aW9uID0gImh1Yi5leGFtcGxlLmNvbSIKYmxvY2tlZCA9IHRydWUKCltbcmVnaXN0cnkubWlycm9yXV0KbG9jYXRpb24gPSAicmVnaXN0cnkuZXhhbXBsZS5jb20vaHViIgpwdWxsLWZyb20tbWlycm9yID0gInRhZy1vbmx5IgoKW1tyZWdpc3RyeV1dCnByZWZpeCA9ICJxdWF5LmV4YW1wbGUuY29tIgpsb2NhdGlvbiA9ICJxdWF5LmV4YW1wbGUuY29tIgoKW1tyZWdpc3RyeS5taXJyb3JdXQpsb2NhdGlvbiA9ICJyZWdpc3RyeS5leGFtcGxlLmNvbS9xdWF5IgpwdWxsLWZyb20tbWlycm9yID0gImRpZ2VzdC1vbmx5Igo=
        mode: 420
        overwrite: true
        path: /etc/containers/registries.conf.d/90-laminate.conf
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/generated-by-controller-version: devel
    machineconfiguration.openshift.io/rolled-out: "2027-01-04T15:47:58.847495703Z"
  creationTimestamp: "2027-01-04T15:47:58Z"
  finalizers:
  - machineconfiguration.openshift.io/in-use
  generation: 1
  name: rendered-edge-3c65f5a7890fd42123d67d3d06a1153b
  ownerReferences:
  - apiVersion: machineconfiguration.openshift.io/v1
    controller: true
    kind: MachineConfigPool
    name: edge
    uid: f0de3faf-4eb0-422a-8dc9-c5737c609ec5
  uid: 69caad8e-5492-4589-be3e-23ac86e40263
spec:
  config:
    ignition:
      version: 3.5.0
    passwd:
      users:
      - name: core
        sshAuthorizedKeys:
        - ssh-ed25519 AAAAexample admin@example.com
    storage:
      directories:
      - mode: 488
        path: /etc/app
      files:
      - contents:
          source: data:text/plain;charset=utf-8;base64,Y29sb3VyOiByZWQKc2l6ZTogMgo=
        mode: 416
        overwrite: true
        path: /etc/app/app.yaml
      - contents:
          source: data:text/plain;charset=utf-8;base64,cG9vbCB0aW1lLmV4YW1wbGUuY29tIGlidXJzdAo=
        mode: 420
        overwrite: true
        path: /etc/chrony/chrony.conf
      - contents:
          source: data:text/plain;charset=utf-8;base64,IyBHZW5lcmF0ZWQgYnkgTGFtaW5hdGUgZnJvbSB0aGUgY2x1c3RlcidzIG1pcnJvciBzZXRzLgpzZXJ2ZXIgPSAiaHR0cHM6Ly9yZWdpc3RyeS5leGFtcGxlLmNvbS92Mi9odWIiCmNhcGFiaWxpdGllcyA9IFsicHVsbCIsICJyZXNvbHZlIl0Kb3ZlcnJpZGVfcGF0aCA9IHRydWUKCltob3N0XQo=
        mode: 420
        overwrite: true
        path: /etc/containerd/certs.d/hub.example.com/hosts.toml
      - contents:
          source: data:text/plain;charset=utf-8;base64,IyBHZW5lcmF0ZWQgYnkgTGFtaW5hdGUgZnJvbSB0aGUgY2x1c3RlcidzIG1pcnJvciBzZXRzLgoKW2hvc3QuImh0dHBzOi8vcmVnaXN0cnkuZXhhbXBsZS5jb20vdjIvcXVheSJdCmNhcGFiaWxpdGllcyA9IFsicHVsbCJdCm92ZXJyaWRlX3BhdGggPSB0cnVlCg==
        mode: 420
        overwrite: true
        path: /etc/containerd/certs.d/quay.example.com/hosts.toml
      - contents:
          source: data:text/plain;charset=utf-8;base64,W2RlYnVnXQpsZXZlbCA9ICJkZWJ1ZyIK
        mode: 420
        overwrite: true
        path: /etc/containerd/conf.d/90-ctrcfg-logLevel.toml
      - append:
        - source: data:text/plain;charset=utf-8;base64,MTkyLjAuMi4xMCByZWdpc3RyeS5leGFtcGxlLmNvbQo=
        path: /etc/hosts
      - mode: 384
        path: /etc/issue
      - contents:
          source: data:text/plain;charset=utf-8;base64,ewogICJhcGlWZXJzaW9uIjogImt1YmVsZXQuY29uZmlnLms4cy5pby92MWJldGExIiwKICAiZXZpY3Rpb25IYXJkIjogewogICAgIm1lbW9yeS5hdmFpbGFibGUiOiAiNTAwTWkiCiAgfSwKICAia2luZCI6ICJLdWJlbGV0Q29uZmlndXJhdGlvbiIsCiAgImxvZ2dpbmciOiB7CiAgICAidmVyYm9zaXR5IjogMwogIH0sCiAgIm1heFBvZHMiOiAxMTAKfQo=
        mode: 420
        overwrite: true
        path: /etc/kubernetes/kubelet.conf.d/90-laminate.conf
      - contents:
          source: data:text/plain;charset=utf-8;base64,ewogICJhdXRvU2l6aW5nUmVzZXJ2ZWQiOiB0cnVlCn0K
        mode: 420
        overwrite: true
        path: /etc/laminate/node-sizing.json
      links:
      - path: /etc/localtime
        target: /usr/share/zoneinfo/UTC
    systemd:
      units:
      - contents: |
          [Service]
          ExecStart=/usr/bin/app
          [Install]
          WantedBy=multi-user.target
        dropins:
        - contents: |
            [Service]
            Nice=5
          name: 10-nice.conf
        enabled: true
        name: app.service
      - mask: true
        name: rpcbind.service
  kernelArguments:
  - hugepagesz=1G
  - hugepages=2
  kernelType: default
  onChange:
  - actions:
    - restart:
        serviceName: app.service
      type: Restart
    unit: app.service
  - actions:
    - reload:
        serviceName: app.service
      type: Reload
    path: /etc/app
  - actions:
    - restart:
        serviceName: chrony.service
      type: Restart
    path: /etc/chrony
  - actions:
    - type: None
    path: /etc/hosts
  - actions:
    - type: Drain
    - type: DaemonReload
    path: /etc/issue
  - actions:
    - type: Reboot
    path: /etc/localtime
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/generated-by-controller-version: devel
  creationTimestamp: "2027-01-04T15:48:00Z"
  finalizers:
  - machineconfiguration.openshift.io/in-use
  generation: 1
  name: rendered-edge-810188f256b74d8880978a57e7860b84
  ownerReferences:
  - apiVersion: machineconfiguration.openshift.io/v1
    controller: true
    kind: MachineConfigPool
    name: edge
    uid: f0de3faf-4eb0-422a-8dc9-c5737c609ec5
  uid: 0c65da33-288c-4b1d-a99a-0d1e80914299
spec:
  config:
    ignition:
      version: 3.5.0
    passwd:
      users:
      - name: core
        sshAuthorizedKeys:
        - ssh-ed25519 AAAAexample admin@example.com
    storage:
      directories:
      - mode: 488
        path: /etc/app
      files:
      - contents:
          source: data:text/plain;charset=utf-8;base64,Y29sb3VyOiByZWQKc2l6ZTogMgo=
        mode: 416
        overwrite: true
        path: /etc/app/app.yaml
      - contents:
          source: data:text/plain;charset=utf-8;base64,bmV3Cg==
        mode: 420
        overwrite: true
        path: /etc/app/new.conf
      - contents:
          source: data:text/plain;charset=utf-8;base64,cG9vbCB0aW1lLmV4YW1wbGUuY29tIGlidXJzdAo=
        mode: 420
        overwrite: true
        path: /etc/chrony/chrony.conf
      - contents:
          source: data:text/plain;charset=utf-8;base64,IyBub25lCg==
        mode: 420
        overwrite: true
        path: /etc/chrony/chrony.keys
      - contents:
          source: data:text/plain;charset=utf-8;base64,IyBHZW5lcmF0ZWQgYnkgTGFtaW5hdGUgZnJvbSB0aGUgY2x1c3RlcidzIG1pcnJvciBzZXRzLgpzZXJ2ZXIgPSAiaHR0cHM6Ly9yZWdpc3RyeS5leGFtcGxlLmNvbS92Mi9odWIiCmNhcGFiaWxpdGllcyA9IFsicHVsbCIsICJyZXNvbHZlIl0Kb3ZlcnJpZGVfcGF0aCA9IHRydWUKCltob3N0XQo=
        mode: 420
        overwrite: true
        path: /etc/containerd/certs.d/hub.example.com/hosts.toml
      - contents:
          source: data:text/plain;charset=utf-8;base64,IyBHZW5lcmF0ZWQgYnkgTGFtaW5hdGUgZnJvbSB0aGUgY2x1c3RlcidzIG1pcnJvciBzZXRzLgoKW2hvc3QuImh0dHBzOi8vcmVnaXN0cnkuZXhhbXBsZS5jb20vdjIvcXVheSJdCmNhcGFiaWxpdGllcyA9IFsicHVsbCJdCm92ZXJyaWRlX3BhdGggPSB0cnVlCg==
        mode: 420
        overwrite: true
        path: /etc/containerd/certs.d/quay.example.com/hosts.toml
      - contents:
          source: data:text/plain;charset=utf-8;base64,W2RlYnVnXQpsZXZlbCA9ICJkZWJ1ZyIK
        mode: 420
        overwrite: true
        path: /etc/containerd/conf.d/90-ctrcfg-logLevel.toml
      - append:
        - source: data:text/plain;charset=utf-8;base64,MTkyLjAuMi4xMCByZWdpc3RyeS5leGFtcGxlLmNvbQo=
        - source: data:text/plain;charset=utf-8;base64,MTkyLjAuMi4xMSBjYWNoZS5leGFtcGxlLmNvbQo=
        path: /etc/hosts
      - mode: 384
        path: /etc/issue
      - contents:
          source: data:text/plain;charset=utf-8;base64,ewogICJhcGlWZXJzaW9uIjogImt1YmVsZXQuY29uZmlnLms4cy5pby92MWJldGExIiwKICAiZXZpY3Rpb25IYXJkIjogewogICAgIm1lbW9yeS5hdmFpbGFibGUiOiAiNTAwTWkiCiAgfSwKICAia2luZCI6ICJLdWJlbGV0Q29uZmlndXJhdGlvbiIsCiAgImt1YmVSZXNlcnZlZCI6IHsKICAgICJjcHUiOiAiMjAwbSIKICB9LAogICJsb2dnaW5nIjogewogICAgInZlcmJvc2l0eSI6IDMKICB9LAogICJtYXhQb2RzIjogMTEwCn0K
        mode: 420
        overwrite: true
        path: /etc/kubernetes/kubelet.conf.d/90-laminate.conf
      - contents:
          source: data:text/plain;charset=utf-8;base64,ewogICJhdXRvU2l6aW5nUmVzZXJ2ZWQiOiB0cnVlCn0K
        mode: 420
        overwrite: true
        path: /etc/laminate/node-sizing.json
      links:
      - path: /etc/localtime
        target: /usr/share/zoneinfo/UTC
    systemd:
      units:
      - contents: |
          [Service]
          ExecStart=/usr/bin/app
          [Install]
          WantedBy=multi-user.target
        dropins:
        - contents: |
            [Service]
            Nice=5
          name: 10-nice.conf
        enabled: true
        name: app.service
      - dropins:
        - contents: |
            [Service]
            Nice=-5
          name: 10-nice.conf
        name: chrony.service
      - mask: true
        name: rpcbind.service
  kernelArguments:
  - hugepagesz=1G
  - hugepages=2
  kernelType: default
  onChange:
  - actions:
    - restart:
        serviceName: app.service
      type: Restart
    unit: app.service
  - actions:
    - restart:
        serviceName: chrony.service
      type: Restart
    unit: chrony.service
  - actions:
    - reload:
        serviceName: app.service
      type: Reload
    path: /etc/app
  - actions:
    - restart:
        serviceName: chrony.service
      type: Restart
    path: /etc/chrony
  - actions:
    - type: None
    path: /etc/hosts
  - actions:
    - type: Drain
    - type: DaemonReload
    path: /etc/issue
  - actions:
    - type: Reboot
    path: /etc/localtime
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/generated-by-controller-version: devel
    machineconfiguration.openshift.io/rolled-out: "2027-01-04T15:48:00.755793512Z"
  creationTimestamp: "2027-01-04T15:48:00Z"
  finalizers:
  - machineconfiguration.openshift.io/in-use
  generation: 1
  name: rendered-infra-2fbc33d74a097ce7b8184b2d5d1a55b2
  ownerReferences:
  - apiVersion: machineconfiguration.openshift.io/v1
    controller: true
    kind: MachineConfigPool
    name: infra
    uid: d9d03305-3fde-4f2d-a0d4-2bf2067092b5
  uid: e78a78b3-2db2-4ba7-a39e-b7827744c37f
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:text/plain;charset=utf-8;base64,IyBHZW5lcmF0ZWQgYnkgTGFtaW5hdGUgZnJvbSB0aGUgY2x1c3RlcidzIG1pcnJvciBzZXRzLgoKW1tyZWdpc3RyeV1dCnByZWZpeCA9ICJodWIuZXhhbXBsZS5jb20iCmxvY2F0aW9uID0gImh1Yi5leGFtcGxlLmNvbSIKYmxvY2tlZCA9IHRydWUKCltbcmVnaXN0cnkubWlycm9yXV0KbG9jYXRpb24gPSAicmVnaXN0cnkuZXhhbXBsZS5jb20vaHViIgpwdWxsLWZyb20tbWlycm9yID0gInRhZy1vbmx5IgoKW1tyZWdpc3RyeV1dCnByZWZpeCA9ICJxdWF5LmV4YW1wbGUuY29tIgpsb2NhdGlvbiA9ICJxdWF5LmV4YW1wbGUuY29tIgoKW1tyZWdpc3RyeS5taXJyb3JdXQpsb2NhdGlvbiA9ICJyZWdpc3RyeS5leGFtcGxlLmNvbS9xdWF5IgpwdWxsLWZyb20tbWlycm9yID0gImRpZ2VzdC1vbmx5Igo=
        mode: 420
        overwrite: true
        path: /etc/containers/registries.conf.d/90-laminate.conf
      - contents:
          source: data:text/plain;charset=utf-8;base64,YSBtaXN0YWtlCg==
        mode: 420
        overwrite: true
        path: /etc/motd
  kernelType: default
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/generated-by-controller-version: devel
    machineconfiguration.openshift.io/rolled-out: "2027-01-04T15:48:01.14039424Z"
  creationTimestamp: "2027-01-04T15:47:58Z"
  finalizers:
  - machineconfiguration.openshift.io/in-use
  generation: 1
  name: rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71
  ownerReferences:
  - apiVersion: machineconfiguration.openshift.io/v1
    controller: true
    kind: MachineConfigPool
    name: infra
    uid: d9d03305-3fde-4f2d-a0d4-2bf2067092b5
  uid: 62593eb9-f128-4823-b88b-2e83d9f6cb3e
spec:
  config:
    ignition:
      version: 3.5.0
    storage:
      files:
      - contents:
          source: data:text/plain;charset=utf-8;base64,IyBHZW5lcmF0ZWQgYnkgTGFtaW5hdGUgZnJvbSB0aGUgY2x1c3RlcidzIG1pcnJvciBzZXRzLgoKW1tyZWdpc3RyeV1dCnByZWZpeCA9ICJodWIuZXhhbXBsZS5jb20iCmxvY2F0aW9uID0gImh1Yi5leGFtcGxlLmNvbSIKYmxvY2tlZCA9IHRydWUKCltbcmVnaXN0cnkubWlycm9yXV0KbG9jYXRpb24gPSAicmVnaXN0cnkuZXhhbXBsZS5jb20vaHViIgpwdWxsLWZyb20tbWlycm9yID0gInRhZy1vbmx5IgoKW1tyZWdpc3RyeV1dCnByZWZpeCA9ICJxdWF5LmV4YW1wbGUuY29tIgpsb2NhdGlvbiA9ICJxdWF5LmV4YW1wbGUuY29tIgoKW1tyZWdpc3RyeS5taXJyb3JdXQpsb2NhdGlvbiA9ICJyZWdpc3RyeS5leGFtcGxlLmNvbS9xdWF5IgpwdWxsLWZyb20tbWlycm9yID0gImRpZ2VzdC1vbmx5Igo=
        mode: 420
        overwrite: true
        path: /etc/containers/registries.conf.d/90-laminate.conf
      - contents:
          source: data:text/plain;charset=utf-8;base64,aW5mcmEK
        mode: 420
        overwrite: true
        path: /etc/motd
  kernelType: default
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/generated-by-controller-version: devel
    machineconfiguration.openshift.io/rolled-out: "2027-01-04T15:48:00.756283543Z"
  creationTimestamp: "2027-01-04T15:48:00Z"
  finalizers:
  - machineconfiguration.openshift.io/in-use
  generation: 1
  name: rendered-worker-14e29565e170792263046e26191c0f04
  ownerReferences:
  - apiVersion: machineconfiguration.openshift.io/v1
    controller: true
    kind: MachineConfigPool
    name: worker
    uid: c9eefc5b-6e29-4d78-9d1a-45326d0a50bc
  uid: b329fba7-d4e5-4b8b-a944-ecdb59044267
spec:
  config:
    ignition:
      version: 3.5.0
    passwd:
      users:
      - name: core
        sshAuthorizedKeys:
        - ssh-ed25519 AAAAexample admin@example.com
    storage:
      directories:
      - mode: 488
        path: /etc/app
      files:
      - contents:
          source: data:text/plain;charset=utf-8;base64,Y29sb3VyOiByZWQKc2l6ZTogMgo=
        mode: 416
        overwrite: true
        path: /etc/app/app.yaml
      - contents:
          source: data:text/plain;charset=utf-8;base64,bmV3Cg==
        mode: 420
        overwrite: true
        path: /etc/app/new.conf
      - contents:
          source: data:text/plain;charset=utf-8;base64,cG9vbCB0aW1lLmV4YW1wbGUuY29tIGlidXJzdAo=
        mode: 420
        overwrite: true
        path: /etc/chrony/chrony.conf
      - contents:
          source: data:text/plain;charset=utf-8;base64,IyBub25lCg==
        mode: 420
        overwrite: true
        path: /etc/chrony/chrony.keys
      - contents:
          source: data:text/plain;charset=utf-8;base64,IyBHZW5lcmF0ZWQgYnkgTGFtaW5hdGUgZnJvbSB0aGUgY2x1c3RlcidzIG1pcnJvciBzZXRzLgoKW1tyZWdpc3RyeV1dCnByZWZpeCA9ICJodWIuZXhhbXBsZS5jb20iCmxvY2F0aW9uID0gImh1Yi5leGFtcGxlLmNvbSIKYmxvY2tlZCA9IHRydWUKCltbcmVnaXN0cnkubWlycm9yXV0KbG9jYXRpb24gPSAicmVnaXN0cnkuZXhhbXBsZS5jb20vaHViIgpwdWxsLWZyb20tbWlycm9yID0gInRhZy1vbmx5IgoKW1tyZWdpc3RyeV1dCnByZWZpeCA9ICJxdWF5LmV4YW1wbGUuY29tIgpsb2NhdGlvbiA9ICJxdWF5LmV4YW1wbGUuY29tIgoKW1tyZWdpc3RyeS5taXJyb3JdXQpsb2NhdGlvbiA9ICJyZWdpc3RyeS5leGFtcGxlLmNvbS9xdWF5IgpwdWxsLWZyb20tbWlycm9yID0gImRpZ2VzdC1vbmx5Igo=
        mode: 420
        overwrite: true
        path: /etc/containers/registries.conf.d/90-laminate.conf
      - contents:
          source: data:text/plain;charset=utf-8;base64,W2NyaW8ucnVudGltZV0KbG9nX2xldmVsID0gImRlYnVnIgo=
        mode: 420
        overwrite: true
        path: /etc/crio/crio.conf.d/90-ctrcfg-logLevel
      - contents:
          source: data:text/plain;charset=utf-8;base64,W2NyaW8ucnVudGltZV0KcGlkc19saW1pdCA9IDQwOTYK
        mode: 420
        overwrite: true
        path: /etc/crio/crio.conf.d/90-ctrcfg-pidsLimit
      - append:
        - source: data:text/plain;charset=utf-8;base64,MTkyLjAuMi4xMCByZWdpc3RyeS5leGFtcGxlLmNvbQo=
        - source: data:text/plain;charset=utf-8;base64,MTkyLjAuMi4xMSBjYWNoZS5leGFtcGxlLmNvbQo=
        path: /etc/hosts
      - mode: 384
        path: /etc/issue
      - contents:
          source: data:text/plain;charset=utf-8;base64,ewogICJhcGlWZXJzaW9uIjogImt1YmVsZXQuY29uZmlnLms4cy5pby92MWJldGExIiwKICAiZXZpY3Rpb25IYXJkIjogewogICAgIm1lbW9yeS5hdmFpbGFibGUiOiAiNTAwTWkiCiAgfSwKICAia2luZCI6ICJLdWJlbGV0Q29uZmlndXJhdGlvbiIsCiAgImt1YmVSZXNlcnZlZCI6IHsKICAgICJjcHUiOiAiMjAwbSIKICB9LAogICJsb2dnaW5nIjogewogICAgInZlcmJvc2l0eSI6IDMKICB9LAogICJtYXhQb2RzIjogMjUwCn0K
        mode: 420
        overwrite: true
        path: /etc/kubernetes/kubelet.conf.d/90-laminate.conf
      - contents:
          source: data:text/plain;charset=utf-8;base64,ewogICJhdXRvU2l6aW5nUmVzZXJ2ZWQiOiB0cnVlCn0K
        mode: 420
        overwrite: true
        path: /etc/laminate/node-sizing.json
      links:
      - path: /etc/localtime
        target: /usr/share/zoneinfo/UTC
    systemd:
      units:
      - contents: |
          [Service]
          ExecStart=/usr/bin/app
          [Install]
          WantedBy=multi-user.target
        dropins:
        - contents: |
            [Service]
            Nice=5
          name: 10-nice.conf
        enabled: true
        name: app.service
      - dropins:
        - contents: |
            [Service]
            Nice=-5
          name: 10-nice.conf
        name: chrony.service
      - mask: true
        name: rpcbind.service
  kernelArguments:
  - hugepagesz=1G
  - hugepages=2
  kernelType: default
  onChange:
  - actions:
    - restart:
        serviceName: app.service
      type: Restart
    unit: app.service
  - actions:
    - restart:
        serviceName: chrony.service
      type: Restart
    unit: chrony.service
  - actions:
    - reload:
        serviceName: app.service
      type: Reload
    path: /etc/app
  - actions:
    - restart:
        serviceName: chrony.service
      type: Restart
    path: /etc/chrony
  - actions:
    - type: None
    path: /etc/hosts
  - actions:
    - type: Drain
    - type: DaemonReload
    path: /etc/issue
  - actions:
    - type: Reboot
    path: /etc/localtime
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  annotations:
    machineconfiguration.openshift.io/generated-by-controller-version: devel
    machineconfiguration.openshift.io/rolled-out: "2027-01-04T15:47:58.848079939Z"
  creationTimestamp: "2027-01-04T15:47:58Z"
  finalizers:
  - machineconfiguration.openshift.io/in-use
  generation: 1
  name: rendered-worker-d291ea25bef8acac2c0d8a59bc1331b8
  ownerReferences:
  - apiVersion: machineconfiguration.openshift.io/v1
    controller: true
    kind: MachineConfigPool
    name: worker
    uid: c9eefc5b-6e29-4d78-9d1a-45326d0a50bc
  uid: bcee194f-437b-4c3d-a61e-7053fd8430ea
spec:
  config:
    ignition:
      version: 3.5.0
    passwd:
      users:
      - name: core
        sshAuthorizedKeys:
        - ssh-ed25519 AAAAexample admin@example.com
    storage:
      directories:
      - mode: 488
        path: /etc/app
      files:
      - contents:
          source: data:text/plain;charset=utf-8;base64,Y29sb3VyOiByZWQKc2l6ZTogMgo=
        mode: 416
        overwrite: true
        path: /etc/app/app.yaml
      - contents:
          source: data:text/plain;charset=utf-8;base64,cG9vbCB0aW1lLmV4YW1wbGUuY29tIGlidXJzdAo=
        mode: 420
        overwrite: true
        path: /etc/chrony/chrony.conf
      - contents:
          source: data:text/plain;charset=utf-8;base64,IyBHZW5lcmF0ZWQgYnkgTGFtaW5hdGUgZnJvbSB0aGUgY2x1c3RlcidzIG1pcnJvciBzZXRzLgoKW1tyZWdpc3RyeV1dCnByZWZpeCA9ICJodWIuZXhhbXBsZS5jb20iCmxvY2F0aW9uID0gImh1Yi5leGFtcGxlLmNvbSIKYmxvY2tlZCA9IHRydWUKCltbcmVnaXN0cnkubWlycm9yXV0KbG9jYXRpb24gPSAicmVnaXN0cnkuZXhhbXBsZS5jb20vaHViIgpwdWxsLWZyb20tbWlycm9yID0gInRhZy1vbmx5IgoKW1tyZWdpc3RyeV1dCnByZWZpeCA9ICJxdWF5LmV4YW1wbGUuY29tIgpsb2NhdGlvbiA9ICJxdWF5LmV4YW1wbGUuY29tIgoKW1tyZWdpc3RyeS5taXJyb3JdXQpsb2NhdGlvbiA9ICJyZWdpc3RyeS5leGFtcGxlLmNvbS9xdWF5IgpwdWxsLWZyb20tbWlycm9yID0gImRpZ2VzdC1vbmx5Igo=
        mode: 420
        overwrite: true
        path: /etc/containers/registries.conf.d/90-laminate.conf
      - contents:
          source: data:text/plain;charset=utf-8;base64,W2NyaW8ucnVudGltZV0KbG9nX2xldmVsID0gImRlYnVnIgo=
        mode: 420
        overwrite: true
        path: /etc/crio/crio.conf.d/90-ctrcfg-logLevel
      - contents:
          source: data:text/plain;charset=utf-8;base64,W2NyaW8ucnVudGltZV0KcGlkc19saW1pdCA9IDQwOTYK
        mode: 420
        overwrite: true
        path: /etc/crio/crio.conf.d/90-ctrcfg-pidsLimit
      - append:
        - source: data:text/plain;charset=utf-8;base64,MTkyLjAuMi4xMCByZWdpc3RyeS5leGFtcGxlLmNvbQo=
        path: /etc/hosts
      - mode: 384
        path: /etc/issue
      - contents:
          source: data:text/plain;charset=utf-8;base64,ewogICJhcGlWZXJzaW9uIjogImt1YmVsZXQuY29uZmlnLms4cy5pby92MWJldGExIiwKICAiZXZpY3Rpb25IYXJkIjogewogICAgIm1lbW9yeS5hdmFpbGFibGUiOiAiNTAwTWkiCiAgfSwKICAia2luZCI6ICJLdWJlbGV0Q29uZmlndXJhdGlvbiIsCiAgImxvZ2dpbmciOiB7CiAgICAidmVyYm9zaXR5IjogMwogIH0sCiAgIm1heFBvZHMiOiAyNTAKfQo=
        mode: 420
        overwrite: true
        path: /etc/kubernetes/kubelet.conf.d/90-laminate.conf
      - contents:
          source: data:text/plain;charset=utf-8;base64,ewogICJhdXRvU2l6aW5nUmVzZXJ2ZWQiOiB0cnVlCn0K
        mode: 420
        overwrite: true
        path: /etc/laminate/node-sizing.json
      links:
      - path: /etc/localtime
        target: /usr/share/zoneinfo/UTC
    systemd:
      units:
      - contents: |
          [Service]
          ExecStart=/usr/bin/app
          [Install]
          WantedBy=multi-user.target
        dropins:
        - contents: |
            [Service]
            Nice=5
          name: 10-nice.conf
        enabled: true
        name: app.service
      - mask: true
        name: rpcbind.service
  kernelArguments:
  - hugepagesz=1G
  - hugepages=2
  kernelType: default
  onChange:
  - actions:
    - restart:
        serviceName: app.service
      type: Restart
    unit: app.service
  - actions:
    - reload:
        serviceName: app.service
      type: Reload
    path: /etc/app
  - actions:
    - restart:
        serviceName: chrony.service
      type: Restart
    path: /etc/chrony
  - actions:
    - type: None
    path: /etc/hosts
  - actions:
    - type: Drain
    - type: DaemonReload
    path: /etc/issue
  - actions:
    - type: Reboot
    path: /etc/localtime
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata:
  annotations:
    machineconfiguration.openshift.io/hold: laminate pause
    machineconfiguration.openshift.io/target-set: rendered-edge-810188f256b74d8880978a57e7860b84
      f0de3faf-4eb0-422a-8dc9-c5737c609ec5 3
  creationTimestamp: "2027-01-04T15:47:57Z"
  generation: 3
  labels:
    example.com/full: ""
    pools.operator.machineconfiguration.openshift.io/edge: ""
  name: edge
  uid: f0de3faf-4eb0-422a-8dc9-c5737c609ec5
spec:
  configuration:
    name: rendered-edge-810188f256b74d8880978a57e7860b84
    source:
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 50-files
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 55-merge
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 60-services
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-edge-generated-containerruntime
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-edge-generated-kubelet-1
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-edge-generated-kubelet-4
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-edge-generated-registries
  containerRuntime: containerd
  machineConfigSelector:
    matchExpressions:
    - key: machineconfiguration.openshift.io/role
      operator: In
      values:
      - edge
      - full
  maxUnavailable: 50%
  nodeSelector:
    matchLabels:
      node-role.kubernetes.io/edge: ""
  rollout:
    settleTime: 0s
    windows:
    - cron: 0 * * * *
      duration: 2h
      timeZone: Europe/Berlin
status:
  conditions:
  - lastTransitionTime: "2027-01-04T15:48:00Z"
    message: '0 of 1 nodes run rendered-edge-810188f256b74d8880978a57e7860b84. edge-1:
      the pool is held: laminate pause; run `laminate resume edge`'
    observedGeneration: 3
    reason: Held
    status: "False"
    type: Updated
  - lastTransitionTime: "2027-01-04T15:47:59Z"
    message: '0 of 1 nodes run rendered-edge-810188f256b74d8880978a57e7860b84. edge-1:
      the pool is held: laminate pause; run `laminate resume edge`'
    observedGeneration: 3
    reason: Held
    status: "False"
    type: Updating
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: ""
    observedGeneration: 3
    reason: AsExpected
    status: "False"
    type: Degraded
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: ""
    observedGeneration: 3
    reason: AsExpected
    status: "False"
    type: NodeDegraded
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: ""
    observedGeneration: 3
    reason: AsExpected
    status: "False"
    type: RenderDegraded
  configuration:
    name: rendered-edge-3c65f5a7890fd42123d67d3d06a1153b
    source:
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 50-files
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 55-merge
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-edge-generated-containerruntime
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-edge-generated-kubelet-1
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-edge-generated-registries
  degradedMachineCount: 0
  machineCount: 1
  observedGeneration: 3
  progress:
    targetSince: "2027-01-04T15:48:00.751800114Z"
  readyMachineCount: 0
  targetConfig: rendered-edge-810188f256b74d8880978a57e7860b84
  unavailableMachineCount: 0
  updatedMachineCount: 0
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata:
  annotations:
    machineconfiguration.openshift.io/pinned-config: rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71
    machineconfiguration.openshift.io/target-set: rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71
      d9d03305-3fde-4f2d-a0d4-2bf2067092b5 4
  creationTimestamp: "2027-01-04T15:47:57Z"
  generation: 4
  labels:
    pools.operator.machineconfiguration.openshift.io/infra: ""
  name: infra
  uid: d9d03305-3fde-4f2d-a0d4-2bf2067092b5
spec:
  configuration:
    name: rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71
  machineConfigSelector:
    matchExpressions:
    - key: machineconfiguration.openshift.io/role
      operator: In
      values:
      - infra
  nodeSelector:
    matchLabels:
      node-role.kubernetes.io/infra: ""
  rollout:
    driftPolicy: Repair
    settleTime: 0s
status:
  conditions:
  - lastTransitionTime: "2027-01-04T15:48:01Z"
    message: '0 of 1 nodes run rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71, to
      which the pool is pinned. infra-1: draining. Unavailable, of 1 allowed: infra-1
      (updating)'
    observedGeneration: 4
    reason: Updating
    status: "False"
    type: Updated
  - lastTransitionTime: "2027-01-04T15:48:01Z"
    message: '0 of 1 nodes run rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71, to
      which the pool is pinned. infra-1: draining. Unavailable, of 1 allowed: infra-1
      (updating)'
    observedGeneration: 4
    reason: Updating
    status: "True"
    type: Updating
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: ""
    observedGeneration: 4
    reason: AsExpected
    status: "False"
    type: Degraded
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: 'changed by hand: infra-1 (/etc/motd)'
    observedGeneration: 4
    reason: Drift
    status: "False"
    type: NodeDegraded
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: ""
    observedGeneration: 4
    reason: AsExpected
    status: "False"
    type: RenderDegraded
  configuration:
    name: rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71
  degradedMachineCount: 0
  machineCount: 1
  observedGeneration: 4
  progress:
    admitted:
    - attempt: repair-1.1799077681.475
      config: rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71
      node: infra-1
      since: "2027-01-04T15:48:01.398087927Z"
    previousConfig: rendered-infra-2fbc33d74a097ce7b8184b2d5d1a55b2
    started: true
    targetSince: "2027-01-04T15:48:01.135901468Z"
  readyMachineCount: 0
  targetConfig: rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71
  unavailableMachineCount: 1
  updatedMachineCount: 0
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata:
  annotations:
    machineconfiguration.openshift.io/target-set: rendered-worker-14e29565e170792263046e26191c0f04
      c9eefc5b-6e29-4d78-9d1a-45326d0a50bc 3
  creationTimestamp: "2027-01-04T15:47:57Z"
  generation: 3
  labels:
    example.com/full: ""
    pools.operator.machineconfiguration.openshift.io/worker: ""
  name: worker
  uid: c9eefc5b-6e29-4d78-9d1a-45326d0a50bc
spec:
  configuration:
    name: rendered-worker-14e29565e170792263046e26191c0f04
    source:
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-worker-generated-containerruntime
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-worker-generated-containerruntime-1
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-worker-generated-kubelet-1
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-worker-generated-kubelet-3
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-worker-generated-kubelet-4
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-worker-generated-registries
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 50-files
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 55-merge
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 60-services
  machineConfigSelector:
    matchExpressions:
    - key: machineconfiguration.openshift.io/role
      operator: In
      values:
      - worker
      - full
  maxUnavailable: 1
  nodeSelector:
    matchLabels:
      node-role.kubernetes.io/worker: ""
  rollout:
    drainTimeout: 2h
    historyLimit: 5
    settleTime: 0s
status:
  conditions:
  - lastTransitionTime: "2027-01-04T15:48:00Z"
    message: '2 of 5 nodes run rendered-worker-14e29565e170792263046e26191c0f04. worker-3:
      draining. worker-4, worker-5: maxUnavailable allows no more than 1 out at once.
      Unavailable, of 1 allowed: worker-3 (updating)'
    observedGeneration: 3
    reason: Updating
    status: "False"
    type: Updated
  - lastTransitionTime: "2027-01-04T15:48:00Z"
    message: '2 of 5 nodes run rendered-worker-14e29565e170792263046e26191c0f04. worker-3:
      draining. worker-4, worker-5: maxUnavailable allows no more than 1 out at once.
      Unavailable, of 1 allowed: worker-3 (updating)'
    observedGeneration: 3
    reason: Updating
    status: "True"
    type: Updating
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: ""
    observedGeneration: 3
    reason: AsExpected
    status: "False"
    type: Degraded
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: ""
    observedGeneration: 3
    reason: AsExpected
    status: "False"
    type: NodeDegraded
  - lastTransitionTime: "2027-01-04T15:47:58Z"
    message: ""
    observedGeneration: 3
    reason: AsExpected
    status: "False"
    type: RenderDegraded
  configuration:
    name: rendered-worker-d291ea25bef8acac2c0d8a59bc1331b8
    source:
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-worker-generated-containerruntime
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-worker-generated-containerruntime-1
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-worker-generated-kubelet-1
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-worker-generated-kubelet-3
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 99-worker-generated-registries
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 50-files
    - apiVersion: machineconfiguration.openshift.io/v1
      kind: MachineConfig
      name: 55-merge
  degradedMachineCount: 0
  machineCount: 5
  observedGeneration: 3
  progress:
    admitted:
    - attempt: "1799077681.444"
      config: rendered-worker-14e29565e170792263046e26191c0f04
      node: worker-3
      since: "2027-01-04T15:48:01.007673849Z"
    started: true
    targetSince: "2027-01-04T15:48:00.751779804Z"
  readyMachineCount: 2
  targetConfig: rendered-worker-14e29565e170792263046e26191c0f04
  unavailableMachineCount: 1
  updatedMachineCount: 2
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    machineconfiguration.openshift.io/agentVersion: devel
    machineconfiguration.openshift.io/currentConfig: rendered-edge-3c65f5a7890fd42123d67d3d06a1153b
    machineconfiguration.openshift.io/desiredAttempt: "1799077678.266"
    machineconfiguration.openshift.io/desiredConfig: rendered-edge-3c65f5a7890fd42123d67d3d06a1153b
    machineconfiguration.openshift.io/desiredDrain: uncordon-rendered-edge-3c65f5a7890fd42123d67d3d06a1153b
    machineconfiguration.openshift.io/drainFinished: "2027-01-04T15:47:59.196054465Z"
    machineconfiguration.openshift.io/lastAppliedDrain: uncordon-rendered-edge-3c65f5a7890fd42123d67d3d06a1153b
    machineconfiguration.openshift.io/lastAttempt: rendered-edge-3c65f5a7890fd42123d67d3d06a1153b/1799077678.266
    machineconfiguration.openshift.io/state: Done
    machineconfiguration.openshift.io/unsupported: disks,extensions,fips,groups,ignitionKernelArguments,kernelType,osImageURL,users
  creationTimestamp: "2027-01-04T15:47:58Z"
  labels:
    kubernetes.io/hostname: edge-1
    kubernetes.io/os: linux
    node-role.kubernetes.io/edge: ""
  name: edge-1
  uid: 23284ac7-3546-4c47-b411-31366bc340de
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    reason: Simulated
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: containerd://2.1.0
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: v1.34.3
    machineID: ""
    operatingSystem: linux
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    machineconfiguration.openshift.io/agentVersion: devel
    machineconfiguration.openshift.io/cordoned: "2027-01-04T15:48:01.422372356Z"
    machineconfiguration.openshift.io/currentConfig: rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71
    machineconfiguration.openshift.io/desiredAttempt: repair-1.1799077681.475
    machineconfiguration.openshift.io/desiredConfig: rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71
    machineconfiguration.openshift.io/desiredDrain: drain-rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71
    machineconfiguration.openshift.io/drainEvicting: "2027-01-04T15:48:01.422372626Z"
    machineconfiguration.openshift.io/drainStarted: "2027-01-04T15:48:01.422371485Z"
    machineconfiguration.openshift.io/drift: /etc/motd
    machineconfiguration.openshift.io/lastAttempt: rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71/repair-1.1799077681.475
    machineconfiguration.openshift.io/state: Working
    machineconfiguration.openshift.io/unsupported: disks,extensions,fips,groups,ignitionKernelArguments,kernelType,osImageURL,users
  creationTimestamp: "2027-01-04T15:47:58Z"
  labels:
    kubernetes.io/hostname: infra-1
    kubernetes.io/os: linux
    node-role.kubernetes.io/infra: ""
  name: infra-1
  uid: 2a89c1fd-04d4-4677-a253-f183a6b6f2e7
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
  unschedulable: true
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    reason: Simulated
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: cri-o://1.34.3
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: v1.34.3
    machineID: ""
    operatingSystem: linux
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    machineconfiguration.openshift.io/agentVersion: devel
    machineconfiguration.openshift.io/currentConfig: rendered-worker-14e29565e170792263046e26191c0f04
    machineconfiguration.openshift.io/desiredAttempt: "1799077680.398"
    machineconfiguration.openshift.io/desiredConfig: rendered-worker-14e29565e170792263046e26191c0f04
    machineconfiguration.openshift.io/desiredDrain: uncordon-rendered-worker-14e29565e170792263046e26191c0f04
    machineconfiguration.openshift.io/drainFinished: "2027-01-04T15:48:00.818028597Z"
    machineconfiguration.openshift.io/lastAppliedDrain: uncordon-rendered-worker-14e29565e170792263046e26191c0f04
    machineconfiguration.openshift.io/lastAttempt: rendered-worker-14e29565e170792263046e26191c0f04/1799077680.398
    machineconfiguration.openshift.io/state: Done
    machineconfiguration.openshift.io/unsupported: disks,extensions,fips,groups,ignitionKernelArguments,kernelType,osImageURL,users
  creationTimestamp: "2027-01-04T15:47:58Z"
  labels:
    kubernetes.io/hostname: worker-1
    kubernetes.io/os: linux
    node-role.kubernetes.io/worker: ""
  name: worker-1
  uid: 598a9875-297c-4abf-970d-de9a04321dc6
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    reason: Simulated
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: cri-o://1.34.3
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: v1.34.3
    machineID: ""
    operatingSystem: linux
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    machineconfiguration.openshift.io/agentVersion: devel
    machineconfiguration.openshift.io/currentConfig: rendered-worker-14e29565e170792263046e26191c0f04
    machineconfiguration.openshift.io/desiredAttempt: "1799077680.427"
    machineconfiguration.openshift.io/desiredConfig: rendered-worker-14e29565e170792263046e26191c0f04
    machineconfiguration.openshift.io/desiredDrain: uncordon-rendered-worker-14e29565e170792263046e26191c0f04
    machineconfiguration.openshift.io/drainFinished: "2027-01-04T15:48:00.963336199Z"
    machineconfiguration.openshift.io/lastAppliedDrain: uncordon-rendered-worker-14e29565e170792263046e26191c0f04
    machineconfiguration.openshift.io/lastAttempt: rendered-worker-14e29565e170792263046e26191c0f04/1799077680.427
    machineconfiguration.openshift.io/state: Done
    machineconfiguration.openshift.io/unsupported: disks,extensions,fips,groups,ignitionKernelArguments,kernelType,osImageURL,users
  creationTimestamp: "2027-01-04T15:47:58Z"
  labels:
    kubernetes.io/hostname: worker-2
    kubernetes.io/os: linux
    node-role.kubernetes.io/worker: ""
  name: worker-2
  uid: 05b82bbf-ff9f-4675-aec3-0f9ea9acddee
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    reason: Simulated
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: cri-o://1.34.3
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: v1.34.3
    machineID: ""
    operatingSystem: linux
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    machineconfiguration.openshift.io/agentVersion: devel
    machineconfiguration.openshift.io/cordoned: "2027-01-04T15:48:01.029727326Z"
    machineconfiguration.openshift.io/currentConfig: rendered-worker-d291ea25bef8acac2c0d8a59bc1331b8
    machineconfiguration.openshift.io/desiredAttempt: "1799077681.444"
    machineconfiguration.openshift.io/desiredConfig: rendered-worker-14e29565e170792263046e26191c0f04
    machineconfiguration.openshift.io/desiredDrain: drain-rendered-worker-14e29565e170792263046e26191c0f04
    machineconfiguration.openshift.io/drainEvicting: "2027-01-04T15:48:01.029727807Z"
    machineconfiguration.openshift.io/drainStarted: "2027-01-04T15:48:01.029724903Z"
    machineconfiguration.openshift.io/lastAttempt: rendered-worker-14e29565e170792263046e26191c0f04/1799077681.444
    machineconfiguration.openshift.io/state: Working
    machineconfiguration.openshift.io/unsupported: disks,extensions,fips,groups,ignitionKernelArguments,kernelType,osImageURL,users
  creationTimestamp: "2027-01-04T15:47:58Z"
  labels:
    kubernetes.io/hostname: worker-3
    kubernetes.io/os: linux
    node-role.kubernetes.io/worker: ""
  name: worker-3
  uid: 326fe71c-dfcc-40a0-94dc-f203ee762350
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
  unschedulable: true
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    reason: Simulated
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: cri-o://1.34.3
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: v1.34.3
    machineID: ""
    operatingSystem: linux
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    machineconfiguration.openshift.io/agentVersion: devel
    machineconfiguration.openshift.io/currentConfig: rendered-worker-d291ea25bef8acac2c0d8a59bc1331b8
    machineconfiguration.openshift.io/desiredAttempt: "1799077678.288"
    machineconfiguration.openshift.io/desiredConfig: rendered-worker-d291ea25bef8acac2c0d8a59bc1331b8
    machineconfiguration.openshift.io/desiredDrain: uncordon-rendered-worker-d291ea25bef8acac2c0d8a59bc1331b8
    machineconfiguration.openshift.io/drainFinished: "2027-01-04T15:47:59.116218751Z"
    machineconfiguration.openshift.io/lastAppliedDrain: uncordon-rendered-worker-d291ea25bef8acac2c0d8a59bc1331b8
    machineconfiguration.openshift.io/lastAttempt: rendered-worker-d291ea25bef8acac2c0d8a59bc1331b8/1799077678.288
    machineconfiguration.openshift.io/state: Done
    machineconfiguration.openshift.io/unsupported: disks,extensions,fips,groups,ignitionKernelArguments,kernelType,osImageURL,users
  creationTimestamp: "2027-01-04T15:47:58Z"
  labels:
    kubernetes.io/hostname: worker-4
    kubernetes.io/os: linux
    node-role.kubernetes.io/worker: ""
  name: worker-4
  uid: 31a078c2-1971-4743-b547-b5edc1d90a05
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    reason: Simulated
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: cri-o://1.34.3
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: v1.34.3
    machineID: ""
    operatingSystem: linux
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    machineconfiguration.openshift.io/agentVersion: devel
    machineconfiguration.openshift.io/currentConfig: rendered-worker-d291ea25bef8acac2c0d8a59bc1331b8
    machineconfiguration.openshift.io/desiredAttempt: "1799077678.288"
    machineconfiguration.openshift.io/desiredConfig: rendered-worker-d291ea25bef8acac2c0d8a59bc1331b8
    machineconfiguration.openshift.io/desiredDrain: uncordon-rendered-worker-d291ea25bef8acac2c0d8a59bc1331b8
    machineconfiguration.openshift.io/drainFinished: "2027-01-04T15:47:59.334632498Z"
    machineconfiguration.openshift.io/lastAppliedDrain: uncordon-rendered-worker-d291ea25bef8acac2c0d8a59bc1331b8
    machineconfiguration.openshift.io/lastAttempt: rendered-worker-d291ea25bef8acac2c0d8a59bc1331b8/1799077678.288
    machineconfiguration.openshift.io/state: Done
    machineconfiguration.openshift.io/unsupported: disks,extensions,fips,groups,ignitionKernelArguments,kernelType,osImageURL,users
  creationTimestamp: "2027-01-04T15:47:58Z"
  labels:
    kubernetes.io/hostname: worker-5
    kubernetes.io/os: linux
    node-role.kubernetes.io/worker: ""
  name: worker-5
  uid: a8b2e0e6-0e87-4344-ad8b-ff0f05d872b8
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    reason: Simulated
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: cri-o://1.34.3
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: v1.34.3
    machineID: ""
    operatingSystem: linux
    osImage: ""
    systemUUID: ""
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: "2027-01-04T15:47:58Z"
  name: laminate-rendered-configs
  uid: 905b587b-47db-4122-b5c0-cea1f496cf6a
rules:
- apiGroups:
  - machineconfiguration.openshift.io
  resourceNames:
  - rendered-edge-3c65f5a7890fd42123d67d3d06a1153b
  - rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71
  - rendered-worker-14e29565e170792263046e26191c0f04
  - rendered-worker-d291ea25bef8acac2c0d8a59bc1331b8
  resources:
  - machineconfigs
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  creationTimestamp: "2027-01-04T15:47:58Z"
  name: laminate-rendered-configs
  uid: 23728e6d-bbff-4b15-9b1a-14e9f1be5800
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: laminate-rendered-configs
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:nodes
