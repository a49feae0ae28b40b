package desired

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"strings"

	"github.com/coreos/go-semver/semver"
	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/config/kinds/kubelet"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// sizingDropIn sorts just before rendered.KubeletFile, so explicit settings win.
const sizingDropIn = "89-laminate-sizing.conf"

var firstWithDropIns = semver.Version{Major: 1, Minor: 30}

func (v *view) kubeletTakesDropIns(ctx context.Context) bool {
	if v.Facts.Simulated {
		return true
	}
	// Behind a wrapper, neither the version nor the flags can be known.
	args := v.args(actions.Kubelet)
	return len(args) > 0 && path.Base(args[0]) == "kubelet" && !v.System.Version(ctx, args[0]).LessThan(firstWithDropIns)
}

func (v *view) kubelet(config *rendered.Config) {
	if !config.HasKubeletSettings() {
		return
	}
	dir := formats.Flag(v.args(actions.Kubelet), "config-dir")
	if dir == "" {
		dir = rendered.KubeletDir
		data, err := v.unit(actions.Kubelet).KubeletDropIn(dir, v.environment)
		if err != nil {
			v.fail("unit %q: %w", actions.Kubelet, err)
		}
		v.put(v.locate(rendered.KubeletWiringFile), Want{Managed: store.Managed{
			Written: plainFile(data), Source: rendered.KubeletWiringFile, Wires: actions.Kubelet,
		}})
	}
	for _, file := range config.Files {
		if rendered.IsKubeletDropIn(file.Path) {
			v.file(path.Join("/", dir, strings.TrimPrefix(file.Path, rendered.KubeletDir)), file)
		}
	}
	if config.AutoSizing() {
		name := v.locate(path.Join("/", dir, sizingDropIn))
		file := v.sizing()
		// New reservations need a drain, which no plan would announce. See Resized.
		if managed, found := v.Managed[name]; found {
			file = managed.Written
		}
		v.putAs(name, rendered.SizingFile, file)
	}
	v.checkKubeletStarts()
}

func (h Host) sizing() disk.Entry {
	return plainFile(formats.Sizing(h.Facts.MemoryBytes, h.Facts.CPUs))
}

// Resized returns the sizing drop-in, if the host's size now asks for another, with what
// it should hold. An error means that the kubelet would not start with that.
func (h Host) Resized() (name string, file disk.Entry, err error) {
	for name, managed := range h.Managed {
		if managed.Source == rendered.SizingFile && isKubeletSettings(name, managed) && managed.Written.Sum != h.sizing().Sum {
			v := h.liveKubelet()
			managed.Written = h.sizing()
			v.want(name, Want{Managed: managed})
			v.checkKubeletStarts()
			return name, managed.Written, v.err
		}
	}
	return "", disk.Entry{}, nil
}

func (v *view) checkKubeletStarts() {
	for _, conflict := range kubelet.Conflicts(v.kubeletSettings(v.args(actions.Kubelet))) {
		v.fail("the kubelet would not start with this host's settings (%s): %s", strings.Join(conflict.Keys, ", "), conflict.Message)
	}
}

// live is a view of the files as they are now.
func (h Host) live() *view {
	h.Managed = nil
	return h.view()
}

// KubeletRootDir is where the kubelet keeps its state.
func (h Host) KubeletRootDir() string {
	return cmp.Or(formats.Flag(h.live().args(actions.Kubelet), "root-dir"), "/var/lib/kubelet")
}

// ShedsPods reports whether the layout lowers maxPods below the number of pods on the
// host. A restarted kubelet would fail the excess, with no regard for disruption budgets.
func (l Layout) ShedsPods() bool {
	now := l.view.live()
	limit := l.view.maxPods()
	return limit < now.maxPods() && len(now.list(path.Join(l.view.KubeletRootDir(), "pods"))) > limit
}

func (v *view) maxPods() int {
	limit, _ := v.kubeletSettings(v.args(actions.Kubelet))["maxPods"].(float64)
	return cmp.Or(int(limit), rendered.DefaultMaxPods)
}

// KubeletHealthz is where the kubelet will answer, if anywhere. Files that cannot be
// read are left out, since the kubelet then shows by itself that it is not well.
func (h Host) KubeletHealthz() string {
	v := h.live()
	return formats.HealthzURL(v.kubeletSettings(v.args(actions.Kubelet)))
}

// liveKubelet is live, with Laminate's kubelet settings marked as wanted.
func (h Host) liveKubelet() *view {
	v := h.live()
	for name, managed := range h.Managed {
		if isKubeletSettings(name, managed) {
			managed.Written = v.load(name)
			v.want(name, Want{Managed: managed})
		}
	}
	return v
}

// CheckKubelet reports if a kubelet that runs with args has not got Laminate's settings.
func (h Host) CheckKubelet(args []string) error {
	v := h.liveKubelet()
	if len(v.wanted) > 0 && args != nil {
		v.kubeletSettings(args)
	}
	return v.err
}

func isKubeletSettings(name string, managed store.Managed) bool {
	if managed.Source == rendered.SizingFile {
		return path.Base(name) == sizingDropIn
	}
	return managed.Written.Kind == disk.File && (rendered.IsKubeletDropIn(name) || rendered.IsKubeletDropIn(managed.Source))
}

func (v *view) kubeletSettings(args []string) formats.Settings {
	all, ours := []byte("{}"), []byte("{}")
	if main := formats.Flag(args, "config"); main != "" && len(v.read(main)) > 0 {
		all = v.withMainDefaults(v.mergeKubeletFile(all, main))
	}
	read := map[string]bool{}
	if dir := formats.Flag(args, "config-dir"); dir != "" {
		for _, name := range v.dropInsBeneath(v.follow(dir)) {
			all, read[name] = v.mergeKubeletFile(all, name), true
			if want, found := v.wanted[name]; found && isKubeletSettings(name, want.Managed) {
				ours = v.mergeKubeletFile(ours, name)
			}
		}
	}
	for name, want := range v.wanted {
		if isKubeletSettings(name, want.Managed) && want.Written.Kind == disk.File && !read[name] {
			v.fail("the kubelet does not read %q; check for a --config-dir in its unit's drop-ins and environment files", name)
		}
	}
	var effective, wanted formats.Settings
	v.note(json.Unmarshal(all, &effective))
	v.note(json.Unmarshal(ours, &wanted))
	if key := formats.Overridden(wanted, effective); key != "" {
		v.fail("a later drop-in of this host's overrides the kubelet setting %q; remove the setting from one of them", key)
	}
	flags := formats.ApplyFlags(effective, args)
	if key := formats.Overridden(wanted, effective); key != "" {
		top, _, _ := strings.Cut(key, ".")
		v.fail("the kubelet's flag %s overrides the setting %q; remove the flag from this host", cmp.Or(flags[key], flags[top]), key)
	}
	return effective
}

func (v *view) withMainDefaults(main []byte) []byte {
	var settings formats.Settings
	v.note(json.Unmarshal(main, &settings))
	patch, err := json.Marshal(formats.MainDefaults(settings))
	v.note(err)
	merged, err := jsonpatch.MergePatch(main, patch)
	v.note(err)
	return merged
}

// dropInsBeneath lists files in the order in which the kubelet walks them.
func (v *view) dropInsBeneath(dir string) (files []string) {
	for _, name := range v.list(dir) {
		if name = path.Join(dir, name); v.stat(name).Kind == disk.Directory {
			files = append(files, v.dropInsBeneath(name)...)
		} else if strings.HasSuffix(name, ".conf") {
			files = append(files, name)
		}
	}
	return files
}

func (v *view) mergeKubeletFile(base []byte, name string) []byte {
	var settings formats.Settings
	patch, err := yaml.YAMLToJSON(v.read(name))
	if err == nil && json.Unmarshal(patch, &settings) == nil && formats.Overridden(kubelet.Header, settings) == "" {
		merged, err := jsonpatch.MergePatch(base, patch)
		if err == nil {
			return merged
		}
	}
	v.fail("the kubelet would not start: %q is not YAML with apiVersion %s and kind %s", name, kubelet.Header["apiVersion"], kubelet.Header["kind"])
	return base
}
