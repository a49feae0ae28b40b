package desired

import (
	"path"
	"strconv"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/distro"
	"github.com/laminate-project/laminate/pkg/agent/store"
)

const (
	usersFile  = "/etc/passwd"
	groupsFile = "/etc/group"
)

// accounts finds the host's users and groups, and lays out their SSH keys.
type accounts struct {
	files    *overlay
	standIns distro.StandIns
}

// find looks a name up in usersFile or groupsFile.
func (a accounts) find(database, name string) distro.Account {
	for line := range strings.Lines(string(a.files.read(database))) {
		// A group's line, or a damaged one, has fewer fields than are read here.
		fields := append(strings.Split(strings.TrimSpace(line), ":"), make([]string, 5)...)
		if id, err := strconv.Atoi(fields[2]); err == nil && fields[0] == name {
			group, _ := strconv.Atoi(fields[3]) // a group has members there
			return distro.Account{ID: id, Group: group, Home: fields[5]}
		}
	}
	if name == "root" {
		return distro.Account{Home: "/root"}
	}
	account, found := a.standIns.Account(name)
	if !found {
		a.files.fail("%s on this host has no entry %q; create it, or use one that exists", database, name)
	}
	return account
}

// withAccess gives an entry the owner and mode that a config asks for.
func (a accounts) withAccess(entry disk.Entry, asked ign.Node, mode *int) disk.Entry {
	if mode != nil {
		entry.Mode = uint32(*mode) & 0o7777
	}
	uid, gid := ptr.Deref(asked.User.ID, entry.UID), ptr.Deref(asked.Group.ID, entry.GID)
	if name := ptr.Deref(asked.User.Name, ""); name != "" {
		uid = a.find(usersFile, name).ID
	}
	if name := ptr.Deref(asked.Group.Name, ""); name != "" {
		gid = a.find(groupsFile, name).ID
	}
	return ownedBy(entry, uid, gid)
}

func ownedBy(entry disk.Entry, uid, gid int) disk.Entry {
	if disk.CanSetOwners() {
		entry.UID, entry.GID = uid, gid
	}
	return entry
}

func (a accounts) layOutSSHKeys(users []ign.PasswdUser) {
	for _, user := range users {
		if len(user.SSHAuthorizedKeys) == 0 {
			continue
		}
		owner := a.find(usersFile, user.Name)
		blank := ownedBy(disk.Owned(disk.File, 0o600), owner.ID, owner.Group)
		a.files.edit(a.keysFile(owner), blank, func(want *Want) {
			if data := want.Written.Data; len(data) > 0 && data[len(data)-1] != '\n' {
				want.append([]byte("\n"))
			}
			for _, key := range user.SSHAuthorizedKeys {
				want.append([]byte(strings.TrimSuffix(string(key), "\n") + "\n"))
			}
		})
	}
}

// keysFile is Ignition's fragment on a host that has one, and otherwise the file
// that every sshd reads. No link in the home directory is followed, since the user
// could aim one at any file.
func (a accounts) keysFile(owner distro.Account) string {
	home := a.files.follow(owner.Home)
	dir := path.Join(home, ".ssh")
	for _, name := range []string{home, dir} {
		if a.files.stat(name).Kind == disk.Absent {
			private := ownedBy(disk.Owned(disk.Directory, 0o700), owner.ID, owner.Group)
			a.files.put(name, Want{Managed: store.Managed{Written: private, Parent: true}})
		}
	}
	if fragment := path.Join(dir, "authorized_keys.d/ignition"); a.files.stat(fragment).Kind == disk.File {
		return fragment
	}
	return path.Join(dir, "authorized_keys")
}
