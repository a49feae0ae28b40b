package render

import (
	"regexp"
	"strings"
	"unicode"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// checkEntries finds the paths and modes that would harm a live node. Spec 2 may repeat
// a path, but only with the same kind of entry.
func (c *Content) checkEntries(allowRepeats bool) {
	storage := c.ignition.Storage
	seen := map[string]SettingKind{}
	place := func(kind SettingKind, path string, at *field.Path, removesTree bool) {
		c.checkPath(path, at, removesTree)
		earlier, repeated := seen[path]
		mayRepeat := allowRepeats && earlier == kind
		if repeated && !mayRepeat {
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
		place(KindDirectory, directory.Path, at, ptr.Deref(directory.Overwrite, false))
		c.checkMode(directory.Mode, at, 0o7777)
	}
	for i, link := range storage.Links {
		place(KindLink, link.Path, storagePath.Child("links").Index(i), true)
	}
}

// protected are the paths that a node cannot lose and stay in its cluster, and the
// agent's own record of the host.
var protected = []struct{ path, what string }{
	{"/etc/kubernetes/kubelet.conf", "the kubelet's kubeconfig on a kubeadm node" + useKubeletConfig},
	{"/etc/kubernetes/bootstrap-kubelet.conf", "one of kubeadm's kubeconfigs"},
	{"/etc/kubernetes/admin.conf", "one of kubeadm's kubeconfigs"},
	{"/etc/kubernetes/super-admin.conf", "one of kubeadm's kubeconfigs"},
	{"/etc/kubernetes/controller-manager.conf", "one of kubeadm's kubeconfigs"},
	{"/etc/kubernetes/scheduler.conf", "one of kubeadm's kubeconfigs"},
	{"/etc/kubernetes/pki", "the node's PKI; put your own certificates elsewhere"},
	{"/var/lib/kubelet/pki", "the node's PKI; put your own certificates elsewhere"},
	{"/var/lib/kubelet/config.yaml", "a file that kubeadm rewrites" + useKubeletConfig},
	{"/var/lib/kubelet/kubeadm-flags.env", "a file that kubeadm rewrites" + useKubeletConfig},
	{"/var/lib/laminate", "the agent's own state"},
	{"/opt/laminate", "the agent's own program"},
}

const useKubeletConfig = "; set kubelet settings with a KubeletConfig"

// Linux takes paths of 4,095 bytes, in names of 255.
const (
	maxPath = 4095
	maxName = 255
)

func isTooLong(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if len(name) > maxName {
			return true
		}
	}
	return len(path) > maxPath
}

// checkPath refuses an unusable or protected path. removesTree says that writing the entry
// removes whatever lies beneath its path.
func (c *Content) checkPath(path string, entry *field.Path, removesTree bool) {
	at := entry.Child("path")
	switch {
	case !strings.HasPrefix(path, "/"): // Ignition reports a relative path
		return
	case path == "/" || hasControl(path) || isTooLong(path):
		c.Findings.Errorf(at, "%.64q is not a usable path", path)
		return
	}
	for _, p := range protected {
		removesProtected := removesTree && rendered.Beneath(p.path, path)
		if removesProtected || rendered.Beneath(path, p.path) {
			c.Findings.Errorf(at, "a layer may not write %s, which is %s", p.path, p.what)
			return
		}
	}
}

// checkMode catches the commonest slip: 644 where 0644, or 420, was meant.
func (c *Content) checkMode(mode *int, entry *field.Path, most int) {
	switch {
	case mode == nil || *mode <= 0o777:
	case *mode > 0o7777: // Ignition reports such a mode
	case *mode <= 777:
		c.Findings.Errorf(entry.Child("mode"),
			"%d is read as a decimal number, which is mode %#o; write 0%d in YAML",
			*mode, *mode, *mode)
	case *mode > most:
		c.Findings.Errorf(entry.Child("mode"),
			"%#o has the setuid, setgid or sticky bit, which Ignition 3.5 does not set on a file",
			*mode)
	}
}

var (
	unitName    = regexp.MustCompile(`^[A-Za-z0-9:_.@\\-]+\.[a-z]+$`)
	accountName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]*\$?$`)
)

func isUnitName(name string) bool { return len(name) <= maxName && unitName.MatchString(name) }

func isFileName(name string) bool {
	return len(name) <= maxName && !strings.Contains(name, "/") && !hasControl(name)
}

// checkNames keeps names that become paths or command arguments harmless.
func (c *Content) checkNames() {
	for i, unit := range c.ignition.Systemd.Units {
		at := configPath.Child("systemd", "units").Index(i)
		if !isUnitName(unit.Name) {
			c.Findings.Errorf(at.Child("name"),
				"%.64q is not a unit name such as chronyd.service", unit.Name)
		}
		for j, dropin := range unit.Dropins {
			if !isFileName(dropin.Name) {
				c.Findings.Errorf(at.Child("dropins").Index(j).Child("name"),
					"%.64q is not a file name such as 10-limits.conf", dropin.Name)
			}
		}
	}
	for i, user := range c.ignition.Passwd.Users {
		if !accountName.MatchString(user.Name) {
			c.Findings.Errorf(configPath.Child("passwd", "users").Index(i).Child("name"),
				"%.64q is not a user name", user.Name)
		}
	}
}

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }
