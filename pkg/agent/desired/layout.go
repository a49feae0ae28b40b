// Package desired works out what every path of one host should hold under a config,
// wiring included. It only reads the host. An error means that this host cannot run the config.
//
// Each concern has a file and a type of its own, and lays its paths out on a shared overlay.
package desired

import (
	"context"
	"slices"
	"strings"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/distro"
	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// Host is a host, and the paths that Laminate has there now.
type Host struct {
	Store   store.Store
	System  system.System
	Profile distro.Profile
	Facts   system.Facts
	Managed map[string]store.Managed
}

// Want is what one path should hold, in Written.
type Want struct {
	store.Managed
	// AppendedText has the sum in Appended.
	AppendedText []byte
}

// append adds text to the end of a file.
func (w *Want) append(text []byte) {
	w.Written = w.Written.WithData(slices.Concat(w.Written.Data, text))
	if w.Shared && len(text) > 0 {
		w.AppendedText = slices.Concat(w.AppendedText, text)
		w.Appended = disk.Sum(w.AppendedText)
	}
}

// Layout is keyed by canonical path.
type Layout struct {
	Wanted map[string]Want
	// Released has what goes back at each path that is no longer wanted.
	Released map[string]disk.Entry

	host    Host
	kubelet kubeletSetup
}

// Build lays a config out.
func (h Host) Build(ctx context.Context, config *rendered.Config) (Layout, error) {
	d := h.draft()
	d.paths.layOut(config, func(name string) bool { return !isPlacedByComponent(name) })
	d.units.layOut(config.Units)
	d.accounts.layOutSSHKeys(config.Users)
	d.kubelet.layOut(config)
	d.containerd.layOut(ctx, config)
	d.crio.layOut(config)
	layOutKernelArguments(d.files, h.Facts.BootTool, config)

	released := map[string]disk.Entry{}
	for name := range h.Managed {
		if _, wanted := d.files.wanted[name]; !wanted {
			released[name] = d.files.original(name)
		}
	}
	return Layout{Wanted: d.files.wanted, Released: released, host: h, kubelet: d.kubelet}, d.files.err
}

// isPlacedByComponent picks the files whose place or contents depend on other units and
// files, which the config may also change. Their component lays them out, after the rest.
func isPlacedByComponent(name string) bool {
	return rendered.IsKubeletDropIn(name) ||
		rendered.Beneath(name, rendered.ContainerdHostsDir) ||
		name == mirror.CRIOFile
}

// Unsupported names the features that the agent cannot apply once a config's files
// and units are in place.
func (h Host) Unsupported(ctx context.Context, config *rendered.Config) []string {
	d := h.draft()
	// A profile's checks read units and containerd's config, and the config may bring those.
	d.paths.layOut(config, func(name string) bool {
		return strings.Contains(name, "/systemd/system/") || name == h.Profile.Containerd.ConfigFile
	})
	// An error would stop all further layout. It may come only from the files left out here,
	// as with a hard link to one of them, and Build reports any that is real.
	d.files.err = nil
	d.units.layOut(config.Units)
	d.files.err = nil

	names := slices.Concat(actions.FixedFeatures(), h.Profile.Unsupported(ctx, d.host))
	if h.Facts.BootTool == "" {
		names = append(names, actions.FeatureKernelArguments)
	}
	slices.Sort(names)
	return names
}

// NodeName is the node's name if the profile can find it on the host, or else empty.
func (h Host) NodeName() string {
	if h.Profile.NodeName == nil {
		return ""
	}
	return h.Profile.NodeName(h.live().host)
}

// ContainerdEditor makes and recognises the wiring in this host's containerd files.
func (h Host) ContainerdEditor() formats.ContainerdEditor {
	return formats.ContainerdEditor{DropInDir: h.Profile.Containerd.DropInDir}
}
