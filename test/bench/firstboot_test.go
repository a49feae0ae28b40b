package bench

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/test/harness"
)

// BenchmarkFirstBoot has 500 machines fetch, at once and each over a new connection,
// a config that holds 1 MB that does not compress. The first request has the config encoded.
func BenchmarkFirstBoot(b *testing.B) {
	const machines, size = 500, 1_000_000
	contents := make([]byte, size)
	_, _ = rand.Read(contents) // it never fails
	harness.CleanUpAfter(b)
	const config = `{ignition: {version: 3.5.0}, storage: {files: [{path: /opt/large, contents: {source: %q}}]}}`
	large := harness.Layer("50-large", v1.WorkerPool, fmt.Sprintf(config, rendered.DataURL(contents)))
	harness.Create(b, harness.Pool(v1.WorkerPool), large)
	server := harness.StartBootServer(b, harness.Cluster(b).Kubeconfig, "")
	harness.AwaitCompleted(b, v1.WorkerPool, 1)
	_, token := harness.Pointer(b, v1.WorkerPool)
	time.Sleep(roundGap)

	// Linux then counts the peak from here.
	harness.Must(b, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", server.PID()), []byte("5"), 0))
	before := server.Usage(b)
	start := time.Now()
	var fetches errgroup.Group
	for range machines {
		fetches.Go(func() error {
			response, err := server.Get(b, v1.WorkerPool, token, "3.5.0")
			if err != nil {
				return err
			}
			length, err := io.Copy(io.Discard, response.Body)
			if response.StatusCode != http.StatusOK || length < size {
				err = fmt.Errorf("got %s with %d bytes", response.Status, length)
			}
			return errors.Join(err, response.Body.Close())
		})
	}
	harness.Must(b, fetches.Wait())
	reportTime(b, "all-served", time.Since(start))
	after := server.Usage(b)
	reportTime(b, "server-cpu", after.CPU-before.CPU)
	b.ReportMetric((float64(after.PeakRSS)-float64(before.RSS))/(1<<20), "extra-MiB")
}
