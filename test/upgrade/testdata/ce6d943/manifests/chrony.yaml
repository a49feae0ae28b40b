# A change that needs one restart, of chrony.service.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 60-chrony
  labels: {machineconfiguration.openshift.io/role: full}
spec:
  config:
    ignition: {version: 3.5.0}
    storage:
      files:
      - {path: /etc/chrony/chrony.conf, contents: {inline: "pool ntp.example.net iburst\n"}}
