package actions_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

type config = rendered.Config

func files(pathsAndTexts ...string) *config {
	c := &config{}
	for pair := range slices.Chunk(pathsAndTexts, 2) {
		c.Files = append(c.Files, rendered.File{Node: ign.Node{Path: pair[0]}, Contents: []byte(pair[1])})
	}
	return c
}

func kubelet(text string) *config {
	return files(rendered.KubeletFile, "kind: KubeletConfiguration\n"+text)
}

// ruled adds a rule for a path or unit, with actions such as "Restart a.service".
func ruled(c *config, target string, actions ...string) *config {
	rule := mcv1.ChangeRule{Unit: target}
	if strings.HasPrefix(target, "/") {
		rule = mcv1.ChangeRule{Path: target}
	}
	for _, text := range actions {
		kind, unit, _ := strings.Cut(text, " ")
		service := &mcv1.Service{ServiceName: unit}
		rule.Actions = append(rule.Actions, mcv1.Action{Type: mcv1.ActionType(kind), Reload: service, Restart: service})
	}
	c.OnChange = append(c.OnChange, rule)
	return c
}

func unit(dropIns ...string) *config {
	u := ign.Unit{Name: "a.service", Contents: ptr.To("[Service]")}
	for _, name := range dropIns {
		u.Dropins = append(u.Dropins, ign.Dropin{Name: name, Contents: ptr.To("#")})
	}
	return &config{Units: []ign.Unit{u}}
}

func TestLeastAction(t *testing.T) {
	const (
		restart = "[restart kubelet.service]"
		cleared = "[drain clear-kubelet-state restart kubelet.service]"
		reboot  = "[drain reboot]"
	)
	keys := &config{Users: []ign.PasswdUser{{Name: "core", SSHAuthorizedKeys: []ign.SSHAuthorizedKey{"k"}}}}
	for _, c := range []struct {
		name       string
		from, to   *config
		actions    string
		disruption actions.Disruption
	}{
		{"empty", nil, &config{}, "[]", actions.None},
		{"unknown file", nil, files("/etc/a", "1"), reboot, actions.Reboot},
		{"harmless key", nil, kubelet("maxPods: 9"), restart, actions.Restart},
		{
			"harmless key beside an unchanged one",
			kubelet("cpuManagerPolicy: static"),
			kubelet("cpuManagerPolicy: static\nmaxPods: 9"),
			restart,
			actions.Restart,
		},
		{"other key", nil, kubelet("cpuCFSQuota: false"), "[drain restart kubelet.service]", actions.Drain},
		{"CPU manager removed", kubelet("cpuManagerPolicy: static"), nil, cleared, actions.Drain},
		{
			"CPU manager with a reboot",
			files("/etc/a", ""),
			kubelet("cpuManagerPolicy: static"),
			"[drain clear-kubelet-state reboot]",
			actions.Reboot,
		},
		{"same keys", kubelet("maxPods: 9"), kubelet("maxPods:   9"), "[]", actions.None},
		{"sizing off", nil, files(rendered.SizingFile, `{"autoSizingReserved":false}`), "[]", actions.None},
		{"sizing on", nil, files(rendered.SizingFile, `{"autoSizingReserved":true}`), cleared, actions.Drain},
		{
			"CRI-O log level",
			nil,
			files(rendered.CRIODir+"/90-ctrcfg-logLevel", ""),
			"[reload crio.service]",
			actions.Reload,
		},
		{
			"CRI-O default runtime, which only a start checks",
			nil,
			files(rendered.CRIODir+"/90-ctrcfg-defaultRuntime", ""),
			"[restart crio.service]",
			actions.Restart,
		},
		{
			"restart covers reload",
			nil,
			files(rendered.CRIODir+"/90-ctrcfg-logLevel", "", rendered.CRIODir+"/90-ctrcfg-pidsLimit", ""),
			"[restart crio.service]",
			actions.Restart,
		},
		{"mirrors", nil, files(rendered.ContainerdHostsDir+"/a.test/hosts.toml", ""), "[]", actions.None},
		{"SSH keys", nil, keys, "[]", actions.None},
		{
			"reordered kernel arguments",
			&config{KernelArguments: []string{"a b"}},
			ruled(&config{KernelArguments: []string{"b", "a"}}, "/", "None"),
			reboot,
			actions.Reboot,
		},
		{
			"regrouped kernel arguments",
			&config{KernelArguments: []string{"a b"}},
			&config{KernelArguments: []string{"a", "b"}},
			"[]",
			actions.None,
		},
		{
			"longest rule",
			nil,
			ruled(ruled(files("/etc/a/b", ""), "/etc", "Reboot"), "/etc/a", "Reload a.service"),
			"[reload a.service]",
			actions.Reload,
		},
		{"a prefix is not a parent", nil, ruled(files("/etc/ab", ""), "/etc/a", "None"), reboot, actions.Reboot},
		{"removal follows the outgoing rule", ruled(files("/etc/a", ""), "/etc/a", "None"), nil, "[]", actions.None},
		{"rules alone", files("/etc/a", ""), ruled(files("/etc/a", ""), "/etc/a", "Reboot"), "[]", actions.None},
		{
			"a broad rule keeps settings effective",
			nil,
			ruled(kubelet("maxPods: 9"), "/etc", "None"),
			restart,
			actions.Restart,
		},
		{
			"a narrow rule wins",
			nil,
			ruled(kubelet("cpuCFSQuota: false"), rendered.KubeletFile, "Restart kubelet.service"),
			restart,
			actions.Restart,
		},
		{
			"no rule skips clearing state",
			nil,
			ruled(kubelet("cpuManagerPolicy: static"), rendered.KubeletFile, "Restart kubelet.service"),
			cleared,
			actions.Drain,
		},
		{
			"unit",
			nil,
			ruled(unit(), "a.service", "Restart a.service"),
			"[daemon-reload restart a.service]",
			actions.Restart,
		},
		{
			"drop-in leaves with its rule",
			ruled(unit("x.conf"), "a.service", "Restart a.service"),
			unit(),
			"[daemon-reload restart a.service]",
			actions.Restart,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := actions.Compute(c.from, c.to)
			got := fmt.Sprint(p.Actions)
			if got != c.actions || p.Disruption() != c.disruption || p.Drains() != (c.disruption >= actions.Drain) {
				t.Errorf("got %s (%s), want %s (%s)", got, p.Disruption(), c.actions, c.disruption)
			}
		})
	}
}

