# A change that needs a drain, and every action but a reboot.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 60-services
  labels: {machineconfiguration.openshift.io/role: full}
spec:
  config:
    ignition: {version: 3.5.0}
    storage:
      files:
      - {path: /etc/app/new.conf, mode: 0644, contents: {inline: "new\n"}}
      - {path: /etc/chrony/chrony.keys, mode: 0644, contents: {inline: "# none\n"}}
      - {path: /etc/hosts, append: [{inline: "192.0.2.11 cache.example.com\n"}]}
    systemd:
      units:
      - name: chrony.service
        dropins:
        - {name: 10-nice.conf, contents: "[Service]\nNice=-5\n"}
  onChange:
  - {unit: chrony.service, actions: [{type: Restart, restart: {serviceName: chrony.service}}]}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata:
  name: reserved
spec:
  machineConfigPoolSelector: {matchLabels: {example.com/full: ""}}
  kubeletConfig: {kubeReserved: {cpu: 200m}}
