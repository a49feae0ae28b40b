package distro

import (
	"context"
	"fmt"
	"path"

	"github.com/coreos/go-semver/semver"

	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/templates"
)

const (
	kubeadmKubelet        = "kubelet.service"
	kubeadmContainerd     = "containerd.service"
	kubeadmCRIO           = "crio.service"
	kubeadmContainerdFile = "/etc/containerd/config.toml"
)

// Kubeadm is a host that kubeadm set up, or one like it: the kubelet and the runtime each
// have a unit of their own. It also serves every host that no other profile recognises.
func Kubeadm() Profile {
	return Profile{
		Name:       "kubeadm",
		Kubeconfig: "/etc/kubernetes/kubelet.conf",
		Kubelet: Kubelet{
			Unit:          kubeadmKubelet,
			IsMainProcess: true,
			CommandLine:   commandLineOf(kubeadmKubelet),
			DropInDir:     "/etc/kubernetes/kubelet.conf.d",
			Wire:          wireKubeadmKubelet,
			RootDir:       "/var/lib/kubelet",
			Healthz:       formats.HealthzURL,
			TakesDropIns:  kubeadmKubeletTakesDropIns,
		},
		Containerd: Containerd{
			Unit:         kubeadmContainerd,
			CommandLine:  commandLineOf(kubeadmContainerd),
			ConfigFile:   kubeadmContainerdFile,
			DropInDir:    "/etc/containerd/conf.d",
			HostsDir:     "/etc/containerd/certs.d",
			ListPlugins:  []string{"ctr", "plugins", "ls"},
			TakesDropIns: hasUnit(kubeadmContainerd),
			TakesMirrors: kubeadmTakesMirrors,
		},
		CRIO: CRIO{
			Unit:           kubeadmCRIO,
			DropInDir:      "/etc/crio/crio.conf.d",
			RegistriesFile: "/etc/containers/registries.conf",
			TakesDropIns:   hasUnit(kubeadmCRIO),
		},
		StockUnits: map[string]string{kubeadmKubelet: templates.KubeadmKubeletUnit},
	}
}

func commandLineOf(unit string) func(Host) []string {
	return func(host Host) []string { return host.CommandLine(unit) }
}

func hasUnit(unit string) Check {
	return func(_ context.Context, host Host) bool { return host.HasUnit(unit) }
}

func wireKubeadmKubelet(host Host, dropInDir string) (File, error) {
	contents, err := host.Unit(kubeadmKubelet).KubeletDropIn(dropInDir, "KUBELET_CONFIG_ARGS", host.ReadAll)
	if err != nil {
		return File{}, fmt.Errorf("unit %q: %w", kubeadmKubelet, err)
	}
	return File{Path: "/etc/systemd/system/kubelet.service.d/zz-laminate.conf", Contents: contents}, nil
}

func kubeadmKubeletTakesDropIns(ctx context.Context, host Host) bool {
	args := host.CommandLine(kubeadmKubelet)
	// Behind a wrapper, neither the version nor the flags can be known.
	if len(args) == 0 || path.Base(args[0]) != "kubelet" {
		return false
	}
	firstWithDropIns := semver.Version{Major: 1, Minor: 30}
	return !host.Version(ctx, args[0]).LessThan(firstWithDropIns)
}

// kubeadmTakesMirrors rules out a host whose runtime is unknown, such as the containerd inside
// k3s, which would never read the mirrors. A config file is trace enough of containerd,
// whose unit may have another name. On CRI-O the files are harmless: one layer may serve
// the pools of both runtimes, and the rollout finds a pool that is set to the wrong one.
func kubeadmTakesMirrors(_ context.Context, host Host) bool {
	hasContainerd := host.HasUnit(kubeadmContainerd) || host.Read(kubeadmContainerdFile) != nil
	return hasContainerd || host.HasUnit(kubeadmCRIO)
}
