// Package distro describes the kinds of host that the agent knows, one profile each.
//
// Plans speak of components and logical paths. A profile says which units run the
// components, where their files really are, how to make them read Laminate's settings,
// and what the host cannot do. The package only reads the host.
package distro

import (
	"errors"

	"github.com/laminate-project/laminate/pkg/agent/disk"
)

// profiles are tried in order. Kubeadm comes last, since it fits any host.
var profiles = []Profile{
	Kubeadm(),
}

// Detect returns the profile of the host on a disk.
func Detect(d *disk.Disk) (Profile, error) { return firstMatch(d, profiles) }

func firstMatch(d *disk.Disk, candidates []Profile) (Profile, error) {
	for _, profile := range candidates {
		matches, err := hasAll(d, profile.Markers)
		if matches || err != nil {
			return profile, err
		}
	}
	return Profile{}, errors.New("no profile fits this host")
}

func hasAll(d *disk.Disk, paths []string) (bool, error) {
	for _, name := range paths {
		canonical, err := disk.Resolve(name, d.Stat)
		if err != nil {
			return false, err
		}
		entry, err := d.Stat(canonical)
		if err != nil || entry.Kind == disk.Absent {
			return false, err
		}
	}
	return true, nil
}
