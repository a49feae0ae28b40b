package sandbox

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"
)

// bareMachine has an empty cache, and on PATH only the given shell scripts and mkdir, touch and chmod.
func bareMachine(t *testing.T, scripts map[string]string) (bin string) {
	bin = t.TempDir()
	for _, name := range []string{"mkdir", "touch", "chmod"} {
		path, err := exec.LookPath(name)
		must(t, err)
		must(t, os.Symlink(path, filepath.Join(bin, name)))
	}
	for name, script := range scripts {
		must(t, renameio.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script), 0o755))
	}
	t.Setenv("PATH", bin)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	t.Setenv("KUBEBUILDER_ASSETS", "")
	return bin
}

func TestAssetsComeBeforeThePath(t *testing.T) {
	assets := bareMachine(t, map[string]string{"etcd": ""})
	bin := bareMachine(t, map[string]string{"etcd": "", "kubectl": ""})
	t.Setenv("KUBEBUILDER_ASSETS", assets)
	for name, dir := range map[string]string{"etcd": assets, "kubectl": bin} {
		if got, err := Tool(t.Context(), name); got != filepath.Join(dir, name) {
			t.Errorf("%s is %q, %v; want it in %s", name, got, err, dir)
		}
	}
}

func TestConcurrentCallersInstallOnce(t *testing.T) {
	const micromamba = `
		echo run >>"$0.runs"
		mkdir -p "$5/bin"
		cd "$5/bin"
		touch etcd kubectl
		chmod +x etcd kubectl`
	bin := bareMachine(t, map[string]string{"micromamba": micromamba})
	var group errgroup.Group
	for _, name := range []string{"etcd", "kubectl", "etcd", "kubectl"} {
		group.Go(func() error {
			path, err := Tool(t.Context(), name)
			if err == nil {
				_, err = exec.LookPath(path)
			}
			return err
		})
	}
	must(t, group.Wait())
	if runs, err := os.ReadFile(filepath.Join(bin, "micromamba.runs")); string(runs) != "run\n" {
		t.Errorf("micromamba's runs: %q, %v", runs, err)
	}
}

func TestWithoutMicromambaEnvtestIsUsed(t *testing.T) {
	bareMachine(t, map[string]string{"go": `touch "$HOME/etcd"; chmod +x "$HOME/etcd"; echo "$HOME"`})
	path, err := Tool(t.Context(), "etcd")
	must(t, err)
	if target, err := os.Readlink(path); target != filepath.Join(os.Getenv("HOME"), "etcd") {
		t.Errorf("%s leads to %q, %v", path, target, err)
	}
}

func TestAFailedInstallSaysWhatToDo(t *testing.T) {
	bareMachine(t, map[string]string{"go": "echo no network >&2; exit 1"})
	_, err := Tool(t.Context(), "etcd")
	for _, word := range []string{"etcd", "KUBEBUILDER_ASSETS", "micromamba", "no network"} {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("the error lacks %q: %v", word, err)
		}
	}
}

func TestADownloadMustMatchItsChecksum(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".sha256") {
			fmt.Fprintf(w, "%x\n", sha256.Sum256([]byte("/whole")))
		} else {
			fmt.Fprint(w, r.URL.Path)
		}
	}))
	defer server.Close()
	for name, good := range map[string]bool{"whole": true, "damaged": false} {
		path := filepath.Join(t.TempDir(), name)
		err := download(t.Context(), server.URL+"/"+name, path)
		_, missing := exec.LookPath(path)
		succeeded, saved := err == nil, missing == nil
		if succeeded != good || saved != good {
			t.Errorf("%s: download gave %v, and the file %v", name, err, missing)
		}
	}
}