func TestChangesNameEachKeyAndItsRule(t *testing.T) {
	var got []string
	from, to := kubelet("maxPods: 1\npodPidsLimit: 2"), kubelet("eventBurst: 3\nmaxPods: 2")
	for _, c := range actions.Compute(from, to).Changes {
		got = append(got, fmt.Sprint(c.Key, " ", c.Op, " ", c.Rule))
	}
	want := []string{"eventBurst added built-in", "maxPods changed built-in", "podPidsLimit removed built-in"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestFeatures(t *testing.T) {
	all := kubelet("maxPods: 9")
	all.FIPS, all.OSImageURL, all.KernelArguments = true, "image", []string{"a"}
	all.Provisioning.Storage.Disks = []ign.Disk{{Device: "/dev/vdb"}}
	all.Users = []ign.PasswdUser{{Name: "core", PasswordHash: ptr.To("x")}}
	for _, c := range []struct {
		from, to *config
		want     string
	}{
		{nil, all, "[disks fips kernelArguments kubeletDropIns osImageURL users]"},
		{all, all, "[kubeletDropIns]"},
		{all, nil, "[kernelArguments]"},
	} {
		if got := fmt.Sprint(actions.Features(c.from, c.to)); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestRepair(t *testing.T) {
	c := ruled(kubelet("maxPods: 9"), "a.service", "Restart a.service")
	for path, want := range map[string]string{
		rendered.KubeletFile:                     "[restart kubelet.service]",
		rendered.KubeletWiringFile:               "[daemon-reload restart kubelet.service]",
		rendered.ContainerdConfigFile:            "[restart containerd.service]",
		rendered.UnitDir + "/a.service.d/x.conf": "[daemon-reload restart a.service]",
		"/root/.ssh/authorized_keys":             "[]",
		"/etc/other":                             "[drain reboot]",
	} {
		if got := fmt.Sprint(actions.Repair(c, []string{path}).Actions); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}
