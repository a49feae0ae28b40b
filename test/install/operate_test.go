package install

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

// replica is a controller with the Deployment's flags, the webhook aside.
type replica struct {
	harness.Process
	metrics, probes string
}

func (s *site) startReplica(kubeconfig string) replica {
	ports, err := sandbox.FreePorts(2)
	harness.Must(s, err)
	r := replica{metrics: fmt.Sprint("127.0.0.1:", ports[0]), probes: fmt.Sprint("127.0.0.1:", ports[1])}
	r.Process = harness.StartController(s, kubeconfig, "--leader-elect",
		"--metrics-bind-address", r.metrics, "--health-probe-bind-address", r.probes)
	return r
}

// awaitPage waits until a page has a status and contains each text, and returns it.
func (s *site) awaitPage(address string, status int, texts ...string) (page string) {
	s.Helper()
	harness.Eventually(s, address+" answers", func() error {
		response, err := http.Get("http://" + address)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		page = string(body)
		for _, text := range texts {
			if !strings.Contains(page, text) {
				return fmt.Errorf("it lacks %s", text)
			}
		}
		return expect(err == nil && response.StatusCode == status, "got %s and %v", response.Status, err)
	})
	return page
}

const isLeader = `leader_election_master_status{name="laminate-controller"} 1`

func TestReadinessAndMetrics(t *testing.T) {
	s := newSite(t, "a")
	s.controller.Kill()
	proxy := harness.NewProxy(t, s.Config)
	proxy.Intercept(func(r harness.Request) (fault harness.Fault) {
		if r.Resource == "nodes" {
			fault.Status = http.StatusInternalServerError
		}
		return fault
	})
	r := s.startReplica(proxy.Kubeconfig)
	s.awaitPage(r.probes+"/healthz", http.StatusOK)
	s.awaitPage(r.probes+"/readyz", http.StatusInternalServerError)
	proxy.Intercept(nil)
	s.awaitPage(r.probes+"/readyz", http.StatusOK)

	s.configure()
	harness.Must(t, os.WriteFile(filepath.Join(s.hosts[0].root, motd), []byte("by hand"), 0o644))
	typo := harness.KubeletConfig("typo", worker, "maxPod: 1")
	layer := harness.FileLayer("60-bad", v1.MasterPool, "relative", "")
	harness.Create(s, typo, layer)
	s.editPool(func(pool *v1.MachineConfigPool) { pool.Spec.Paused = true })
	page := s.awaitPage(r.metrics+"/metrics", http.StatusOK, isLeader,
		`laminate_failed_objects{kind="KubeletConfig",name="typo"} 1`,
		`laminate_failed_objects{kind="MachineConfig",name="60-bad"} 1`,
		`laminate_pool_degraded{pool="master"} 1`,
		`laminate_pool_held{pool="worker"} 1`,
		`laminate_pool_held{pool="master"} 0`,
		`laminate_pool_nodes{pool="worker",state="Updated"} 1`,
		`laminate_pool_drifted_nodes{pool="worker"} 1`)
	if !regexp.MustCompile(`(?m)^laminate_render_duration_seconds_count [1-9]$`).MatchString(page) {
		count := regexp.MustCompile(`laminate_render_duration_seconds_count.*`).FindString(page)
		t.Errorf("a few renders should have been timed:\n%s", count)
	}
	for _, file := range []string{"install/monitoring/alerts.yaml", "docs/monitoring.md"} {
		text, err := os.ReadFile(filepath.Join(harness.Root(t), file))
		harness.Must(t, err)
		for _, metric := range regexp.MustCompile(`laminate_\w+`).FindAllString(string(text), -1) {
			if !strings.Contains(page, "# TYPE "+metric+" ") {
				t.Errorf("%s names %s, which is not served", file, metric)
			}
		}
	}

	harness.Delete(s, typo, layer)
	harness.Eventually(t, "no object has failed", func() error {
		metrics := s.awaitPage(r.metrics+"/metrics", http.StatusOK)
		return expect(!strings.Contains(metrics, "laminate_failed_objects"), "one has")
	})
	harness.Must(t, r.Stop())
}

func TestAStandbyTakesOverARolloutWithinBudget(t *testing.T) {
	s := newSite(t, "a", "b", "c")
	s.controller.Kill()
	// Each node stays in its drain until its pod is gone, so a new leader always finds one in mid-update.
	var pods []*corev1.Pod
	for _, h := range s.hosts {
		pods = append(pods, pod(metav1.NamespaceDefault, "on-"+h.name, h.name))
		harness.Create(s, pods[len(pods)-1])
	}
	awaitOnlyOut := func(want string) {
		t.Helper()
		harness.Eventually(t, want+" is out", func() error {
			var nodes corev1.NodeList
			harness.Must(t, s.Client.List(t.Context(), &nodes))
			var out []string
			for _, node := range nodes.Items {
				updating := node.Annotations[v1.DesiredConfigAnnotation] != node.Annotations[v1.CurrentConfigAnnotation]
				if node.Spec.Unschedulable || updating {
					out = append(out, node.Name)
				}
			}
			if len(out) > 1 {
				t.Fatalf("%v are out at once", out)
			}
			return expect(fmt.Sprint(out) == "["+want+"]", "%v are out", out)
		})
	}
	leader := s.startReplica(s.Kubeconfig)
	harness.Create(s, objects()[0])
	for i, end := range []func(replica){replica.Kill, func(r replica) { harness.Must(t, r.Stop()) }} {
		awaitOnlyOut(s.hosts[i].name)
		standby := s.startReplica(s.Kubeconfig)
		s.awaitPage(standby.probes+"/readyz", http.StatusOK)
		page := s.awaitPage(standby.metrics+"/metrics", http.StatusOK)
		if strings.Contains(page, isLeader) || strings.Contains(page, "laminate_pool") {
			t.Fatalf("the standby is at work:\n%s", page)
		}
		end(leader)
		leader = standby
		s.awaitPage(leader.metrics+"/metrics", http.StatusOK,
			isLeader, `laminate_pool_nodes{pool="worker",state="Updating"} 1`)
		awaitOnlyOut(s.hosts[i].name)
		harness.Must(t, s.Client.Delete(t.Context(), pods[i], client.GracePeriodSeconds(0)))
	}
	awaitOnlyOut("c")
	harness.Must(t, s.Client.Delete(t.Context(), pods[2], client.GracePeriodSeconds(0)))
	s.awaitUpdated(motd)
	harness.Must(t, leader.Stop())
}
