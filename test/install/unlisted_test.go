package install

import (
	"testing"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

const (
	kubeletCRD    = "crd/kubeletconfigs." + v1.Group
	tagMirrorsCRD = "crd/imagetagmirrorsets.config.openshift.io"
)

// pinAndStop pins the worker pool to a config, changes what its objects give, and stops the
// controller. The pool's target then lists no layers, like that of a pool with very many.
func (s *site) pinAndStop(config string) {
	s.Helper()
	s.succeed(s.laminate("", "rollback", worker, "--to", config))
	harness.Create(s, harness.FileLayer("60-later", worker, "/etc/later", "later"))
	harness.Await(s, worker, "lists no layers", func(pool *v1.MachineConfigPool) error {
		target := pool.Spec.Configuration
		return expect(target.Name == config && len(target.Source) == 0, "its target is %+v", target)
	})
	s.controller.Kill()
}

func (s *site) expectHeld(pool string, want bool) {
	s.Helper()
	if _, held := v1.HoldOf(harness.MustGet[v1.MachineConfigPool](s, pool)); held != want {
		s.Errorf("pool %s is held: %v, want %v", pool, held, want)
	}
}

func TestInstallHoldsAPinnedPoolThatLostLayers(t *testing.T) {
	t.Run("while the CRD is being deleted", func(t *testing.T) {
		s := newSite(t)
		s.pinAndStop(s.configure())
		s.kubectl("", "delete", kubeletCRD, "--wait=false")
		s.install()
		s.expectHeld(worker, true)
		s.expectHeld(v1.MasterPool, false) // it has the empty config, and so nothing to lose
	})

	t.Run("after the generated layer was collected", func(t *testing.T) {
		s := newSite(t)
		s.pinAndStop(s.configure())
		s.kubectl("", "patch", "kubeletconfig/pods", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
		s.kubectl("", "delete", kubeletCRD, "mc/99-worker-generated-kubelet")
		s.install()
		s.expectHeld(worker, true)
	})

	t.Run("with an optional CRD", func(t *testing.T) {
		s := newSite(t)
		harness.Create(s, harness.TagMirrors("mine", "source.test mirror.test"))
		s.pinAndStop(s.awaitUpdated("/etc/containers/registries.conf.d/90-laminate.conf"))
		s.kubectl("", "delete", tagMirrorsCRD)
		s.install()
		s.expectHeld(worker, true)
	})
}

func TestInstallDoesNotHoldAPinnedPoolThatLostNothing(t *testing.T) {
	s := newSite(t)
	s.pinAndStop(s.configure())
	s.install()
	s.expectHeld(worker, false)

	s.kubectl("", "delete", tagMirrorsCRD) // as before an upgrade that brings this CRD
	s.install()
	s.expectHeld(worker, false)
	s.expectHeld(v1.MasterPool, false)
}
