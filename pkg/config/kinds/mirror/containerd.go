package mirror

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/laminate-project/laminate/pkg/config/rendered"
)

func hostsFile(host string) string {
	return path.Join(rendered.ContainerdHostsDir, host, "hosts.toml")
}

// writeHosts writes the hosts.toml of a source, which is a whole registry.
// containerd tries each host in the order written, and then the server.
func (c *combiner) writeHosts(s *source) {
	mirrors := c.oneOrder(s)
	resolvers := places(s.mirrors[byTag])
	settings := func(mirror string) string {
		text := `capabilities = ["pull"]` + "\n"
		if _, resolves := resolvers[mirror]; resolves {
			text = `capabilities = ["pull", "resolve"]` + "\n"
		}
		if mirror != hostOf(mirror) {
			text += "override_path = true\n"
		}
		return text
	}
	text := []byte(Header)
	last := len(mirrors) - 1
	switch {
	case s.blocked && last >= 0: // the server is the source unless another takes its place
		text = fmt.Appendf(text, "server = %q\n%s", endpoint(mirrors[last]), settings(mirrors[last]))
		mirrors = mirrors[:last]
	case s.blocked:
		text = fmt.Appendf(text, "server = %q\ncapabilities = [\"push\"]\n", endpoint(s.name))
	}
	for _, mirror := range mirrors {
		text = fmt.Appendf(text, "\n[host.%q]\n%s", endpoint(mirror), settings(mirror))
	}
	if len(mirrors) == 0 { // containerd 1.6 ignores a file with no such table, and goes to the source
		text = append(text, "\n[host]\n"...)
	}
	// Each directory gets the file, or one that the host has could hide the others.
	for _, dir := range HostDirectories(s.name) {
		c.Files[hostsFile(dir)] = text
	}
}

// HostDirectories returns the names under which containerd looks for a registry, in its order.
func HostDirectories(registry string) []string {
	if host, port, hasPort := strings.Cut(registry, ":"); hasPort {
		return []string{host + "_" + port + "_", registry}
	}
	return []string{registry}
}

// oneOrder returns the one list that containerd has for both kinds of pull, and
// warns the sets of what they lose.
func (c *combiner) oneOrder(s *source) []string {
	forDigests := places(s.mirrors[byDigest])
	isForDigests := func(mirror string) bool {
		_, listed := forDigests[mirror]
		return listed
	}
	rank := func(mirror string) int {
		if isForDigests(mirror) {
			return 0
		}
		return 1
	}
	digestsFirst := func(a, b string) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) }
	mirrors := interleave(s.mirrors[:], digestsFirst)
	place := places(mirrors)
	for kind, entries := range s.entries {
		if !keepsOrder(s.mirrors[kind], place) {
			c.warn(entries[0], "mirrors",
				"containerd has one order for the digest and tag mirrors of %s, and the sets disagree on it", s.name)
		}
	}
	for _, e := range s.entries[byTag] {
		tagOnly := slices.DeleteFunc(slices.Clone(e.Mirrors), isForDigests)
		if len(tagOnly) > 0 {
			c.warn(e, "mirrors", "containerd has no tag-only mirrors, so it also asks %s for digests; "+
				"list the same in an ImageDigestMirrorSet to confirm that", strings.Join(tagOnly, ", "))
		}
	}
	return mirrors
}

// endpoint is the URL of a mirror. A namespace comes after /v2, which needs override_path.
func endpoint(mirror string) string {
	host, namespace, hasNamespace := strings.Cut(mirror, "/")
	if host == "docker.io" {
		host = "registry-1.docker.io"
	}
	if hasNamespace {
		return "https://" + host + "/v2/" + namespace
	}
	return "https://" + host
}
