//go:build clients

// Package clients has other projects' real programs read what Laminate writes: Debian's
// skopeo and Ignition. `make test-clients` installs them.
package clients

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m, sandbox.Options{}) }

// run gives a program only the environment named, so that it reads none of this machine's settings.
func run(t *testing.T, env []string, program string, args ...string) (string, error) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Fatalf("%v; make test-clients installs it", err)
	}
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = env
	output, err := command.CombinedOutput()
	return string(output), err
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	harness.Must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}
