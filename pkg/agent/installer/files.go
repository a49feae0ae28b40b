// Package installer puts the agent on a host, upgrades it and takes it off again. It
// never talks to the API server, and every step is safe to repeat after an interruption.
package installer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/node/actions"
	"github.com/laminate-project/laminate/templates"
)

// slot is where one version of the agent lies.
type slot struct{ program, unit string }

var (
	active = slot{templates.AgentPath, rendered.UnitDir + "/" + templates.AgentUnitName}
	// previous is filled only while a new agent is on trial.
	previous = slot{templates.AgentPath + ".previous", templates.AgentPath + ".previous.service"}
)

const enableLink = rendered.UnitDir + "/multi-user.target.wants/" + templates.AgentUnitName

// Host is a machine, or a directory that stands for one.
type Host struct {
	Disk   *disk.Disk
	System system.System
}

// Release is one version of the agent.
type Release struct{ Program, Unit []byte }

func (r Release) equal(other Release) bool {
	return bytes.Equal(r.Program, other.Program) && bytes.Equal(r.Unit, other.Unit)
}

// locate follows the links above a path, within the host.
func (h Host) locate(name string) (string, error) {
	dir, err := disk.Resolve(path.Dir(name), h.Disk.Stat)
	return path.Join(dir, path.Base(name)), err
}

func (h Host) read(name string) (disk.Entry, error) {
	name, err := h.locate(name)
	if err != nil {
		return disk.Entry{}, err
	}
	return h.Disk.Read(name)
}

// load returns a release with no program if the slot is empty.
func (h Host) load(s slot) (Release, error) {
	program, errProgram := h.read(s.program)
	unit, errUnit := h.read(s.unit)
	if unit.Kind == disk.Link && unit.Target == os.DevNull {
		return Release{}, fmt.Errorf("%s is masked on this host; unmask it to go on", templates.AgentUnitName)
	}
	return Release{program.Data, unit.Data}, errors.Join(errProgram, errUnit)
}

// store writes the program last, since the program is what shows that the slot is filled.
func (h Host) store(ctx context.Context, s slot, r Release) error {
	for _, file := range []struct {
		name string
		data []byte
		mode fs.FileMode
	}{{s.unit, r.Unit, 0o644}, {s.program, r.Program, 0o755}} {
		if err := h.create(file.name, func(outside string) error {
			return renameio.WriteFile(outside, file.data, file.mode,
				renameio.WithTempDir(filepath.Dir(outside)), renameio.WithStaticPermissions(file.mode))
		}); err != nil {
			return err
		}
	}
	return h.System.Relabel(ctx, []string{s.unit, s.program})
}

// create does not use Disk.Write, whose staging directory is the running agent's.
func (h Host) create(name string, write func(outside string) error) error {
	name, err := h.locate(name)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(h.Disk.Outside(path.Dir(name)), 0o755); err != nil {
		return err
	}
	return write(h.Disk.Outside(name))
}

func (h Host) delete(names ...string) error {
	for _, name := range names {
		name, err := h.locate(name)
		if err == nil {
			err = h.Disk.Write(name, disk.Entry{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h Host) reloadUnits(ctx context.Context) error {
	return h.System.Do(ctx, actions.DaemonReload)
}

func (h Host) restart(ctx context.Context) error {
	return h.System.Do(ctx, actions.RestartOf(templates.AgentUnitName))
}
