package rollout

import (
	"net/http"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
	"github.com/laminate-project/laminate/test/scripted"
)

func TestANodeGetsOnlyWhatTheControllerHandedOut(t *testing.T) {
	s := newScene(t, 2, scripted.Behaviour{})
	pod := s.runPod("stays", "n1")
	harness.Create(t, harness.FileLayer("secret", "vault", "/etc/secret", "key"), harness.Pool("vault"))
	secret := s.awaitPool("vault", v1.ConditionUpdated, true, "Updated").Status.TargetConfig
	credentials, err := harness.Cluster(t).NodeUser("n1")
	harness.Must(t, err)
	asNode, err := sandbox.NewClient(credentials.Config)
	harness.Must(t, err)
	readable := func(names ...string) error {
		var got []string
		var all v1.MachineConfigList
		harness.Must(t, harness.Cluster(t).Client.List(t.Context(), &all))
		for _, config := range all.Items {
			err := asNode.Get(t.Context(), client.ObjectKeyFromObject(&config), &v1.MachineConfig{})
			if !apierrors.IsForbidden(err) {
				got = append(got, config.Name)
			}
		}
		return expect(slices.Equal(got, names), "it can get %v, want %v", got, names)
	}

	// No node is told of a config before it may read it.
	s.proxy.Intercept(func(r harness.Request) harness.Fault {
		if r.IsWrite() && r.Resource == "clusterroles" {
			return harness.Fault{Status: http.StatusInternalServerError}
		}
		return harness.Fault{}
	})
	target := s.addFile("a")
	s.awaitStarts()
	s.proxy.Intercept(nil)
	s.awaitRollout(target)
	harness.Eventually(t, "the node can read its config", func() error { return readable(target) })
	lists := []client.ObjectList{&v1.MachineConfigList{}, &v1.MachineConfigPoolList{}, &v1.KubeletConfigList{}}
	for _, list := range lists {
		if err := asNode.List(t.Context(), list); !apierrors.IsForbidden(err) {
			t.Errorf("listing %T as a node: %v", list, err)
		}
	}

	// What a node writes on itself earns it neither a drain nor a config.
	s.agents.Set(scripted.Always(scripted.Behaviour{Silent: true}))
	s.editPool(maxUnavailable(-1)) // or the controller would put the node right at once
	node := harness.MustGet[corev1.Node](t, "n1")
	forged := node.DeepCopy()
	forged.Annotations[v1.DesiredConfigAnnotation] = secret
	forged.Annotations[v1.DesiredDrainAnnotation] = v1.DrainPrefix + secret
	harness.Must(t, asNode.Patch(t.Context(), forged, client.MergeFrom(node)))
	s.awaitPool(worker, v1.ConditionUpdated, false, "Paused", "n1")
	harness.Consistently(t, moment, "the node gains nothing", func() error { return readable(target) })
	s.wantCordon("n1", false)
	s.wantPod(pod, true)

	// With no config in use the role must grant none, not all.
	harness.Delete(t, harness.Node("n0"), harness.Node("n1"))
	harness.Eventually(t, "nothing is readable", func() error { return readable() })
}
