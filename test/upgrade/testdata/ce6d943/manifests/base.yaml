# What every node runs at rest. Each other file is a change on top of this one.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-files
  labels: {machineconfiguration.openshift.io/role: full}
spec:
  config:
    ignition: {version: 3.5.0}
    storage:
      directories:
      - {path: /etc/app, mode: 0750}
      files:
      - {path: /etc/app/app.yaml, mode: 0640, contents: {inline: "colour: red\nsize: 1\n"}}
      - {path: /etc/chrony/chrony.conf, mode: 0644, contents: {inline: "pool time.example.com iburst\n"}}
      - {path: /etc/hosts, append: [{inline: "192.0.2.10 registry.example.com\n"}]}
      - {path: /etc/issue, mode: 0600}
      links:
      - {path: /etc/localtime, target: /usr/share/zoneinfo/UTC}
    passwd:
      users:
      - {name: core, sshAuthorizedKeys: [ssh-ed25519 AAAAexample admin@example.com]}
    systemd:
      units:
      - name: app.service
        enabled: true
        contents: |
          [Service]
          ExecStart=/usr/bin/app
          [Install]
          WantedBy=multi-user.target
        dropins:
        - {name: 10-nice.conf, contents: "[Service]\nNice=5\n"}
      - {name: rpcbind.service, mask: true}
  kernelArguments: [hugepagesz=1G, hugepages=2]
  onChange:
  - {path: /etc/app, actions: [{type: Reload, reload: {serviceName: app.service}}]}
  - {path: /etc/chrony, actions: [{type: Restart, restart: {serviceName: chrony.service}}]}
  - {path: /etc/hosts, actions: [{type: None}]}
  - {path: /etc/issue, actions: [{type: Drain}, {type: DaemonReload}]}
  - {path: /etc/localtime, actions: [{type: Reboot}]}
  - {unit: app.service, actions: [{type: Restart, restart: {serviceName: app.service}}]}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 55-merge
  labels: {machineconfiguration.openshift.io/role: full}
spec:
  mergeFiles: [/etc/app/app.yaml]
  config:
    ignition: {version: 3.5.0}
    storage:
      files:
      - {path: /etc/app/app.yaml, contents: {inline: "size: 2\n"}}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-infra
  labels: {machineconfiguration.openshift.io/role: infra}
spec:
  config:
    ignition: {version: 3.5.0}
    storage:
      files:
      - {path: /etc/motd, mode: 0644, contents: {inline: "infra\n"}}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata:
  name: defaults
  annotations: {machineconfiguration.openshift.io/mc-name-suffix: "1"}
spec:
  machineConfigPoolSelector: {matchLabels: {example.com/full: ""}}
  autoSizingReserved: true
  logLevel: 3
  kubeletConfig:
    maxPods: 110
    evictionHard: {memory.available: 500Mi}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata:
  name: dense
  annotations: {machineconfiguration.openshift.io/mc-name-suffix: "3"}
spec:
  machineConfigPoolSelector: {matchLabels: {pools.operator.machineconfiguration.openshift.io/worker: ""}}
  kubeletConfig: {maxPods: 250}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: ContainerRuntimeConfig
metadata:
  name: logs
spec:
  machineConfigPoolSelector: {matchLabels: {example.com/full: ""}}
  containerRuntimeConfig: {logLevel: debug}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: ContainerRuntimeConfig
metadata:
  name: pids
spec:
  machineConfigPoolSelector: {matchLabels: {pools.operator.machineconfiguration.openshift.io/worker: ""}}
  containerRuntimeConfig: {pidsLimit: 4096}
---
apiVersion: config.openshift.io/v1
kind: ImageDigestMirrorSet
metadata:
  name: quay
spec:
  imageDigestMirrors:
  - {source: quay.example.com, mirrors: [registry.example.com/quay]}
---
apiVersion: config.openshift.io/v1
kind: ImageTagMirrorSet
metadata:
  name: hub
spec:
  imageTagMirrors:
  - {source: hub.example.com, mirrors: [registry.example.com/hub], mirrorSourcePolicy: NeverContactSource}
