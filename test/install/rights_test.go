package install

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/install"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

func (s *site) clientFor(user *sandbox.Credentials, err error) client.Client {
	harness.Must(s, err)
	c, err := sandbox.NewClient(user.Config)
	harness.Must(s, err)
	return c
}

func expectForbidden(t *testing.T, attempts map[string]error) {
	t.Helper()
	for what, err := range attempts {
		if !apierrors.IsForbidden(err) {
			t.Errorf("%s gave %v", what, err)
		}
	}
}

func TestANodeReadsOnlyTheConfigsInUseAndMovesNoOtherNode(t *testing.T) {
	s := newSite(t, "a", "b")
	unused := s.awaitUpdated()
	target := s.configure()
	ctx := t.Context()
	c := s.clientFor(s.NodeUser("a"))
	get := func(name string, object client.Object) error { return c.Get(ctx, client.ObjectKey{Name: name}, object) }
	annotate := func(object client.Object, key, value string) error {
		patch := []byte(`{"metadata":{"annotations":{"` + key + `":"` + value + `"}}}`)
		return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
	}
	harness.Must(t, get(target, &v1.MachineConfig{}))
	harness.Eventually(t, "the old config is closed", func() error {
		err := get(unused, &v1.MachineConfig{})
		return expect(apierrors.IsForbidden(err), "got %v", err)
	})
	expectForbidden(t, map[string]error{
		"getting a layer":             get("50-motd", &v1.MachineConfig{}),
		"getting a KubeletConfig":     get("pods", &v1.KubeletConfig{}),
		"getting a pool":              get(worker, &v1.MachineConfigPool{}),
		"listing MachineConfigs":      c.List(ctx, &v1.MachineConfigList{}),
		"writing a layer":             c.Create(ctx, harness.Layer("50-mine", worker, "")),
		"editing the rendered config": annotate(harness.Layer(target, "", ""), "a", "b"),
		"pinning the pool":            annotate(harness.Pool(worker), v1.PinAnnotation, unused),
		"asking for another's drain":  annotate(harness.Node("b"), v1.DesiredDrainAnnotation, v1.DrainPrefix+target),
		"setting another's config":    annotate(harness.Node("b"), v1.DesiredConfigAnnotation, unused),
	})
}

func TestThePodsHaveNoRightThatTheyDoNotUse(t *testing.T) {
	s := newSite(t)
	for _, right := range []string{
		"list /secrets",
		"get /secrets",
		"get /configmaps",
		"create /pods",
		"delete /pods",
		"delete /nodes",
		"create /serviceaccounts",
		"patch apps/daemonsets",
		"patch apps/deployments",
		"patch apiextensions.k8s.io/customresourcedefinitions",
		"escalate rbac.authorization.k8s.io/clusterroles",
		"bind rbac.authorization.k8s.io/clusterroles",
		"update rbac.authorization.k8s.io/clusterroles",
		"patch admissionregistration.k8s.io/validatingwebhookconfigurations",
		"update coordination.k8s.io/leases",
		"create " + v1.Group + "/kubeletconfigs",
		"delete " + v1.Group + "/kubeletconfigs",
		"delete " + v1.Group + "/machineconfigpools",
	} {
		verb, resource, _ := strings.Cut(right, " ")
		group, resource, _ := strings.Cut(resource, "/")
		asked := authorizationv1.ResourceAttributes{
			Verb: verb, Group: group, Resource: resource, Namespace: install.Namespace, Name: "another",
		}
		if allowed, err := s.Allows(t.Context(), sandbox.ControllerUser, asked); allowed || err != nil {
			t.Errorf("the controller may %s: %v", right, err)
		}
	}
	controller := s.clientFor(s.ServiceAccountUser(install.Namespace, install.Controller))
	agent := s.clientFor(s.ServiceAccountUser(install.Namespace, install.Agent))
	expectForbidden(t, map[string]error{
		"the controller making itself an admin": controller.Create(t.Context(), &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "more"},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
			Subjects: []rbacv1.Subject{
				{Kind: rbacv1.ServiceAccountKind, Namespace: install.Namespace, Name: install.Controller},
			},
		}),
		"the installer listing nodes":   agent.List(t.Context(), &corev1.NodeList{}),
		"the installer listing configs": agent.List(t.Context(), &v1.MachineConfigList{}),
	})

	var installer appsv1.DaemonSet
	agentKey := client.ObjectKey{Namespace: install.Namespace, Name: install.Agent}
	harness.Must(t, s.Client.Get(t.Context(), agentKey, &installer))
	if token := installer.Spec.Template.Spec.AutomountServiceAccountToken; token == nil || *token {
		t.Error("the installer's pods get a token")
	}

	var deployment appsv1.Deployment
	controllerKey := client.ObjectKey{Namespace: install.Namespace, Name: install.Controller}
	harness.Must(t, s.Client.Get(t.Context(), controllerKey, &deployment))
	strict := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "strict-",
		Labels:       map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	harness.Create(s, strict)
	if err := s.Client.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: strict.Name, Name: "controller"}, Spec: deployment.Spec.Template.Spec,
	}, client.DryRunAll); err != nil {
		t.Errorf("the controller's pod does not meet the restricted standard: %v", err)
	}

	nobody, err := s.User("nobody")
	harness.Must(t, err)
	refused := harness.Exec(s, "", harness.Binary(s, install.Controller), "--kubeconfig", nobody.Kubeconfig)
	s.expectRefusal(refused, "install/rbac/role.yaml")
}
