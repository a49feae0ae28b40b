package harness

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
)

func TestMain(m *testing.M) { Main(m, sandbox.Options{}) }

func proxiedClient(t *testing.T) (*Proxy, client.WithWatch) {
	CleanUpAfter(t)
	proxy := NewProxy(t, Cluster(t).Config)
	c, err := sandbox.NewClient(proxy.Config)
	Must(t, err)
	return proxy, c
}

func TestProxyRecordsAndDisturbsWrites(t *testing.T) {
	proxy, c := proxiedClient(t)
	pool := Pool("worker")
	Must(t, c.Create(t.Context(), pool))

	proxy.Intercept(func(Request) Fault { return Fault{Status: 409} })
	if err := c.Status().Update(t.Context(), pool); !apierrors.IsConflict(err) {
		t.Errorf("an injected 409 gave %v", err)
	}
	proxy.Intercept(func(Request) Fault { return Fault{DropReply: true} })
	if err := c.Delete(t.Context(), pool); err == nil {
		t.Error("the dropped reply arrived")
	}
	if _, err := Get[v1.MachineConfigPool](t, "worker"); !apierrors.IsNotFound(err) {
		t.Errorf("the request whose reply was dropped had no effect: %v", err)
	}

	want := "[create machineconfigpools/worker (201) " +
		"update machineconfigpools/worker/status (409) " +
		"delete machineconfigpools/worker (200)]"
	if got := fmt.Sprint(proxy.Requests().Writes()); got != want {
		t.Errorf("recorded %s, want %s", got, want)
	}
}

func TestProxyHoldsAndCutsWatches(t *testing.T) {
	proxy, c := proxiedClient(t)
	fromAnyVersion := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	watch, err := c.Watch(t.Context(), &corev1.NodeList{}, fromAnyVersion)
	Must(t, err)
	release := proxy.StallWatches("nodes")
	Create(t, Node("a"))
	Consistently(t, 200*time.Millisecond, "no event arrives", func() error {
		select {
		case event := <-watch.ResultChan():
			return fmt.Errorf("got %s", event.Type)
		default:
			return nil
		}
	})
	release()
	if event := <-watch.ResultChan(); event.Object.(*corev1.Node).Name != "a" {
		t.Errorf("after the release, got %v", event)
	}
	proxy.CutWatches()
	for range watch.ResultChan() { // Ends with the watch.
	}
}

func TestNodeCredentialsAreConfinedToTheirNode(t *testing.T) {
	CleanUpAfter(t)
	user, err := Cluster(t).NodeUser("a")
	Must(t, err)
	c, err := sandbox.NewClient(user.Config)
	Must(t, err)
	Must(t, c.Create(t.Context(), Node("a")))
	if err := c.Create(t.Context(), Node("b")); !apierrors.IsForbidden(err) {
		t.Errorf("creating another node gave %v", err)
	}
	if err := c.List(t.Context(), &v1.MachineConfigList{}); !apierrors.IsForbidden(err) {
		t.Errorf("listing MachineConfigs gave %v", err)
	}
}

func TestObjectsSurviveARestartOfTheAPIServer(t *testing.T) {
	CleanUpAfter(t)
	layer := FileLayer("50-motd", "worker", "/etc/motd", "hello")
	layer.Finalizers = []string{"example.com/keep"}
	Create(t, layer)
	Must(t, Cluster(t).RestartAPIServer(t.Context()))
	got := MustGet[v1.MachineConfig](t, layer.Name)
	if got.UID != layer.UID || !slices.Equal(got.Finalizers, layer.Finalizers) {
		t.Errorf("got %v, want %v", got, layer)
	}
}
