package bench

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

// BenchmarkLeader times a replica from its start until it is ready, and from the end of
// the leader until the standby has rendered a change.
func BenchmarkLeader(b *testing.B) {
	c := startSmallCluster(b)
	c.controller.Kill()
	leader := startReplica(b)
	layers := 0
	addLayer := func() {
		layers++
		number := strconv.Itoa(layers)
		harness.Create(b, harness.FileLayer("50-"+number, v1.WorkerPool, "/etc/motd", number))
		c.awaitTarget(layers)
	}
	addLayer()
	takeOver := func(end func(harness.Process)) time.Duration {
		return medianOf(3, func(int) time.Duration {
			standby := startReplica(b)
			start := time.Now()
			end(leader)
			addLayer()
			leader = standby
			return time.Since(start)
		})
	}
	reportTime(b, "after-kill", takeOver(harness.Process.Kill))
	reportTime(b, "after-stop", takeOver(func(p harness.Process) { harness.Must(b, p.Stop()) }))
	reportTime(b, "ready", medianOf(5, func(int) time.Duration {
		start := time.Now()
		replica := startReplica(b)
		defer replica.Kill()
		return time.Since(start)
	}))
	harness.Must(b, leader.Stop())
}

func startReplica(b *testing.B) harness.Process {
	ports, err := sandbox.FreePorts(1)
	harness.Must(b, err)
	address := fmt.Sprint("127.0.0.1:", ports[0])
	replica := harness.StartController(b, harness.Cluster(b).Kubeconfig,
		"--leader-elect", "--health-probe-bind-address", address)
	harness.Eventually(b, "the replica is ready", func() error {
		response, err := http.Get("http://" + address + "/readyz")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("it answers %s", response.Status)
		}
		return nil
	})
	return replica
}
