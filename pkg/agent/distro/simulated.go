package distro

import (
	"context"
	"os"
	"path"
)

// StandIns supply the units and accounts that a host lacks. The zero value supplies none.
type StandIns struct {
	unit    func(name string) []byte
	account func(name string) Account
}

// Account is a user, or a group with only an ID.
type Account struct {
	ID, Group int
	Home      string
}

// Unit returns the text that stands in for a unit with no file.
func (s StandIns) Unit(name string) (text []byte, found bool) {
	if s.unit == nil {
		return nil, false
	}
	return s.unit(name), true
}

// Account returns what stands in for a user or group that the host does not list.
func (s StandIns) Account(name string) (account Account, found bool) {
	if s.account == nil {
		return Account{}, false
	}
	return s.account(name), true
}

// Simulated returns the profile of a directory that stands for a host of some kind. The
// directory may be empty: it counts as having every user and unit, and all that its kind can have.
func Simulated(kind Profile) Profile {
	simulated := kind
	simulated.Name = "simulated " + kind.Name
	simulated.StandIns.unit = func(name string) []byte {
		if text, found := kind.StockUnits[name]; found {
			return []byte(text)
		}
		return []byte("[Install]\nWantedBy=multi-user.target\n")
	}
	simulated.StandIns.account = func(name string) Account {
		return Account{ID: os.Geteuid(), Group: os.Getegid(), Home: path.Join("/home", name)}
	}
	for _, feature := range simulated.features() {
		if *feature.check != nil {
			*feature.check = func(context.Context, Host) bool { return true }
		}
	}
	if kind.Containerd.CommandLine != nil {
		simulated.Containerd.CommandLine = func(host Host) []string {
			if args := kind.Containerd.CommandLine(host); len(args) > 0 {
				return args
			}
			return []string{"containerd"}
		}
	}
	return simulated
}
