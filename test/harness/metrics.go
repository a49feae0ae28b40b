package harness

import (
	"fmt"
	"net/http"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/laminate-project/laminate/pkg/dev/sandbox"
)

// Metrics is the address at which a controller serves its metrics.
type Metrics string

// StartMeteredController is StartController with metrics on loopback.
func StartMeteredController(t T, kubeconfig string, flags ...string) (Process, Metrics) {
	t.Helper()
	address := freeAddress(t)
	return StartController(t, kubeconfig, append(flags, "--metrics-bind-address", address)...), Metrics(address)
}

// freeAddress returns a loopback address whose port was free a moment ago.
func freeAddress(t T) string {
	t.Helper()
	ports, err := sandbox.FreePorts(1)
	Must(t, err)
	return fmt.Sprint("127.0.0.1:", ports[0])
}

// URL returns the URL of the metrics page.
func (m Metrics) URL() string { return "http://" + string(m) + "/metrics" }

// Passes returns how many reconciles the controllers have finished. It waits until
// each controller of pools and CRs has finished one.
func (m Metrics) Passes(t T) (passes float64) {
	t.Helper()
	Eventually(t, "the controllers have made their first pass", func() error {
		reply, err := http.Get(m.URL())
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(reply.Body)
		Must(t, err)
		idle := sets.New("generate", "render", "configstatus", "rollout")
		passes = 0
		for _, series := range families["controller_runtime_reconcile_total"].GetMetric() {
			if count := series.GetCounter().GetValue(); count > 0 {
				passes += count
				idle.Delete(series.GetLabel()[0].GetValue())
			}
		}
		if len(idle) > 0 {
			return fmt.Errorf("%v have not", sets.List(idle))
		}
		return nil
	})
	return passes
}
