# worker (CRI-O) and edge (containerd) get every field that an agent applies. infra gets little.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata:
  name: worker
  labels: {pools.operator.machineconfiguration.openshift.io/worker: "", example.com/full: ""}
spec:
  nodeSelector: {matchLabels: {node-role.kubernetes.io/worker: ""}}
  machineConfigSelector:
    matchExpressions: [{key: machineconfiguration.openshift.io/role, operator: In, values: [worker, full]}]
  maxUnavailable: 1
  rollout: {settleTime: 0s, drainTimeout: 2h, historyLimit: 5}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata:
  name: edge
  labels: {pools.operator.machineconfiguration.openshift.io/edge: "", example.com/full: ""}
spec:
  nodeSelector: {matchLabels: {node-role.kubernetes.io/edge: ""}}
  machineConfigSelector:
    matchExpressions: [{key: machineconfiguration.openshift.io/role, operator: In, values: [edge, full]}]
  containerRuntime: containerd
  maxUnavailable: 50%
  rollout:
    settleTime: 0s
    windows: [{cron: "0 * * * *", duration: 2h, timeZone: Europe/Berlin}] # always open
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata:
  name: infra
  labels: {pools.operator.machineconfiguration.openshift.io/infra: ""}
spec:
  nodeSelector: {matchLabels: {node-role.kubernetes.io/infra: ""}}
  machineConfigSelector:
    matchExpressions: [{key: machineconfiguration.openshift.io/role, operator: In, values: [infra]}]
  rollout: {settleTime: 0s, driftPolicy: Repair}
