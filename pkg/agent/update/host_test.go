package update_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/distro"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/pkg/agent/update"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

func TestMain(m *testing.M) {
	klog.SetLogger(klog.Logger{})
	// These tests sync thousands of times, which costs nothing in memory.
	if info, err := os.Stat("/dev/shm"); err == nil && info.IsDir() {
		_ = os.Setenv("TMPDIR", "/dev/shm")
	}
	os.Exit(m.Run())
}

// T is what *testing.T and *rapid.T share.
type T interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Fatalf(string, ...any)
}

func must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal(t T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("%s:\n got: %v\nwant: %v", what, got, want)
	}
}

func contains(t T, what, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%s: %q lacks %q", what, text, part)
	}
}

const hostContainerd = `# the admin's own
version = 2

[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "pause"
`

// kubeadmHost maps paths to contents, or to "-> target" for a link.
var kubeadmHost = map[string]string{
	"/etc/motd":                                "welcome\n",
	"/etc/hosts":                               "127.0.0.1 localhost",
	"/etc/resolv.conf":                         "-> ../run/resolv.conf",
	"/etc/containerd/config.toml":              hostContainerd,
	"/home/core/.ssh/authorized_keys":          "ssh-ed25519 own\n",
	"/lib":                                     "-> /usr/lib",
	"/run/resolv.conf":                         "nameserver 192.0.2.1\n",
	"/usr/lib/systemd/system/chrony.service":   "[Install]\nWantedBy=multi-user.target\nAlias=chronyd.service\n",
	"/usr/lib/systemd/system/cron.service":     "[Install]\nWantedBy=multi-user.target\n",
	"/var/lib/kubelet/config.yaml":             kubeletHeader + "maxPods: 110\n",
	"/etc/systemd/system/a.wants/cron.service": "-> /usr/lib/systemd/system/cron.service",
}

// host is a simulated host with an agent's engine on it.
type host struct {
	t        T
	dir      string
	disk     *disk.Disk
	engine   *update.Engine
	attempts int
	profile  distro.Profile
	// system, if set, makes the host other than the usual simulated one.
	system func(system.Simulated) system.System
}

func newHost(t T, files ...map[string]string) *host {
	top, err := os.MkdirTemp("", "host")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(top) })
	h := &host{t: t, dir: filepath.Join(top, "root"), profile: distro.Simulated(distro.Kubeadm())}
	for _, set := range files {
		for name, text := range set {
			h.put(name, text)
		}
	}
	h.disk, err = disk.Open(h.dir)
	must(t, err)
	t.Cleanup(func() { h.disk.Close() })
	h.restart()
	return h
}

// restart forgets all that is not on disk.
func (h *host) restart() {
	var err error
	var sys system.System = system.Simulated{Disk: h.disk}
	if h.system != nil {
		sys = h.system(system.Simulated{Disk: h.disk})
	}
	h.engine, err = update.Open(h.disk, sys, h.profile)
	must(h.t, err)
}

func (h *host) restartAs(change func(system.Simulated) system.System) {
	h.system = change
	h.restart()
}

// as makes the host one of another kind. Its services stay simulated.
func (h *host) as(profile distro.Profile) *host {
	h.profile = profile
	h.restart()
	return h
}

func (h *host) put(name, text string) {
	name = filepath.Join(h.dir, name)
	must(h.t, os.MkdirAll(filepath.Dir(name), 0o755))
	if target, isLink := strings.CutPrefix(text, "-> "); isLink {
		must(h.t, os.Symlink(target, name))
	} else {
		must(h.t, os.WriteFile(name, []byte(text), 0o640))
	}
}

func (h *host) read(name string) string {
	if target, err := os.Readlink(filepath.Join(h.dir, name)); err == nil {
		return "-> " + target
	}
	data, err := os.ReadFile(filepath.Join(h.dir, name))
	if os.IsNotExist(err) {
		return "absent"
	}
	must(h.t, err)
	return string(data)
}

// actions returns those recorded since the last call.
func (h *host) actions() []string {
	data, _ := os.ReadFile(filepath.Join(h.dir, system.ActionsFile))
	must(h.t, os.RemoveAll(filepath.Join(h.dir, system.ActionsFile)))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

// snapshot describes every path in and beside the root, but for the agent's directory.
func (h *host) snapshot() string {
	var lines []string
	must(h.t, filepath.WalkDir(filepath.Dir(h.dir), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == h.disk.Outside(h.disk.StateDir) {
			return filepath.SkipDir
		}
		info, err := entry.Info()
		must(h.t, err)
		relative, _ := filepath.Rel(h.dir, name)
		text := ""
		if !entry.IsDir() {
			text = h.read(relative)
		}
		lines = append(lines, fmt.Sprintf("%s %s %d %q", relative, info.Mode(), info.Sys().(*syscall.Stat_t).Uid, text))
		return nil
	}))
	return strings.Join(lines, "\n")
}

func (h *host) prepare(c *config, repair ...string) (*update.Prepared, error) {
	h.attempts++
	request := update.Request{Attempt: fmt.Sprint(h.attempts), Target: c.rendered(h.t), Repair: repair}
	return h.engine.Prepare(h.t.Context(), request)
}

