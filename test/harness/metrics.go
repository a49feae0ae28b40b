package harness

import (
	"fmt"
	"net/http"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/laminate-project/laminate/pkg/sandbox"
)

// Metrics is the address at which a controller serves its metrics.
type Metrics string

// StartMeteredController is StartController with metrics on loopback.
func StartMeteredController(t T, kubeconfig string) (Process, Metrics) {
	t.Helper()
	ports, err := sandbox.FreePorts(1)
	Must(t, err)
	address := fmt.Sprint("127.0.0.1:", ports[0])
	return StartController(t, kubeconfig, "--metrics-bind-address", address), Metrics(address)
}

// URL is that of the page.
func (m Metrics) URL() string { return "http://" + string(m) + "/metrics" }

// Passes returns how many reconciles the controllers have finished.
func (m Metrics) Passes(t T) (passes float64) {
	t.Helper()
	reply, err := http.Get(m.URL())
	Must(t, err)
	defer reply.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(reply.Body)
	Must(t, err)
	for _, series := range families["controller_runtime_reconcile_total"].GetMetric() {
		passes += series.GetCounter().GetValue()
	}
	if passes == 0 {
		t.Fatalf("the controller counts no reconciles")
	}
	return passes
}
