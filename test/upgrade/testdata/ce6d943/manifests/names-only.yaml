# The other fields that count towards a rendered name. No node is given these.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 70-image
  labels: {machineconfiguration.openshift.io/role: full}
spec:
  extensions: [usbguard]
  kernelType: realtime
  fips: true
  osImageURL: registry.example.com/os:1
  baseOSExtensionsContainerImage: registry.example.com/extensions:1
  kernelArguments: ['title="two words" quiet', quiet]
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 70-version-2
  labels: {machineconfiguration.openshift.io/role: full}
spec:
  config:
    ignition: {version: 2.2.0}
    storage:
      files:
      - {filesystem: root, path: /etc/old, mode: 420, contents: {source: "data:,old%0A"}}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 70-version-3
  labels: {machineconfiguration.openshift.io/role: full}
spec:
  config:
    ignition: {version: 3.2.0}
    storage:
      files:
      - path: /etc/packed
        user: {name: core}
        group: {id: 10}
        contents: {compression: gzip, source: "data:;base64,H4sIAAAAAAACAytITM5OTeECAEPgQS8HAAAA"}
      links:
      - {path: /etc/hard, target: /etc/packed, hard: true}
    systemd:
      units:
      - {name: cups.service, enabled: false}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata:
  name: tls-worker
spec:
  machineConfigPoolSelector: {matchLabels: {pools.operator.machineconfiguration.openshift.io/worker: ""}}
  tlsSecurityProfile: {type: Intermediate}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata:
  name: tls-edge
spec:
  machineConfigPoolSelector: {matchLabels: {pools.operator.machineconfiguration.openshift.io/edge: ""}}
  tlsSecurityProfile: {type: Old}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata:
  name: tls-infra
spec:
  machineConfigPoolSelector: {matchLabels: {pools.operator.machineconfiguration.openshift.io/infra: ""}}
  tlsSecurityProfile: {type: Modern}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: ContainerRuntimeConfig
metadata:
  name: storage
spec:
  machineConfigPoolSelector: {matchLabels: {pools.operator.machineconfiguration.openshift.io/worker: ""}}
  containerRuntimeConfig:
    logSizeMax: 50Mi
    overlaySize: 10G
    defaultRuntime: crun
    additionalLayerStores: [{path: /var/lib/layers}]
    additionalImageStores: [{path: /var/lib/images}]
    additionalArtifactStores: [{path: /var/lib/artifacts}]
