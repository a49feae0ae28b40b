# What each host holds before Laminate.
/etc/chrony/chrony.conf: {mode: "640", text: "pool 2.debian.pool.ntp.org iburst\n"}
/etc/containerd/config.toml: {mode: "644", text: "version = 2\n"}
/etc/containers/registries.conf:
  mode: "644"
  text: |
    [[registry]]
    location = "quay.example.com"
    insecure = true
/etc/hosts: {mode: "644", text: "127.0.0.1 localhost\n"}
/etc/issue: {mode: "644", text: "Debian\n"}
/etc/localtime: {link: /usr/share/zoneinfo/Europe/Berlin}
/etc/motd: {mode: "664", text: "Welcome\n"}
/home/core/.ssh: {mode: "700", directory: true}
/home/core/.ssh/authorized_keys: {mode: "600", text: ssh-ed25519 AAAAoriginal core@example.com}
/var/lib/kubelet/config.yaml:
  mode: "644"
  text: |
    apiVersion: kubelet.config.k8s.io/v1beta1
    kind: KubeletConfiguration
