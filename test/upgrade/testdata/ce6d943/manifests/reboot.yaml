# A change that needs a reboot, with new kernel arguments and without the kubelet's state.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 60-reboot
  labels: {machineconfiguration.openshift.io/role: full}
spec:
  kernelArguments: [nosmt]
  config:
    ignition: {version: 3.5.0}
    storage:
      files:
      - {path: /etc/app/new.conf, mode: 0644, contents: {inline: "new\n"}}
      - {path: /etc/motd, mode: 0644, contents: {inline: "no SMT\n"}}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata:
  name: static-cpus
spec:
  machineConfigPoolSelector: {matchLabels: {example.com/full: ""}}
  kubeletConfig: {cpuManagerPolicy: static}
