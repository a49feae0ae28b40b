// Package desired works out what every path of one host should hold under a config,
// wiring included. It only reads. An error means that this host cannot run the config.
package desired

import (
	"context"
	"slices"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/formats"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

const grubDefaultsFile = "/etc/default/grub.d/zz-laminate.cfg"

// Host is a host, and the paths that Laminate has there now.
type Host struct {
	Store   store.Store
	System  system.System
	Facts   system.Facts
	Managed map[string]store.Managed
}

// Want is what one path should hold, in Written.
type Want struct {
	store.Managed
	// AppendedText has the sum in Appended.
	AppendedText []byte
}

// Layout is keyed by canonical path.
type Layout struct {
	Wanted map[string]Want
	// Released has what goes back at each path that is no longer wanted.
	Released map[string]disk.Entry

	view *view
}

// Build lays a config out.
func (h Host) Build(ctx context.Context, config *rendered.Config) (Layout, error) {
	v := h.view()
	// Where these go depends on units and files that the config may also change.
	v.nodes(config, func(name string) bool {
		return !rendered.IsKubeletDropIn(name) && !rendered.Beneath(name, rendered.ContainerdHostsDir) && name != mirror.CRIOFile
	})
	v.units(config.Units)
	v.sshKeys(config.Users)
	v.kubelet(config)
	v.containerd(ctx, config)
	v.registries(config)
	v.kernelArguments(rendered.SplitKernelArguments(config.KernelArguments...))
	released := map[string]disk.Entry{}
	for name := range h.Managed {
		if _, wanted := v.wanted[name]; !wanted {
			released[name] = v.original(name)
		}
	}
	return Layout{Wanted: v.wanted, Released: released, view: v}, v.err
}

// Unsupported names the features that the agent cannot apply once a config's files
// and units are in place.
func (h Host) Unsupported(ctx context.Context, config *rendered.Config) []string {
	v := h.view()
	v.nodes(config, func(name string) bool { return strings.Contains(name, "/systemd/system/") })
	v.units(config.Units)
	v.err = nil // Build reports it
	names := actions.FixedFeatures()
	for name, supported := range map[string]bool{
		actions.FeatureKernelArguments: h.Facts.BootTool != "",
		actions.FeatureKubeletDropIns:  v.kubeletTakesDropIns(ctx),
		actions.FeatureContainerd:      h.Facts.Simulated || v.unitFile(actions.Containerd) != "",
		actions.FeatureCRIO:            h.Facts.Simulated || v.unitFile(actions.CRIO) != "",
	} {
		if !supported {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// nodes lays out the directories and links, and those files whose path is picked.
func (v *view) nodes(config *rendered.Config, pick func(string) bool) {
	for _, link := range config.Links {
		if !ptr.Deref(link.Hard, false) {
			v.link(link.Node, ptr.Deref(link.Target, ""))
		}
	}
	for _, dir := range config.Directories {
		v.directory(dir)
	}
	for _, file := range config.Files {
		if pick(file.Path) {
			v.file(file.Path, file)
		}
	}
	for _, link := range config.Links {
		if ptr.Deref(link.Hard, false) {
			v.hardLink(link)
		}
	}
}

func (v *view) putAs(name, source string, entry disk.Entry) {
	v.put(name, Want{Managed: store.Managed{Source: source, Written: entry}})
}

// plainFile is one that everyone may read.
func plainFile(data []byte) disk.Entry {
	return disk.Owned(disk.File, rendered.DefaultFileMode).WithData(data)
}

func (v *view) text(name string, data []byte) { v.putAs(v.locate(name), name, plainFile(data)) }

func (v *view) link(node ign.Node, target string) {
	entry := disk.Owned(disk.Link, 0)
	entry.Target = target
	v.putAs(v.locate(node.Path), node.Path, v.styled(entry, node, nil))
}

func (v *view) hardLink(link ign.Link) {
	target := v.follow(ptr.Deref(link.Target, ""))
	entry := v.load(target)
	if entry.Kind != disk.File {
		v.fail("the hard link %q needs a file at %q", link.Path, target)
	}
	entry.Target = target
	v.putAs(v.locate(link.Path), link.Path, entry)
}

func (v *view) directory(dir ign.Directory) {
	name := v.follow(dir.Path)
	entry := v.stat(name)
	if entry.Kind != disk.Directory {
		name, entry = v.locate(dir.Path), disk.Owned(disk.Directory, 0o755)
	}
	v.putAs(name, dir.Path, v.styled(entry, dir.Node, dir.Mode))
}

// file lays a file out at a path, which is its own unless the host reads another directory.
func (v *view) file(name string, file rendered.File) {
	blank := disk.Owned(disk.File, rendered.DefaultFileMode)
	if file.Contents != nil {
		v.putAs(v.locate(name), file.Path, v.styled(blank.WithData(file.Text()), file.Node, file.Mode))
		return
	}
	v.edit(v.follow(name), blank, func(want *Want) {
		want.Source = file.Path
		want.append(file.Text())
		want.Written = v.styled(want.Written, file.Node, file.Mode)
	})
}

func (v *view) kernelArguments(arguments []string) {
	switch {
	case len(arguments) == 0:
	case v.Facts.BootTool == system.Grubby:
		v.note(formats.CheckForGrubby(arguments))
	case v.Facts.BootTool == system.UpdateGRUB:
		data, err := formats.GRUBDefaults(arguments)
		v.note(err)
		v.text(grubDefaultsFile, data)
	}
}
