// Package harness is what cross-component tests share: one real cluster per package, the real binaries
// as child processes, waits, object builders, and a proxy that records and disturbs API traffic.
//
//	func TestMain(m *testing.M) { harness.Main(m, sandbox.Options{}) }
//
//	func TestSomething(t *testing.T) {
//		cluster := harness.Cluster(t)
//		harness.StartController(t, cluster.Kubeconfig)
//		harness.Eventually(t, "the pool has a target", func() error { ... })
//	}
package harness

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/laminate-project/laminate/pkg/dev/sandbox"
)

// T is the part of testing.TB that a property test's *rapid.T has too.
type T interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

var sharedCluster func() (*sandbox.Cluster, error)

// Main runs a package's tests. Their cluster starts on first use, and ends with them.
func Main(m *testing.M, opts sandbox.Options) {
	ctrllog.SetLogger(klog.Background())
	var cluster *sandbox.Cluster
	sharedCluster = sync.OnceValues(func() (_ *sandbox.Cluster, err error) {
		cluster, err = sandbox.Start(context.Background(), opts)
		return cluster, err
	})
	code := m.Run()
	if cluster != nil {
		if err := cluster.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, "stop the cluster:", err)
			code = 1
		}
	}
	os.Exit(code)
}

// Cluster returns the package's cluster.
func Cluster(t T) *sandbox.Cluster {
	t.Helper()
	if sharedCluster == nil {
		t.Fatalf("TestMain must call harness.Main")
	}
	cluster, err := sharedCluster()
	Must(t, err)
	return cluster
}

// Must ends the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
