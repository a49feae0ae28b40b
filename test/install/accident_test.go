package install

import (
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/install"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/rollout"
	"github.com/laminate-project/laminate/test/harness"
)

func (s *site) awaitTarget(check func(string) bool) {
	s.Helper()
	harness.Await(s, worker, "has the target", func(pool *v1.MachineConfigPool) error {
		target := pool.Status.TargetConfig
		return expect(target != "" && check(target), "it has %q", target)
	})
}

func (s *site) resume() {
	s.editPool(func(pool *v1.MachineConfigPool) { delete(pool.Annotations, v1.HoldAnnotation) })
}

func TestLosingEverythingAndInstallingAgainReconfiguresNoNode(t *testing.T) {
	s := newSite(t, "a")
	target := s.configure()
	before := s.settings()

	s.kubectl("", "delete", "crd", "--all", "--wait=false")
	s.kubectl("", "delete", "namespace", install.Namespace, "--wait=false")
	s.finishNamespace()
	s.expectRefusal(s.laminate("", "uninstall", "--yes", "--keep-hosts"), "run laminate install first")
	s.controller.Kill()

	output := s.install()
	if !strings.Contains(output, "pool worker is held") || strings.Contains(output, "pool master is held") {
		t.Errorf("install printed:\n%s", output)
	}
	harness.Must(t, s.controller.Restart())
	s.hurry()
	s.awaitTarget(rendered.IsBlank)
	s.awaitReason(rollout.ReasonHeld)

	harness.Create(s, objects()...)
	s.awaitTarget(func(name string) bool { return name == target })
	s.resume()
	s.awaitUpdated()
	s.awaitInstallers()
	s.expectSettings(before)
}

func TestLosingOneCRDReconfiguresNoNode(t *testing.T) {
	s := newSite(t, "a")
	target := s.configure()
	before := s.settings()
	for _, accident := range []func(){
		func() { // with the controller there to see it, and the CRD back from Git
			s.kubectl("", "delete", "crd", "kubeletconfigs."+v1.Group)
			s.awaitReason(rollout.ReasonUpdated)
			harness.Await(s, worker, "is held", func(pool *v1.MachineConfigPool) error {
				return expect(pool.Annotations[v1.HoldAnnotation] != "", "it is not")
			})
			harness.Must(t, s.InstallCRDs())
		},
		func() { // with no controller to lift the finalizers
			s.controller.Kill()
			s.kubectl("", "delete", "crd", "kubeletconfigs."+v1.Group, "--wait=false")
			s.install()
			harness.Must(t, s.controller.Restart())
		},
	} {
		accident()
		s.awaitTarget(func(name string) bool { return name != target })
		s.awaitReason(rollout.ReasonHeld)
		harness.Create(s, objects()[1])
		s.awaitTarget(func(name string) bool { return name == target })
		s.resume()
		s.awaitUpdated()
		s.expectSettings(before)
	}
}

func TestInstallHoldsForALostCRDAndNotForANewOne(t *testing.T) {
	s := newSite(t)
	s.configure()
	const tags = "crd/imagetagmirrorsets.config.openshift.io"
	for _, lost := range []bool{false, true} {
		if lost {
			harness.Create(s, harness.TagMirrors("mine", "source.test mirror.test"))
			s.awaitUpdated("/etc/containers/registries.conf.d/90-laminate.conf")
			s.controller.Kill()
		}
		s.kubectl("", "delete", tags)
		s.install()
		hold := harness.MustGet[v1.MachineConfigPool](s, worker).Annotations[v1.HoldAnnotation]
		if (hold != "") != lost {
			t.Errorf("with objects lost %v, the hold is %q", lost, hold)
		}
	}
}

// backup is what a backup tool keeps of an object.
func backup(object client.Object) client.Object {
	object.SetUID("")
	object.SetResourceVersion("")
	object.SetOwnerReferences(nil)
	return object
}

func TestARestoreInAnyOrderGivesTheSameNameAndTouchesNoNode(t *testing.T) {
	s := newSite(t, "a")
	s.configure()
	// This CR wins by being the newer, which it will not be after the restore.
	harness.Create(s, harness.KubeletConfig("a-later", worker, "{maxPods: 50, podPidsLimit: 1000}"))
	target := s.awaitUpdated("podPidsLimit")
	before := s.settings()
	pool := backup(harness.MustGet[v1.MachineConfigPool](s, worker))
	rest := []client.Object{
		backup(harness.MustGet[v1.KubeletConfig](s, "a-later")),
		backup(harness.MustGet[v1.MachineConfig](s, "99-worker-generated-kubelet-1")),
		backup(harness.MustGet[v1.KubeletConfig](s, "pods")),
		backup(harness.MustGet[v1.MachineConfig](s, "50-motd")),
	}
	s.controller.Kill()
	for _, name := range strings.Fields(s.kubectl("", "get", "mcp,mc,kubeletconfig", "-o", "name")) {
		s.kubectl("", "patch", name, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	}
	s.kubectl("", "delete", "mcp,mc,kubeletconfig", "--all")
	harness.Must(t, s.controller.Restart())

	harness.Create(s, pool)
	s.awaitReason(rollout.ReasonPoolDeleted)
	for _, object := range rest {
		harness.Must(t, client.IgnoreAlreadyExists(s.Client.Create(t.Context(), object)))
	}
	if got := s.awaitUpdated(motd, "podPidsLimit"); got != target {
		t.Errorf("the pool had %s, and after the restore %s", target, got)
	}
	s.expectSettings(before)

	// From then on it is a pool like any other.
	harness.Delete(s, rest[3])
	harness.Eventually(t, "the file is restored", func() error {
		return expect(s.hosts[0].read(motd) != "managed", "it is not")
	})
}

func TestARetryGivesARecreatedPoolItsNodes(t *testing.T) {
	s := newSite(t, "a")
	s.configure()
	pool := backup(harness.MustGet[v1.MachineConfigPool](s, worker))
	pool.SetAnnotations(map[string]string{v1.RetryAnnotation: "from long ago"})
	harness.Delete(s, pool, objects()[0])
	harness.Create(s, pool)
	s.awaitReason(rollout.ReasonPoolDeleted)
	s.editPool(func(pool *v1.MachineConfigPool) { pool.Annotations[v1.RetryAnnotation] = "now" })
	harness.Eventually(t, "the file is restored", func() error {
		return expect(s.hosts[0].read(motd) != "managed", "it is not")
	})
}
