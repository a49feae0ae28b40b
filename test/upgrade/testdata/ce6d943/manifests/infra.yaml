# A change of the pool infra, to roll back from.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 60-infra
  labels: {machineconfiguration.openshift.io/role: infra}
spec:
  config:
    ignition: {version: 3.5.0}
    storage:
      files:
      - {path: /etc/motd, contents: {inline: "a mistake\n"}}