func (h *host) try(c *config, repair ...string) error {
	prepared, err := h.prepare(c, repair...)
	if err != nil {
		return err
	}
	if err := h.engine.Begin(h.t.Context(), prepared); err != nil {
		return err
	}
	return h.engine.Run(h.t.Context())
}

func (h *host) apply(c *config, repair ...string) {
	h.t.Helper()
	must(h.t, h.try(c, repair...))
	result := h.engine.State().Result
	equal(h.t, "result", result.State+result.Reason, mcv1.StateDone)
}

func (h *host) drift() []string {
	return h.engine.Drifted(slices.Sorted(maps.Keys(h.engine.State().Paths)))
}

const kubeletHeader = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"

// config builds a rendered.Config.
type config struct{ rendered.Config }

func empty() *config { return &config{} }

func (c *config) file(name, text string) *config {
	c.Files = append(c.Files, rendered.File{Node: ign.Node{Path: name}, Contents: []byte(text)})
	return c
}

func (c *config) appending(name, text string) *config {
	c.Files = append(c.Files, rendered.File{Node: ign.Node{Path: name}, Append: [][]byte{[]byte(text)}})
	return c
}

func (c *config) kubelet(text string) *config {
	return c.file(rendered.KubeletFile, kubeletHeader+text)
}

func (c *config) logLevel() *config {
	return c.file(rendered.ContainerdDir+"/90-ctrcfg-logLevel.toml", "[debug]\nlevel = \"debug\"\n")
}

func (c *config) mirror() *config {
	return c.file(rendered.ContainerdHostsDir+"/a.test/hosts.toml", "#")
}

func (c *config) link(name, target string) *config {
	c.Links = append(c.Links, ign.Link{Node: ign.Node{Path: name}, LinkEmbedded1: ign.LinkEmbedded1{Target: &target}})
	return c
}

func (c *config) hardLink(name, target string) *config {
	c.link(name, target).Links[len(c.Links)-1].Hard = ptr.To(true)
	return c
}

func (c *config) directory(name string, mode int) *config {
	c.Directories = append(c.Directories, ign.Directory{
		Node:               ign.Node{Path: name},
		DirectoryEmbedded1: ign.DirectoryEmbedded1{Mode: &mode},
	})
	return c
}

func (c *config) unit(name, contents string, enabled bool) *config {
	c.Units = append(c.Units, ign.Unit{Name: name, Enabled: &enabled})
	if contents != "" {
		c.Units[len(c.Units)-1].Contents = &contents
	}
	return c
}

func (c *config) keys(user string, keys ...ign.SSHAuthorizedKey) *config {
	c.Users = append(c.Users, ign.PasswdUser{Name: user, SSHAuthorizedKeys: keys})
	return c
}

func (c *config) arguments(arguments ...string) *config {
	c.KernelArguments = arguments
	return c
}

// restarting adds a rule that restarts a unit when the unit changes.
func (c *config) restarting(unit string) *config {
	restart := mcv1.Action{Type: mcv1.ActionRestart, Restart: &mcv1.Service{ServiceName: unit}}
	c.OnChange = append(c.OnChange, mcv1.ChangeRule{Unit: unit, Actions: []mcv1.Action{restart}})
	return c
}

// quiet makes every change that has no built-in rule need no action.
func (c *config) quiet() *config {
	c.OnChange = []mcv1.ChangeRule{{Path: "/", Actions: []mcv1.Action{{Type: mcv1.ActionNone}}}}
	return c
}

func (c *config) rendered(t T) *store.Rendered {
	slices.SortFunc(c.Files, func(a, b rendered.File) int { return strings.Compare(a.Path, b.Path) })
	slices.SortFunc(c.Links, func(a, b ign.Link) int { return strings.Compare(a.Path, b.Path) })
	slices.SortFunc(c.Directories, func(a, b ign.Directory) int { return strings.Compare(a.Path, b.Path) })
	slices.SortFunc(c.Units, func(a, b ign.Unit) int { return strings.Compare(a.Name, b.Name) })
	var object mcv1.MachineConfig
	var err error
	object.Name = mcv1.RenderedName("worker", c.Hash())
	object.Spec, err = c.Spec()
	must(t, err)
	data, err := json.Marshal(object)
	must(t, err)
	rendered, err := store.Parse(data)
	must(t, err)
	return rendered
}

const wanted = "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n"

// oldConfig and newConfig differ in every way that the agent knows.
func oldConfig() *config {
	return empty().file("/etc/motd", "old").file("/opt/a/b", "old").file("/etc/swap", "a file").
		appending("/etc/hosts", "\nold\n").unit("old.service", wanted, true).
		keys("core", "old").arguments("old").mirror()
}

func newConfig() *config {
	return empty().file("/etc/motd", "new").file("/etc/swap/now", "a directory").link("/opt/a", "/etc").
		appending("/etc/hosts", "\nnew\n").unit("cron.service", "", false).keys("core", "new").arguments("a=1", "a=1").
		kubelet("cpuManagerPolicy: static\nreservedSystemCPUs: '0'\n").logLevel()
}
