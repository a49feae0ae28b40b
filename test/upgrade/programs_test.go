//go:build upgrade

package upgrade

import (
	"context"
	"flag"
	"os"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/test/harness"
)

var (
	releaseName = flag.String("release", "", "the release's folder in testdata")
	releaseBin  = flag.String("release-bin", "", "the `directory` with the release's programs")
	todaysBin   = os.Getenv(harness.BinEnv)
)

// installer is the field manager as which the harness applies today's roles.
const installer = client.FieldOwner("laminate")

func chosenRelease(t *testing.T) release {
	t.Helper()
	if *releaseName == "" || *releaseBin == "" {
		t.Fatal("this test needs -release and -release-bin, which `make test-upgrade` gives it")
	}
	return release(*releaseName)
}

// useReleasedPrograms makes the harness start the release's programs from now on.
func useReleasedPrograms(t *testing.T) { t.Setenv(harness.BinEnv, *releaseBin) }

// useTodaysPrograms undoes useReleasedPrograms.
func useTodaysPrograms(t *testing.T) { t.Setenv(harness.BinEnv, todaysBin) }

// installReleasedAPI gives the cluster the CRDs and roles that the release installs, until the test ends.
func installReleasedAPI(t *testing.T) {
	t.Helper()
	t.Cleanup(func() { installTodaysAPI(t) })
	useReleasedPrograms(t)
	exported := laminate(t, "install", "--export", "--image=laminate.invalid/laminate:1", "--container-runtime=crio")
	for _, released := range ofKind(parseObjects(t, exported), "CustomResourceDefinition", "ClusterRole", "Role") {
		manifest := client.ApplyConfigurationFromUnstructured(released)
		harness.Must(t, harness.Cluster(t).Client.Apply(t.Context(), manifest, installer, client.ForceOwnership))
	}
}

func installTodaysAPI(t *testing.T) {
	t.Helper()
	harness.Must(t, harness.Cluster(t).InstallCRDs())
	harness.Must(t, harness.Cluster(t).InstallRBAC(context.WithoutCancel(t.Context())))
}
