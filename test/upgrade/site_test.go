//go:build upgrade

package upgrade

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

// site is a cluster that a release's own programs have set up, with simulated hosts.
type site struct {
	release    release
	controller controller
	hosts      []*host
	// manifests names those that have been applied.
	manifests []string
}

type host struct {
	// name is that of the pool, a hyphen and a number.
	name, root string
	agent      harness.Process
}

// startSite runs the release until each node has its pool's config from base.yaml.
func startSite(t *testing.T, nodes ...string) *site {
	t.Helper()
	s := &site{release: chosenRelease(t)}
	installReleasedAPI(t)
	harness.CleanUpAfter(t)
	s.create(t, "pools", "base")
	s.controller = runController(t)
	s.awaitRollout(t)
	for _, name := range nodes {
		h := &host{name: name, root: t.TempDir()}
		s.release.originals(t).write(t, h.root)
		options := sandbox.NodeOptions{Name: name, Labels: map[string]string{harness.NodeLabel(h.pool()): ""}}
		if h.pool() == "edge" {
			options.Runtime = "containerd"
		}
		harness.Must(t, harness.Cluster(t).Register(t.Context(), options))
		h.startAgent(t)
		s.hosts = append(s.hosts, h)
	}
	s.awaitRollout(t)
	return s
}

func (s *site) create(t *testing.T, manifests ...string) {
	t.Helper()
	for _, manifest := range manifests {
		for _, o := range parseObjects(t, readText(t, s.release.manifest(manifest))) {
			harness.Create(t, o)
		}
	}
	s.manifests = append(s.manifests, manifests...)
}

// apply creates the manifests' objects while the controller is down, so that they make one change.
func (s *site) apply(t *testing.T, manifests ...string) {
	t.Helper()
	harness.Must(t, s.controller.Stop())
	s.create(t, manifests...)
	harness.Must(t, s.controller.Restart())
}

// awaitRollout waits until every pool runs what the applied manifests render to.
func (s *site) awaitRollout(t *testing.T) {
	t.Helper()
	names := s.release.renderedNames(t, s.manifests...)
	for _, pool := range list(t, "MachineConfigPool") {
		awaitUpdated(t, pool.GetName(), names[pool.GetName()])
	}
	s.controller.proxy.AwaitQuiet(t)
}

func awaitUpdated(t *testing.T, pool, config string) {
	t.Helper()
	harness.Eventually(t, pool+" is updated", func() error { return checkUpdated(t, pool, config) })
}

// objects returns the cluster's objects of the kinds in apiVersions.
func (s *site) objects(t *testing.T) (objects []*object) {
	t.Helper()
	for _, kind := range slices.Sorted(maps.Keys(apiVersions)) {
		objects = append(objects, list(t, kind)...)
	}
	return objects
}

func (h *host) pool() string {
	pool, _, _ := strings.Cut(h.name, "-")
	return pool
}

func (h *host) agentFlags(t *testing.T) []string {
	t.Helper()
	user, err := harness.Cluster(t).NodeUser(h.name)
	harness.Must(t, err)
	return []string{"--root", h.root, "--node-name", h.name, "--kubeconfig", user.Kubeconfig}
}

func (h *host) startAgent(t *testing.T) {
	t.Helper()
	h.agent = harness.Start(t, "laminate-agent", h.agentFlags(t)...)
}
