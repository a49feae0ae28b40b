package update_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/coreos/go-semver/semver"

	"github.com/laminate-project/laminate/pkg/agent/system"
	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

func mirrored(runtime mcv1.ContainerRuntime, rules ...configv1.MirrorRule) *config {
	result := empty()
	for path, text := range mirror.Combine([]mirror.Set{{Rules: rules}}, runtime).Files {
		result.file(path, string(text))
	}
	return result
}

func TestGeneratedHostsKeepTheHostsOwnSettings(t *testing.T) {
	const dir = rendered.ContainerdHostsDir + "/"
	const ours = "[host.\"https://m.test/v2/s\"]\ncapabilities = ['pull']\noverride_path = true\n"
	const own = "server = 'http://s.test:80'\nca = 'own.pem'\n[host.'https://z.test']\n" +
		"[host.'https://a.test']\nskip_verify = true\n[host.'https://a.test'.header]\nk = 'v'\n"
	for name, c := range map[string]struct {
		files        map[string]string
		policy, want string
	}{
		"nothing": {want: "\n[host.\"https://m.test/v2/s\"]\ncapabilities = [\"pull\"]\noverride_path = true\n"},
		"the source's file": {files: map[string]string{dir + "s.test:80/hosts.toml": own},
			want: "ca = '" + dir + "s.test:80/own.pem'\nserver = 'http://s.test:80'\n\n[host]\n\n" + ours +
				"\n[host.\"https://z.test\"]\n\n[host.\"https://a.test\"]\nheader = {k = 'v'}\nskip_verify = true\n"},
		"the source's certificates": {
			files: map[string]string{dir + "s.test_80_/c.cert": "", dir + "s.test_80_/c.key": ""},
			want:  "client = [['" + dir + "s.test_80_/c.cert', '" + dir + "s.test_80_/c.key']]\n\n[host]\n\n" + ours,
		},
		"a default": {files: map[string]string{dir + "_default/hosts.toml": "[host.'http://cache.test']"},
			want: "\n[host]\n\n" + ours + "\n[host.\"http://cache.test\"]\n"},
		"the same mirror, for more": {
			files: map[string]string{
				dir + "s.test:80/hosts.toml": "[host.'https://m.test/v2/s']\ncapabilities = ['resolve']",
			},
			want: "\n[host]\n\n" + strings.Replace(ours, "'pull'", "'pull', 'resolve'", 1),
		},
		"a file that containerd ignores": {
			files: map[string]string{dir + "s.test:80/hosts.toml": "capabilities = ['pul']"},
			want:  "\n[host.\"https://m.test/v2/s\"]\ncapabilities = [\"pull\"]\noverride_path = true\n",
		},
		"a mirror on plain HTTP": {files: map[string]string{dir + "m.test/hosts.toml": "server = 'http://m.test'"},
			want: "\n[host]\n\n" + strings.Replace(ours, "https", "http", 1)},
		"the mirror's CA, and no way to the source": {
			files:  map[string]string{dir + "m.test/ca.crt": "", dir + "s.test:80/hosts.toml": own},
			policy: configv1.NeverContactSource,
			want: "ca = ['" + dir + "m.test/ca.crt']\ncapabilities = ['pull']\n" +
				"override_path = true\nserver = 'https://m.test/v2/s'\n\n[host]\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			rule := configv1.MirrorRule{
				Source:             "s.test:80",
				Mirrors:            []string{"m.test/s"},
				MirrorSourcePolicy: c.policy,
			}
			mirrors := func() *config { return mirrored(mcv1.RuntimeContainerd, rule) }
			h := newHost(t, kubeadmHost, c.files)
			h.apply(empty())
			before := h.snapshot()
			// The second update must not take the first one's file for the host's.
			for _, next := range []*config{mirrors(), mirrors().file("/etc/a", "")} {
				h.apply(next)
				for _, spelling := range []string{"s.test:80", "s.test_80_"} {
					var settings string
					for line := range strings.Lines(h.read(dir + spelling + "/hosts.toml")) {
						if !strings.HasPrefix(line, "#") {
							settings += line
						}
					}
					equal(t, spelling, settings, c.want)
				}
			}
			h.apply(empty())
			equal(t, "the host after removal", h.snapshot(), before)
		})
	}
}

type containerdRelease struct {
	system.Simulated
	release string
}

func (c containerdRelease) Version(context.Context, string) semver.Version {
	return *semver.New(c.release)
}

