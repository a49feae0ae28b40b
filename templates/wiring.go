package templates

import _ "embed"

// What the agent needs to make a host read Laminate's settings.
var (
	// KubeletWiring starts the drop-in that gives the kubelet a --config-dir.
	//
	//go:embed wiring/kubelet.conf
	KubeletWiring string
	// KubeletFlags maps, in YAML, each kubelet flag to the config key that it overrides.
	//
	//go:embed wiring/kubelet-flags.yaml
	KubeletFlags []byte
	// GRUBWiring is a format that takes the kernel arguments as one shell word.
	//
	//go:embed wiring/grub.cfg
	GRUBWiring string
	// KubeadmKubeletUnit is the unit that a simulated kubeadm host is taken to have.
	//
	//go:embed wiring/kubeadm-kubelet.service
	KubeadmKubeletUnit string
)
