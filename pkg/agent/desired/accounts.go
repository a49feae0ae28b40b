package desired

import (
	"os"
	"path"
	"strconv"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/agent/disk"
)

type account struct {
	id, group int
	home      string
}

// account finds a user in /etc/passwd, or a group in /etc/group.
func (v *view) account(database, name string) account {
	for line := range strings.Lines(string(v.read(database))) {
		fields := append(strings.Split(strings.TrimSpace(line), ":"), make([]string, 5)...)
		if id, err := strconv.Atoi(fields[2]); err == nil && fields[0] == name {
			group, _ := strconv.Atoi(fields[3]) // a group has members there
			return account{id, group, fields[5]}
		}
	}
	if name == "root" {
		return account{home: "/root"}
	}
	if !v.Facts.Simulated {
		v.fail("%s on this host has no entry %q; create it, or use one that exists", database, name)
	}
	return account{os.Geteuid(), os.Getegid(), path.Join("/home", name)}
}

// styled gives an entry the owner and mode that a config asks for.
func (v *view) styled(entry disk.Entry, node ign.Node, mode *int) disk.Entry {
	if mode != nil {
		entry.Mode = uint32(*mode) & 0o7777
	}
	uid, gid := ptr.Deref(node.User.ID, entry.UID), ptr.Deref(node.Group.ID, entry.GID)
	if name := ptr.Deref(node.User.Name, ""); name != "" {
		uid = v.account("/etc/passwd", name).id
	}
	if name := ptr.Deref(node.Group.Name, ""); name != "" {
		gid = v.account("/etc/group", name).id
	}
	return ownedBy(entry, uid, gid)
}

func ownedBy(entry disk.Entry, uid, gid int) disk.Entry {
	if os.Geteuid() == 0 { // nobody else can give a file away
		entry.UID, entry.GID = uid, gid
	}
	return entry
}

func (v *view) sshKeys(users []ign.PasswdUser) {
	for _, user := range users {
		if len(user.SSHAuthorizedKeys) == 0 {
			continue
		}
		owner := v.account("/etc/passwd", user.Name)
		name := v.keysFile(owner)
		v.edit(name, ownedBy(disk.Owned(disk.File, 0o600), owner.id, owner.group), func(want *Want) {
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
// that every sshd reads. It follows no link in the home directory, where the user
// could aim one at any file.
func (v *view) keysFile(owner account) string {
	home := v.follow(owner.home)
	dir := path.Join(home, ".ssh")
	for _, name := range []string{home, dir} {
		if v.stat(name).Kind == disk.Absent {
			v.putAs(name, name, ownedBy(disk.Owned(disk.Directory, 0o700), owner.id, owner.group))
			want := v.wanted[name]
			want.Parent = true
			v.wanted[name] = want
		}
	}
	if fragment := path.Join(dir, "authorized_keys.d/ignition"); v.stat(fragment).Kind == disk.File {
		return fragment
	}
	return path.Join(dir, "authorized_keys")
}
