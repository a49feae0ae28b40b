// Package rollout tests the rollout, drain, access and prune controllers on a real
// API server, with scripted agents.
package rollout

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/scripted"
)

func TestMain(m *testing.M) {
	harness.Main(m, sandbox.Options{Controllers: []string{"disruption"}})
}

const (
	worker = v1.WorkerPool
	// moment is long enough for a controller that has seen a cause to act on it.
	moment = 400 * time.Millisecond
)

// scene is a pool named worker, at rest on its first config, with nodes n0, n1 and so on.
type scene struct {
	*testing.T
	proxy      *harness.Proxy
	controller harness.Process
	agents     *scripted.Agents
	first      string
	metrics    harness.Metrics
}

func newScene(t *testing.T, nodes int, behaviour scripted.Behaviour, options ...func(*v1.MachineConfigPool)) *scene {
	harness.CleanUpAfter(t)
	cluster := harness.Cluster(t)
	s := &scene{T: t, proxy: harness.NewProxy(t, cluster.Config)}
	pool := harness.Pool(worker)
	pool.Spec.Rollout.SettleTime = "0s"
	for _, option := range options {
		option(pool)
	}
	harness.Create(t, pool)
	s.controller, s.metrics = harness.StartMeteredController(t, s.proxy.Kubeconfig)
	s.first = s.awaitPool(worker, v1.ConditionUpdated, true, "Updated").Status.Configuration.Name
	s.agents = scripted.Run(t, cluster.Client, scripted.Always(behaviour))
	for i := range nodes {
		node := harness.Node(fmt.Sprintf("n%d", i), harness.NodeLabel(worker))
		node.Annotations = scripted.Done(s.first)
		harness.Create(t, node)
	}
	s.awaitPool(worker, v1.ConditionUpdated, true, "Updated", fmt.Sprintf("%d of %d nodes", nodes, nodes))
	return s
}

func maxUnavailable(n int) func(*v1.MachineConfigPool) {
	return func(pool *v1.MachineConfigPool) { pool.Spec.MaxUnavailable = ptr.To(intstr.FromInt(n)) }
}

// awaitPool waits for a condition of the pool's current generation.
func (s *scene) awaitPool(
	name, conditionType string, isTrue bool, reason string, says ...string,
) *v1.MachineConfigPool {
	s.Helper()
	return harness.Await(s, name, "has "+conditionType+" "+reason, func(pool *v1.MachineConfigPool) error {
		return check(pool.Status.Conditions.Get(conditionType), pool.Generation, isTrue, reason, says...)
	})
}

func (s *scene) awaitApplied(name string, isTrue bool, reason string) *v1.KubeletConfig {
	s.Helper()
	return harness.Await(s, name, "has Applied "+reason, func(config *v1.KubeletConfig) error {
		return check(config.Status.Conditions.Get(v1.ConditionApplied), config.Generation, isTrue, reason)
	})
}

func check(got metav1.Condition, generation int64, isTrue bool, reason string, says ...string) error {
	lacks := func(text string) bool { return !strings.Contains(got.Message, text) }
	if got.ObservedGeneration != generation ||
		(got.Status == metav1.ConditionTrue) != isTrue ||
		got.Reason != reason ||
		slices.ContainsFunc(says, lacks) {
		return fmt.Errorf("at generation %d it is %+v; want it to say %q", generation, got, says)
	}
	return nil
}

// change makes a change to the worker pool's objects, and returns the new target.
func (s *scene) change(write func()) string {
	s.Helper()
	old := harness.MustGet[v1.MachineConfigPool](s, worker).Status.TargetConfig
	write()
	return harness.Await(s, worker, "has a new target", func(pool *v1.MachineConfigPool) error {
		return expect(pool.Status.TargetConfig != old, "it is still %s", old)
	}).Status.TargetConfig
}

// addFile is a change that needs a drain and a reboot.
func (s *scene) addFile(name string) string {
	s.Helper()
	return s.change(func() { harness.Create(s, file(name)) })
}

func file(name string) *v1.MachineConfig { return harness.FileLayer(name, worker, "/etc/"+name, name) }

func (s *scene) awaitRollout(target string) {
	s.Helper()
	harness.Await(s, worker, "has completed "+target, func(pool *v1.MachineConfigPool) error {
		completed := pool.Status.Configuration.Name == target && pool.Status.TargetConfig == target
		return expect(completed && len(pool.Status.Progress.Admitted) == 0, "%+v", pool.Status)
	})
}

func (s *scene) awaitNode(name, annotation, value string) *corev1.Node {
	s.Helper()
	return harness.Await(s, name, "has "+annotation+"="+value, func(node *corev1.Node) error {
		return expect(node.Annotations[annotation] == value, "it has %v", node.Annotations)
	})
}

func (s *scene) awaitMetrics(lines ...string) {
	s.Helper()
	harness.Eventually(s, "the metrics are right", func() error {
		response, err := http.Get(s.metrics.URL())
		if err != nil {
			return err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		for _, line := range lines {
			err = errors.Join(err, expect(strings.Contains(string(text), line+"\n"), "no line %s", line))
		}
		return err
	})
}

// started lists the nodes that were given a config, in order, repeats included.
func (s *scene) started() (nodes []string) {
	for _, start := range s.agents.Starts() {
		nodes = append(nodes, start.Node)
	}
	return nodes
}

// awaitStarts waits until exactly these nodes have started, and sees that no more do.
func (s *scene) awaitStarts(nodes ...string) {
	s.Helper()
	same := func() error {
		return expect(slices.Equal(s.started(), nodes), "started %v, want %v", s.started(), nodes)
	}
	harness.Eventually(s, "the nodes have started", same)
	harness.Consistently(s, moment, "no other node starts", same)
}

func (s *scene) wantMostOut(want int) {
	s.Helper()
	if got := s.agents.MostUnavailable(); got != want {
		s.Errorf("%d nodes were out at once, want %d", got, want)
	}
}

func (s *scene) editPool(change func(*v1.MachineConfigPool)) { harness.Edit(s, worker, change) }

func (s *scene) annotatePool(key, value string) {
	s.editPool(func(pool *v1.MachineConfigPool) { metav1.SetMetaDataAnnotation(&pool.ObjectMeta, key, value) })
}

func (s *scene) annotateNode(name, key, value string) {
	harness.Edit(s, name, func(node *corev1.Node) { metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value) })
}

func expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}
