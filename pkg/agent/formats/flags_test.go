package formats_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/pkg/agent/formats"
)

func TestFlagsBecomeSettings(t *testing.T) {
	settings := formats.Settings{
		"featureGates": formats.Settings{"A": true},
		"evictionHard": formats.Settings{"a": "1"},
	}
	const command = "kubelet --feature-gates B=false --eviction-hard=b<2 --runonce --healthz-port=9 --v=4 --node-ip=a"
	formats.ApplyFlags(settings, strings.Fields(command))
	const want = "map[evictionHard:map[b:2 memory.available:0%] featureGates:map[A:true B:false] " +
		"healthzPort:9 logging:map[verbosity:4] runOnce:true] http://127.0.0.1:9/healthz"
	if got := fmt.Sprint(settings, " ", formats.HealthzURL(settings)); got != want {
		t.Errorf("got %s", got)
	}
}

func TestRepeatedAndOddFlags(t *testing.T) {
	settings := formats.Settings{"kubeReserved": formats.Settings{"pid": "1"}}
	formats.ApplyFlags(settings, []string{
		"--kube-reserved=cpu=1", "--kube_reserved", " memory = 1Gi",
		"--cluster-dns=a", "--cluster-dns=b", "--feature-gates=A=True, B=0",
		"--pod-max-pids", "-1", "-v3", "--fail-swap-on=False",
		"--reserved-memory=0:memory=1Gi,hugepages-1Gi=2Gi;1:memory=2Gi",
	})
	const want = "map[clusterDNS:[a b] failSwapOn:false featureGates:map[A:true B:false] " +
		"kubeReserved:map[cpu:1 memory:1Gi] logging:map[verbosity:3] " +
		"podPidsLimit:-1 reservedMemory:[map[limits:map[hugepages-1Gi:2Gi memory:1Gi] numaNode:0] " +
		"map[limits:map[memory:2Gi] numaNode:1]]]"
	if got := fmt.Sprint(settings); got != want {
		t.Errorf("got %s", got)
	}
}
