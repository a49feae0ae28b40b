package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/laminate-project/laminate/pkg/dev/sandbox"
)

// BinEnv names a directory of prebuilt binaries. `make test` sets it, so that they are linked once for all packages.
const BinEnv = "LAMINATE_BIN"

var moduleRoot = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
})

// Root returns the top directory of the repository.
func Root(t T) string {
	t.Helper()
	out, err := moduleRoot()
	Must(t, err)
	return strings.TrimSpace(string(out))
}

var builds sync.Map // command name to func() error

// Binary returns the path of the program built from cmd/<name>. Without BinEnv it brings bin/<name> up to date first.
func Binary(t T, name string) string {
	t.Helper()
	if dir := os.Getenv(BinEnv); dir != "" {
		path := filepath.Join(dir, name)
		// The test cache notes the file that was looked at, so a new binary runs the tests again.
		_, err := os.Stat(path)
		Must(t, err)
		return path
	}
	root := Root(t)
	path := filepath.Join(root, "bin", name)
	build, _ := builds.LoadOrStore(name, sync.OnceValue(func() error {
		cmd := exec.Command("go", "build", "-o", path, "./cmd/"+name)
		cmd.Dir = root
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("build %s: %w\n%s", name, err, out)
		}
		return nil
	}))
	Must(t, build.(func() error)())
	return path
}

// Result is the outcome of a command that ran to its end.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Exec runs a program to its end, with stdin as its input.
func Exec(t T, stdin, path string, args ...string) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		Must(t, err)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
}

// Laminate runs the real CLI.
func Laminate(t T, stdin string, args ...string) Result {
	t.Helper()
	return Exec(t, stdin, Binary(t, "laminate"), args...)
}

// Kubectl runs a real kubectl as the admin of the package's cluster.
func Kubectl(t T, stdin string, args ...string) Result {
	t.Helper()
	path, err := sandbox.Tool(t.Context(), "kubectl")
	Must(t, err)
	cluster := Cluster(t)
	flags := []string{"--kubeconfig", cluster.Kubeconfig, "--cache-dir", filepath.Join(cluster.Dir, "kubectl")}
	return Exec(t, stdin, path, append(flags, args...)...)
}
