package rollout

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"k8s.io/utils/ptr"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/scripted"
)

// awaitRendered waits until exactly these rendered configs exist, each protected or not.
func (s *scene) awaitRendered(protected map[string]bool) {
	s.Helper()
	harness.Eventually(s, "the right rendered configs are left", func() error {
		var list v1.MachineConfigList
		harness.Must(s, harness.Cluster(s).Client.List(s.Context(), &list))
		got := map[string]bool{}
		for _, config := range list.Items {
			if _, rendered := v1.RenderedPool(config.Name); rendered {
				got[config.Name] = slices.Contains(config.Finalizers, v1.InUseFinalizer)
			}
		}
		return expect(fmt.Sprint(got) == fmt.Sprint(protected), "got %v, want %v", got, protected)
	})
}

func TestHistoryAndPins(t *testing.T) {
	s := newScene(t, 2, scripted.Behaviour{}, func(pool *v1.MachineConfigPool) {
		pool.Spec.Rollout.HistoryLimit = ptr.To[int32](1)
	})
	var targets []string
	for _, name := range []string{"a", "b", "c"} {
		targets = append(targets, s.addFile(name))
		s.awaitRollout(targets[len(targets)-1])
	}
	b, c := targets[1], targets[2]
	s.awaitRendered(map[string]bool{b: false, c: true})

	s.annotatePool(v1.PinAnnotation, b)
	s.awaitRollout(b)
	s.awaitRendered(map[string]bool{b: true, c: true})
	rolledOut := func(name string) v1.Timestamp {
		return v1.Timestamp(harness.MustGet[v1.MachineConfig](t, name).Annotations[v1.RolledOutAnnotation])
	}
	if !rolledOut(b).Time().After(rolledOut(c).Time()) {
		t.Errorf("the rollback, at %s, is not later than the rollout before it, at %s", rolledOut(b), rolledOut(c))
	}

	// One held node keeps its config, even against a delete.
	s.annotateNode("n0", v1.HoldAnnotation, "")
	s.awaitPool(worker, v1.ConditionUpdated, true, "Updated")
	harness.Delete(t, harness.MustGet[v1.MachineConfig](t, b))
	s.editPool(func(pool *v1.MachineConfigPool) { delete(pool.Annotations, v1.PinAnnotation) })
	s.awaitNode("n1", v1.CurrentConfigAnnotation, c)
	s.awaitRendered(map[string]bool{b: true, c: true})
	harness.Delete(t, harness.Node("n0"))
	s.awaitRendered(map[string]bool{c: true})
}

func TestARevertDuringPruningKeepsItsConfig(t *testing.T) {
	s := newScene(t, 0, scripted.Behaviour{})
	uid := harness.MustGet[v1.MachineConfig](t, s.first).UID
	var once sync.Once
	reverted := make(chan error, 1)
	s.proxy.Intercept(func(r harness.Request) harness.Fault {
		if r.Verb == "patch" && r.Name == s.first { // the finalizer is about to go
			once.Do(func() { reverted <- harness.Cluster(t).Client.Delete(t.Context(), file("a")) })
		}
		return harness.Fault{}
	})
	harness.Create(t, file("a"))
	harness.Must(t, <-reverted)
	s.awaitRendered(map[string]bool{s.first: true})
	if harness.MustGet[v1.MachineConfig](t, s.first).UID != uid {
		t.Error("the config was deleted and stored again")
	}
}

func TestAPinDuringPruningNeverGivesATargetThatIsGone(t *testing.T) {
	s := newScene(t, 1, scripted.Behaviour{}, func(pool *v1.MachineConfigPool) {
		pool.Spec.Rollout.HistoryLimit = ptr.To[int32](0)
	})
	var once sync.Once
	reached, proceed := make(chan struct{}), make(chan struct{})
	s.proxy.Intercept(func(r harness.Request) harness.Fault {
		if r.Verb == "delete" && r.Name == s.first {
			once.Do(func() { close(reached); <-proceed })
		}
		return harness.Fault{}
	})
	s.addFile("a")
	<-reached
	s.annotatePool(v1.PinAnnotation, s.first)
	// The controller's reads stop waiting for its own delete after some seconds.
	harness.Await(t, worker, "takes the pin", func(pool *v1.MachineConfigPool) error {
		return expect(pool.Spec.Configuration.Name == s.first, "its target is %s", pool.Spec.Configuration.Name)
	})
	s.proxy.Reset()
	close(proceed)
	harness.Eventually(t, "the delete is answered", func() error {
		deletes := s.proxy.Requests().Where(func(r harness.Request) bool { return r.Verb == "delete" })
		return expect(len(deletes) > 0, "not yet")
	})
	harness.MustGet[v1.MachineConfig](t, s.first)
	s.awaitRollout(s.first)
}

func TestAnEditOfAnEmptyPoolCostsFewWrites(t *testing.T) {
	s := newScene(t, 0, scripted.Behaviour{})
	harness.Create(t, harness.KubeletConfig("pods", worker, "maxPods: 100"))
	s.awaitApplied("pods", true, "Applied")
	s.proxy.AwaitQuiet(t)
	s.proxy.Reset()

	target := s.change(func() {
		harness.Edit(t, "pods", func(config *v1.KubeletConfig) {
			config.Spec.KubeletConfig = harness.Raw("maxPods: 101")
		})
	})
	s.awaitApplied("pods", true, "Applied")
	s.awaitRendered(map[string]bool{target: true})
	s.proxy.AwaitQuiet(t)
	// Generated, rendered, target, two statuses, and two writes to prune.
	if writes := s.proxy.Requests().Writes(); len(writes) != 7 || len(writes.Conflicts()) > 0 {
		t.Errorf("want 7 writes and no conflict, got %v", writes)
	}
}

func TestARevertKeepsAConfigThatWasDeletedByHand(t *testing.T) {
	s := newScene(t, 1, scripted.Behaviour{})
	target := s.addFile("kept")
	s.awaitRollout(target)
	doomed := harness.MustGet[v1.MachineConfig](t, target)
	harness.Delete(t, doomed.DeepCopy())

	// The last thing before the release of a finalizer is a list of the nodes.
	var once sync.Once
	releasing, reverted := make(chan struct{}), make(chan struct{})
	s.proxy.Intercept(func(r harness.Request) harness.Fault {
		if r.Resource == "nodes" && r.Verb == "list" {
			once.Do(func() { close(releasing); <-reverted })
		}
		return harness.Fault{}
	})
	s.awaitRollout(s.addFile("other"))
	<-releasing
	// The pool is paused, or the list would show the config in use.
	harness.Edit(t, worker, func(pool *v1.MachineConfigPool) { pool.Spec.Paused = true })
	s.change(func() { harness.Delete(t, file("other")) })
	close(reverted)
	harness.Consistently(t, moment, "the target is the object that was there", func() error {
		stored, err := harness.Get[v1.MachineConfig](t, target)
		return errors.Join(err, expect(stored.UID == doomed.UID, "it was gone for a moment"))
	})
}
