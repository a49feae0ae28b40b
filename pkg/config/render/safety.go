package render

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// checkEntries finds the paths and modes that would harm a live node. Spec 2 may repeat
// a path, but only with the same kind of entry.
func (c *Content) checkEntries(allowRepeats bool) {
	storage, seen := c.ignition.Storage, map[string]SettingKind{}
	place := func(kind SettingKind, path string, at *field.Path, removesTree bool) {
		if c.checkPath(path, at, removesTree); seen[path] != "" && (!allowRepeats || seen[path] != kind) {
			c.Findings.Errorf(at, "%v", ignerrors.ErrDuplicate)
		}
		seen[path] = kind
	}
	for i, file := range storage.Files {
		at := storagePath.Child("files").Index(i)
		place(KindFile, file.Path, at, true)
		c.checkMode(file.Mode, at, 0o777)
	}
	for i, directory := range storage.Directories {
		at := storagePath.Child("directories").Index(i)
		place(KindDirectory, directory.Path, at, directory.Overwrite != nil && *directory.Overwrite)
		c.checkMode(directory.Mode, at, 0o7777)
	}
	for i, link := range storage.Links {
		place(KindLink, link.Path, storagePath.Child("links").Index(i), true)
	}
}

// protected are the paths that a node cannot lose and stay in its cluster, and the
// agent's own record of the host.
var protected = []struct{ path, what string }{
	{"/etc/kubernetes/kubelet.conf", "the kubelet's kubeconfig on a kubeadm node; set kubelet settings with a KubeletConfig"},
	{"/etc/kubernetes/bootstrap-kubelet.conf", "one of kubeadm's kubeconfigs"},
	{"/etc/kubernetes/admin.conf", "one of kubeadm's kubeconfigs"},
	{"/etc/kubernetes/super-admin.conf", "one of kubeadm's kubeconfigs"},
	{"/etc/kubernetes/controller-manager.conf", "one of kubeadm's kubeconfigs"},
	{"/etc/kubernetes/scheduler.conf", "one of kubeadm's kubeconfigs"},
	{"/etc/kubernetes/pki", "the node's PKI; put your own certificates elsewhere"},
	{"/var/lib/kubelet/pki", "the node's PKI; put your own certificates elsewhere"},
	{"/var/lib/kubelet/config.yaml", "a file that kubeadm rewrites; set kubelet settings with a KubeletConfig"},
	{"/var/lib/kubelet/kubeadm-flags.env", "a file that kubeadm rewrites; set kubelet settings with a KubeletConfig"},
	{"/var/lib/laminate", "the agent's own state"},
	{"/opt/laminate", "the agent's own program"},
}

// Linux takes paths of 4,095 bytes, in names of 255.
const maxPath, maxName = 4095, 255

func isTooLong(path string) bool {
	return len(path) > maxPath || len(path) > maxName && slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return len(name) > maxName })
}

// checkPath takes whether the entry removes whatever lies beneath its path.
func (c *Content) checkPath(path string, entry *field.Path, removesTree bool) {
	at := entry.Child("path")
	switch {
	case !strings.HasPrefix(path, "/"): // Ignition reports it
		return
	case path == "/" || hasControl(path) || isTooLong(path):
		c.Findings.Errorf(at, "%.64q is not a usable path", path)
		return
	}
	for _, p := range protected {
		if rendered.Beneath(path, p.path) || removesTree && rendered.Beneath(p.path, path) {
			c.Findings.Errorf(at, "a layer may not write %s, which is %s", p.path, p.what)
			return
		}
	}
}

// checkMode catches the commonest slip: 644 where 0644, or 420, was meant.
func (c *Content) checkMode(mode *int, entry *field.Path, most int) {
	switch {
	case mode == nil || *mode <= 0o777 || *mode > 0o7777: // Ignition reports the last
	case *mode <= 777:
		c.Findings.Errorf(entry.Child("mode"), "%d is read as a decimal number, which is mode %#o; write 0%d in YAML", *mode, *mode, *mode)
	case *mode > most:
		c.Findings.Errorf(entry.Child("mode"), "%#o has the setuid, setgid or sticky bit, which Ignition 3.5 does not set on a file", *mode)
	}
}

var (
	unitName    = regexp.MustCompile(`^[A-Za-z0-9:_.@\\-]+\.[a-z]+$`)
	accountName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]*\$?$`)
)

func isUnitName(name string) bool { return len(name) <= maxName && unitName.MatchString(name) }

// checkNames keeps names that become paths or command arguments harmless.
func (c *Content) checkNames() {
	for i, unit := range c.ignition.Systemd.Units {
		at := configPath.Child("systemd", "units").Index(i)
		if !isUnitName(unit.Name) {
			c.Findings.Errorf(at.Child("name"), "%.64q is not a unit name such as chronyd.service", unit.Name)
		}
		for j, dropin := range unit.Dropins {
			if strings.Contains(dropin.Name, "/") || hasControl(dropin.Name) || len(dropin.Name) > maxName {
				c.Findings.Errorf(at.Child("dropins").Index(j).Child("name"), "%.64q is not a file name such as 10-limits.conf", dropin.Name)
			}
		}
	}
	for i, user := range c.ignition.Passwd.Users {
		if !accountName.MatchString(user.Name) {
			c.Findings.Errorf(configPath.Child("passwd", "users").Index(i).Child("name"), "%.64q is not a user name", user.Name)
		}
	}
}

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }
