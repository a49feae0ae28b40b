//go:build clients

package clients

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/google/go-containerregistry/pkg/v1/random"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/registry"
)

// loopbackProxy leads mirror.test to one registry and every other host to another, with no DNS.
func loopbackProxy(t *testing.T, mirrors, sources *registry.Registry) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		target := sources
		if strings.HasPrefix(r.Host, "mirror.test:") {
			target = mirrors
		}
		upstream, err := net.Dial("tcp", target.Address)
		if err != nil {
			t.Error(err)
			return
		}
		defer upstream.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n") // skopeo reports a broken tunnel
		go func() { _, _ = io.Copy(client, upstream) }()
		_, _ = io.Copy(upstream, client)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func skopeoEnvironment(t *testing.T, home, proxy string, authorities []byte) []string {
	return []string{
		"HOME=" + home, "XDG_RUNTIME_DIR=" + home, "HTTPS_PROXY=" + proxy, "HTTP_PROXY=" + proxy,
		"SSL_CERT_FILE=" + write(t, filepath.Join(home, "ca.pem"), string(authorities)),
	}
}

// crioFile is what laminate render writes for CRI-O.
func crioFile(t *testing.T, sets ...any) string {
	list, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": sets})
	harness.Must(t, err)
	result := harness.Laminate(t, string(list), "render", "-f", "-", "--pool", "worker", "-o", "json")
	var rendered v1.MachineConfig
	if err := json.Unmarshal([]byte(result.Stdout), &rendered); err != nil {
		t.Fatal(result.Stderr)
	}
	files, err := sandbox.SettingsOf(&rendered)
	harness.Must(t, err)
	return files[mirror.CRIOFile]
}

func TestSkopeoResolvesThroughTheFileForCRIO(t *testing.T) {
	mirrors := registry.Start(t, "mirror.test")
	sources := registry.Start(t, "open.test", "closed.test", "eu.wild.test", "own.test")
	image, err := random.Image(64, 1)
	harness.Must(t, err)
	digest := "@" + sources.Push(t, "unmirrored:1", image)
	for _, repository := range []string{"digests/app", "tags/app", "tags/team/app", "team/app", "wild/app", "own/app"} {
		mirrors.Push(t, repository+":1", image)
	}

	// With a registries.conf in its home, skopeo reads that and the drop-ins beside it, and no others.
	home := t.TempDir()
	conf := write(t, filepath.Join(home, ".config/containers/registries.conf"),
		"[[registry]]\nlocation = \"own.test\"\n[[registry.mirror]]\nlocation = \"mirror.test/own\"\n")
	write(t, filepath.Join(conf+".d", filepath.Base(mirror.CRIOFile)), crioFile(t,
		harness.DigestMirrors("digests",
			"open.test mirror.test/empty mirror.test/digests",
			"closed.test/team mirror.test/team",
			"*.wild.test mirror.test/wild",
		),
		harness.TagMirrors("tags", "closed.test mirror.test/tags NeverContactSource"),
	))
	proxy := loopbackProxy(t, mirrors, sources)
	env := skopeoEnvironment(t, home, proxy, slices.Concat(mirrors.Authority, sources.Authority))

	for name, c := range map[string]struct {
		image, ofMirror   string
		found, fromSource bool
	}{
		"a digest comes from the second mirror": {
			image: "open.test/app" + digest, ofMirror: "/v2/digests/app/", found: true,
		},
		"a digest mirror is not asked for a tag": {
			image: "open.test/app:1", fromSource: true,
		},
		"the source is the last resort": {
			image: "open.test/unmirrored" + digest, ofMirror: "/v2/digests/unmirrored/", found: true, fromSource: true,
		},
		"a tag comes from a tag mirror": {
			image: "closed.test/app:1", ofMirror: "/v2/tags/app/", found: true,
		},
		"a tag mirror is not asked for a digest": {
			image: "closed.test/app" + digest,
		},
		"NeverContactSource holds": {
			image: "closed.test/unmirrored:1", ofMirror: "/v2/tags/unmirrored/",
		},
		"a narrower source has its own mirror": {
			image: "closed.test/team/app" + digest, ofMirror: "/v2/team/app/", found: true,
		},
		"a narrower digest rule hides no tag mirror": {
			image: "closed.test/team/app:1", ofMirror: "/v2/tags/team/app/", found: true,
		},
		"nor the wider rule's policy": {
			image: "closed.test/team/absent:1", ofMirror: "/v2/tags/team/absent/",
		},
		"a wildcard matches": {
			image: "eu.wild.test/app" + digest, ofMirror: "/v2/wild/app/", found: true,
		},
		"the host's own mirror survives": {
			image: "own.test/app:1", ofMirror: "/v2/own/app/", found: true,
		},
	} {
		output, err := run(t, env, "skopeo", "inspect", "--raw", "--no-creds", "docker://"+c.image)
		ofMirror, ofSource := mirrors.Asked(c.ofMirror), sources.Asked("")
		if (err == nil) != c.found || ofMirror != (c.ofMirror != "") || ofSource != c.fromSource {
			t.Errorf("%s: asked the mirror: %v, the source: %v; %v: %s", name, ofMirror, ofSource, err, output)
		}
	}
}

func TestSkopeoStillObeysTheHostsOwnTables(t *testing.T) {
	// skopeo trusts only the mirrors' authority, so it reaches only a source that is marked insecure.
	mirrors := registry.Start(t, "mirror.test")
	sources := registry.Start(t, "blocked.test", "insecure.test", "secure.test")
	image, err := random.Image(64, 1)
	harness.Must(t, err)
	sources.Push(t, "team/unmirrored:1", image)
	mirrors.Push(t, "ours/app:1", image)
	mirrors.Push(t, "own/team/other:1", image)

	const conf = "/etc/containers/registries.conf"
	harness.CleanUpAfter(t)
	node := harness.NewSoloNode(t, "crio")
	node.Write(conf, "[[registry]]\nlocation = 'blocked.test'\nblocked = true\n"+
		"[[registry.mirror]]\nlocation = 'mirror.test/own'\n")
	node.Write(conf+".d/10-own.conf", "[[registry]]\nlocation = 'insecure.test/team'\ninsecure = true\n")
	generated := crioFile(t, harness.TagMirrors("tags",
		"blocked.test/team mirror.test/ours",
		"insecure.test/team mirror.test/ours",
		"secure.test/team mirror.test/ours",
	))
	file := rendered.File{Node: ign.Node{Path: mirror.CRIOFile}, Contents: []byte(generated)}
	node.Start().Assign(&rendered.Config{Files: []rendered.File{file}}, "")
	node.Await(v1.StateDone)

	home := t.TempDir()
	harness.Must(t, os.Symlink(filepath.Join(node.Root, "etc"), filepath.Join(home, ".config")))
	env := skopeoEnvironment(t, home, loopbackProxy(t, mirrors, sources), mirrors.Authority)
	for image, failure := range map[string]string{
		"blocked.test/team/app:1":         "",
		"blocked.test/team/other:1":       "",
		"blocked.test/team/unmirrored:1":  "is blocked",
		"insecure.test/team/unmirrored:1": "",
		"secure.test/team/unmirrored:1":   "unknown authority",
	} {
		output, err := run(t, env, "skopeo", "inspect", "--raw", "--no-creds", "docker://"+image)
		if (err == nil) != (failure == "") || !strings.Contains(output, failure) {
			t.Errorf("%s: %v: %s", image, err, output)
		}
	}
}
