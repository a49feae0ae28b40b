package desired

import (
	"cmp"
	"path"
	"strings"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/distro"
	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/pkg/config/kinds/kubelet"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// sizingDropIn sorts just before rendered.KubeletFile, so explicit settings win.
const sizingDropIn = "89-laminate-sizing.conf"

// kubeletSetup lays out the kubelet's drop-ins and wiring.
type kubeletSetup struct {
	files   *overlay
	paths   configPaths
	host    distro.Host
	profile distro.Kubelet
	facts   system.Facts
}

func (k kubeletSetup) layOut(config *rendered.Config) {
	if len(actions.WiredDirs(actions.Kubelet, config)) == 0 {
		return
	}
	dir := k.flag("config-dir")
	if dir == "" {
		dir = k.profile.DropInDir
		k.wire()
	}
	dir = path.Join("/", dir)
	for _, file := range config.Files {
		if rendered.IsKubeletDropIn(file.Path) {
			k.paths.file(path.Join(dir, strings.TrimPrefix(file.Path, rendered.KubeletDir)), file)
		}
	}
	if config.AutoSizing() {
		name := k.files.locate(path.Join(dir, sizingDropIn))
		file := sizingFor(k.facts)
		// New reservations need a drain, which no plan would announce. See Resized.
		if managed, found := k.files.managed[name]; found {
			file = managed.Written
		}
		k.files.putAs(name, rendered.SizingFile, file)
	}
	k.checkStarts()
}

func (k kubeletSetup) wire() {
	if k.profile.Wire == nil {
		k.files.fail("the kubelet reads no drop-ins; give it a --config-dir by hand")
		return
	}
	file, err := k.profile.Wire(k.host, k.profile.DropInDir)
	if err != nil {
		k.files.note(err)
		return
	}
	putWiring(k.files, file, store.Managed{Source: rendered.KubeletWiringFile, Wires: actions.Kubelet.Service()})
}

func (k kubeletSetup) flag(name string) string {
	return formats.Flag(k.profile.CommandLine(k.host), name)
}

func (k kubeletSetup) settings() formats.Settings {
	return kubeletSettings(k.files, k.profile.CommandLine(k.host))
}

func (k kubeletSetup) rootDir() string { return cmp.Or(k.flag("root-dir"), k.profile.RootDir) }

// maxPods is zero if it is not set.
func (k kubeletSetup) maxPods() int64 {
	limit, _ := k.settings()["maxPods"].(float64)
	return int64(limit)
}

func (k kubeletSetup) checkStarts() {
	for _, conflict := range kubelet.Conflicts(k.settings()) {
		k.files.fail("the kubelet would not start with this host's settings (%s): %s",
			strings.Join(conflict.Keys, ", "), conflict.Message)
	}
}

func sizingFor(facts system.Facts) disk.Entry {
	return plainFile(formats.Sizing(facts.MemoryBytes, facts.CPUs))
}

// Resized returns the sizing drop-in and its new contents, if the host's size has changed.
// An error means that the kubelet would not start with the new contents.
func (h Host) Resized() (name string, file disk.Entry, err error) {
	file = sizingFor(h.Facts)
	for name, managed := range h.Managed {
		isSizing := managed.Source == rendered.SizingFile && isKubeletSettings(name, managed)
		if isSizing && managed.Written.Sum != file.Sum {
			live := h.liveKubelet()
			managed.Written = file
			live.files.want(name, Want{Managed: managed})
			live.checkStarts()
			return name, file, live.files.err
		}
	}
	return "", disk.Entry{}, nil
}

// KubeletRootDir is where the kubelet keeps its state.
func (h Host) KubeletRootDir() string { return h.live().kubelet.rootDir() }

// NeedsDrainForPods reports whether the host runs more pods than the layout's maxPods
// allows, so that the planned actions need a drain first.
func (l Layout) NeedsDrainForPods(planned []actions.Action) bool {
	now := l.host.live().kubelet
	limit, drainsAbove := actions.MaxPodsDrain(planned, now.maxPods(), l.kubelet.maxPods())
	if !drainsAbove {
		return false
	}
	pods := now.files.list(path.Join(now.rootDir(), "pods"))
	return int64(len(pods)) > limit
}

// KubeletHealthz is where the kubelet will answer, if anywhere. Files that cannot be
// read are left out, since the kubelet then shows by itself that it is not well.
func (h Host) KubeletHealthz() string { return h.Profile.Kubelet.Healthz(h.live().kubelet.settings()) }

// CheckKubelet reports if a kubelet that runs with args has not got Laminate's settings.
func (h Host) CheckKubelet(args []string) error {
	files := h.liveKubelet().files
	if len(files.wanted) > 0 && args != nil {
		kubeletSettings(files, args)
	}
	return files.err
}

// liveKubelet is the kubelet as it is now, with Laminate's drop-ins marked as wanted.
func (h Host) liveKubelet() kubeletSetup {
	live := h.live().kubelet
	for name, managed := range h.Managed {
		if isKubeletSettings(name, managed) {
			managed.Written = live.files.load(name)
			live.files.want(name, Want{Managed: managed})
		}
	}
	return live
}