func TestEachContainerdReadsTheMirrors(t *testing.T) {
	const grpc, images = "plugins.\"io.containerd.grpc.v1.cri\"", "plugins.\"io.containerd.cri.v1.images\""
	const one = `config_path = "/etc/containerd/certs.d"`
	const both = `config_path = "/etc/containerd/certs.d:/etc/docker/certs.d"`
	const local = "version = 3\n[" + images + "]\ndiscard_unpacked_layers = true\n"
	for name, c := range map[string]struct {
		release, root, table, setting string
		dockerCA                      bool
	}{
		"1.7 reads a list": {
			"1.7.0",
			"version = 2\n[" + grpc + ".registry]\n" + both,
			grpc,
			both,
			true,
		},
		"the transfer service reads none": {
			"2.1.0",
			"version = 3\n[" + images + ".registry]\n" + both,
			images,
			one,
			false,
		},
		"local pulls read a list": {
			"2.1.0",
			local + "[" + images + ".registry]\n" + both,
			images,
			both,
			true,
		},
		"2.2 has a list by default":            {"2.2.0", local, images, both, true},
		"1.x with no version has short names":  {"1.7.0", "", "plugins.cri", one, false},
		"2.x with no version takes long names": {"2.0.0", "[" + grpc + "]\nsandbox_image = 'a'\n", grpc, one, false},
		"2.x takes a later version's table": {
			"2.0.0",
			"version = 2\n[" + images + ".registry]\n",
			images,
			one,
			false,
		},
		"1.6 finds no relative glob": {"1.6.20", "version = 2\nimports = ['own/*']\n", grpc, one, false},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, map[string]string{
				configTOML:                          c.root,
				"/etc/docker/certs.d/s.test/ca.crt": "",
				"/etc/containerd/own/a":             "[" + grpc + "]",
			})
			h.restartAs(func(s system.Simulated) system.System { return containerdRelease{s, c.release} })
			rule := configv1.MirrorRule{Source: "s.test", Mirrors: []string{"m.test"}}
			h.apply(mirrored(mcv1.RuntimeContainerd, rule))
			unmarked := strings.ReplaceAll(h.read(configTOML), "] # added by Laminate", "]")
			unindented := strings.ReplaceAll(unmarked, "\n  ", "\n")
			contains(t, "config.toml", unindented, c.table+".registry]\n"+c.setting)
			hosts := h.read(rendered.ContainerdHostsDir + "/s.test/hosts.toml")
			equal(t, "the CA in the second directory", strings.Contains(hosts, "/etc/docker"), c.dockerCA)
			h.apply(empty())
			equal(t, "config.toml after removal", h.read(configTOML), c.root)
		})
	}
}

func TestCRIOKeepsTheHostsOwnTables(t *testing.T) {
	const conf = "/etc/containers/registries.conf"
	rule := func(source string) configv1.MirrorRule {
		return configv1.MirrorRule{Source: source, Mirrors: []string{"m.test"}}
	}
	mirrors := func() *config { return mirrored(mcv1.RuntimeCRIO, rule("s.test"), rule("t.test")).quiet() }
	h := hostOn(t, mirrors())
	equal(t, "with nothing to keep", h.read(mirror.CRIOFile), string(mirrors().Files[0].Contents))

	h.put(conf, "[[registry]]\nlocation = 's.test'\nblocked = true")
	h.apply(mirrors().file("/etc/a", ""))
	contains(t, "after an edit by hand", h.read(mirror.CRIOFile), "blocked = true")
	equal(t, "actions and drift", fmt.Sprint(h.actions(), h.drift()), "[reload crio.service] []")
	h.apply(mirrors().file("/etc/b", ""))
	equal(t, "actions", h.actions(), "[]")

	for want, c := range map[string]*config{
		"a later drop-in":     mirrors().file(conf+".d/99.conf", "[[registry]]\nlocation = 's.test'"),
		"line 2 is not valid": mirrors().file(conf+".d/99.conf", "\ns3cret"),
		"t.test to one location": mirrors().file(conf+".d/10.conf",
			"[[registry]]\nprefix = 's.test'\nlocation = 't.test'\ninsecure = true"),
	} {
		_, err := h.prepare(c)
		contains(t, "error", fmt.Sprint(err), want)
	}
	h.apply(empty())
	equal(t, "after removal", h.read(mirror.CRIOFile), "absent")
}
