//go:build upgrade

package upgrade

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/test/harness"
)

func recordClusters(t *testing.T) {
	s := startSite(t, "infra-1", "edge-1", "worker-1", "worker-2", "worker-3", "worker-4", "worker-5")
	saveCluster(t, s, "at-rest", "The API objects once every node runs base.yaml.")

	kubeconfig := "--kubeconfig=" + harness.Cluster(t).Kubeconfig
	laminate(t, "pause", "edge", kubeconfig)
	stallDrain(t, "worker-3")
	infraBefore := annotationsOf(t, "infra-1")[currentConfig]
	s.apply(t, "services", "infra")
	awaitAnnotation(t, "worker-3", prefix+"drainEvicting")

	awaitUpdated(t, "infra", s.release.renderedNames(t, s.manifests...)["infra"])
	laminate(t, "rollback", "infra", kubeconfig)
	awaitUpdated(t, "infra", infraBefore)
	stallDrain(t, "infra-1")
	tree{"/etc/motd": {Mode: "644", Text: "edited by hand\n"}}.write(t, s.hosts[0].root)
	awaitAnnotation(t, "infra-1", prefix+"drainEvicting")
	saveCluster(t, s, "mid-rollout",
		"The API objects while worker-3 drains for services.yaml, edge is held, and pinned infra repairs drift.")
}

// stallDrain puts a pod on a node. With no kubelet to end it, an evicted pod stays.
func stallDrain(t *testing.T, node string) {
	t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: node},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
	harness.Create(t, pod)
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		harness.Must(t, harness.Cluster(t).Client.Delete(ctx, pod, client.GracePeriodSeconds(0)))
	})
}

// saveCluster leaves out only the API server's own bookkeeping: resourceVersion and managedFields.
func saveCluster(t *testing.T, s *site, name, about string) {
	t.Helper()
	s.controller.proxy.AwaitQuiet(t)
	objects := s.objects(t)
	for _, kind := range []string{"ClusterRole", "ClusterRoleBinding"} {
		access := &object{}
		access.SetAPIVersion("rbac.authorization.k8s.io/v1")
		access.SetKind(kind)
		access.SetName("laminate-rendered-configs")
		objects = append(objects, reread(t, access))
	}
	var documents []any
	for _, o := range objects {
		o.SetResourceVersion("")
		o.SetManagedFields(nil)
		documents = append(documents, o)
	}
	s.release.save(t, "clusters/"+name+".yaml", about, documents...)
}
