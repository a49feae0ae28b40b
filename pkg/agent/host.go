package agent

import (
	"errors"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/distro"
	"github.com/laminate-project/laminate/pkg/agent/system"
)

// Host is a machine's files, its services and its kind.
type Host struct {
	Disk    *disk.Disk
	System  system.System
	Profile distro.Profile
}

// OpenHost returns this machine or, given a root, a simulated one. A simulated host is
// of the kind that the files beneath its root show.
func OpenHost(root string) (Host, error) {
	if root != "" {
		host, err := openFiles(root)
		if err != nil {
			return Host{}, err
		}
		host.System = system.Simulated{Disk: host.Disk}
		host.Profile = distro.Simulated(host.Profile)
		return host, nil
	}
	// This comes first, so that nothing is written to a machine that the agent cannot run on.
	systemd, err := system.NewSystemd()
	if err != nil {
		return Host{}, err
	}
	host, err := openFiles("/")
	host.System = systemd
	return host, err
}

func openFiles(root string) (Host, error) {
	d, err := disk.Open(root)
	if err != nil {
		return Host{}, err
	}
	profile, err := distro.Detect(d)
	if err != nil {
		return Host{}, errors.Join(err, d.Close())
	}
	return Host{Disk: d, Profile: profile}, nil
}
