package status

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/rollout"
	"github.com/laminate-project/laminate/test/scripted"
)

const worker = mcv1.WorkerPool

var noon = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

// scene is a cluster with the pool worker and one layer. Version n of that layer sets the
// kernel argument version=n, and its rendered config was created in hour n of the day.
type scene struct {
	t      *testing.T
	pool   *mcv1.MachineConfigPool
	layer  *mcv1.MachineConfig
	stored map[int]*mcv1.MachineConfig
	nodes  []corev1.Node

	blockers map[string]*rollout.Blocker
	fetchErr error
}

func contents(version int) *rendered.Config {
	return &rendered.Config{KernelArguments: []string{fmt.Sprint("version=", version)}}
}

// nameOf returns the name of a version's rendered config. Version 0 is no config.
func nameOf(version int) string {
	if version == 0 {
		return ""
	}
	return mcv1.RenderedName(worker, contents(version).Hash())
}

// newScene has rolled out the versions from 1 to the latest, each to completion.
func newScene(t *testing.T, latest int) *scene {
	s := &scene{t: t, stored: map[int]*mcv1.MachineConfig{}}
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{mcv1.RoleLabel: worker}}
	s.pool = &mcv1.MachineConfigPool{ObjectMeta: metav1.ObjectMeta{Name: worker}}
	s.pool.Spec.NodeSelector = selector
	s.pool.Spec.MachineConfigSelector = selector
	s.pool.Status.ObservedGeneration = 1
	s.layer = &mcv1.MachineConfig{ObjectMeta: metav1.ObjectMeta{Name: "50-version", Labels: selector.MatchLabels}}
	for version := 1; version <= latest; version++ {
		s.start(version)
		s.complete(version)
	}
	return s
}

// start changes the layer, as if the controller had then begun to roll it out.
func (s *scene) start(version int) {
	s.layer.Spec.KernelArguments = contents(version).KernelArguments
	spec, err := contents(version).Spec()
	if err != nil {
		s.t.Fatal(err)
	}
	created := noon.Add(time.Duration(version-12) * time.Hour)
	s.stored[version] = &mcv1.MachineConfig{
		ObjectMeta: metav1.ObjectMeta{
			Name:              nameOf(version),
			CreationTimestamp: metav1.NewTime(created),
			Annotations:       map[string]string{mcv1.RolledOutAnnotation: string(mcv1.NewTimestamp(created))},
		},
		Spec: spec,
	}
	s.setTarget(version)
}

func (s *scene) setTarget(version int) {
	s.pool.Spec.Configuration.Name = nameOf(version)
	s.pool.Status.TargetConfig = nameOf(version)
	s.pool.Status.Progress.TargetSince = mcv1.NewTimestamp(noon.Add(-time.Hour))
}

func (s *scene) complete(version int) {
	s.pool.Status.Progress.PreviousConfig = s.pool.Status.Configuration.Name
	s.pool.Status.Configuration.Name = nameOf(version)
}

func (s *scene) pin(version int) {
	metav1.SetMetaDataAnnotation(&s.pool.ObjectMeta, mcv1.PinAnnotation, nameOf(version))
	s.setTarget(version)
}

// addNode adds a ready node that is Done on a version, and returns it for editing.
func (s *scene) addNode(name string, version int) *corev1.Node {
	node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: s.layer.Labels}}
	node.Annotations = scripted.Done(nameOf(version))
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	s.nodes = append(s.nodes, node)
	return &s.nodes[len(s.nodes)-1]
}

// addUpdatingNode adds a node that runs version 1, has been told to take 2, and reports a state.
func (s *scene) addUpdatingNode(name, state string) {
	annotations := s.addNode(name, 1).Annotations
	annotations[mcv1.DesiredConfigAnnotation] = nameOf(2)
	annotations[mcv1.StateAnnotation] = state
	admission := mcv1.Admission{Node: name, Config: nameOf(2), Since: mcv1.NewTimestamp(noon)}
	s.pool.Status.Progress.Admitted = append(s.pool.Status.Progress.Admitted, admission)
}

// addOutdatedNode adds a node on version 1 whose agent cannot apply kernel arguments.
func (s *scene) addOutdatedNode(name string) {
	annotations := s.addNode(name, 1).Annotations
	annotations[mcv1.AgentVersionAnnotation] = "v2"
	annotations[mcv1.CapabilitiesAnnotation] = "v2 files"
}

func (s *scene) survey() (*Survey, *evaluate.Pool) {
	objects := evaluate.Objects{
		Pools:          []*mcv1.MachineConfigPool{s.pool},
		MachineConfigs: []*mcv1.MachineConfig{s.layer},
	}
	byName := map[string]*mcv1.MachineConfig{}
	for _, config := range s.stored {
		objects.MachineConfigs = append(objects.MachineConfigs, config)
		byName[config.Name] = config
	}
	survey := New(Cluster{
		Objects: objects,
		Nodes:   s.nodes,
		Now:     noon,
		Fetch:   func(name string) (*mcv1.MachineConfig, error) { return byName[name], s.fetchErr },
		Blocker: func(node string) *rollout.Blocker { return s.blockers[node] },
	}, nil)
	return survey, survey.Snapshot.Pool(worker)
}

func TestTargetName(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*scene)
		want    int
	}{
		"at rest":                      {func(*scene) {}, 2},
		"before the controller has it": {func(s *scene) { s.layer.Spec.KernelArguments = []string{"version=3"} }, 3},
		"a pin":                        {func(s *scene) { s.pool.Spec.Rollout.PinnedConfig = nameOf(1) }, 1},
		"a pin that does not exist":    {func(s *scene) { s.pool.Spec.Rollout.PinnedConfig = nameOf(9) }, 2},
		"objects that do not render":   {func(s *scene) { s.layer.Spec.KernelType = "odd" }, 2},
	} {
		s := newScene(t, 2)
		c.arrange(s)
		survey, pool := s.survey()
		if got := survey.TargetName(pool); got != nameOf(c.want) {
			t.Errorf("%s: got %s, want version %d", name, got, c.want)
		}
	}
}

func TestErrHasAFailedFetchOnce(t *testing.T) {
	s := newScene(t, 2)
	s.addNode("a", 1)
	s.fetchErr = fmt.Errorf("refused")
	survey, pool := s.survey()
	survey.Status(pool)
	if first, second := survey.Err(), survey.Err(); first == nil || second != nil {
		t.Errorf("got %v and then %v", first, second)
	}
}
