package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"k8s.io/klog/v2"
)

// KubernetesVersion is the release that Tool installs.
const KubernetesVersion = "1.34.3"

const (
	setupEnvtest = "sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3"
	// envtestVersion is loose because envtest does not publish every patch release.
	envtestVersion = "1.34.x"
	platform       = runtime.GOOS + "/" + runtime.GOARCH
	releaseURL     = "https://dl.k8s.io/release/v" + KubernetesVersion + "/bin/" + platform + "/"
)

// Tool returns the path of etcd or a Kubernetes program such as kube-apiserver, kubectl or kubelet.
// It looks in KUBEBUILDER_ASSETS and on PATH, and otherwise installs it in the user's cache directory.
func Tool(ctx context.Context, name string) (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	path, err := installTool(ctx, name)
	if err != nil {
		return "", fmt.Errorf("%s is neither in KUBEBUILDER_ASSETS nor on PATH, and installing it failed; "+
			"put it in either place, or install micromamba: %w", name, err)
	}
	return path, nil
}

func installTool(ctx context.Context, name string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "laminate", "kubernetes-"+KubernetesVersion)
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	// Test packages run side by side, and all ask at once.
	lock, err := os.Open(cache)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	// The link is made last, so an install that was cut short is done again.
	link := filepath.Join(cache, name)
	if _, err := os.Stat(link); err == nil {
		return link, nil
	}
	var failures []error
	for _, source := range []func(ctx context.Context, cache, name string) (string, error){fromConda, fromUpstream} {
		path, err := source(ctx, cache, name)
		if err == nil {
			return link, renameio.Symlink(path, link)
		}
		failures = append(failures, err)
	}
	return "", errors.Join(failures...)
}

func fromConda(ctx context.Context, cache, name string) (string, error) {
	prefix := filepath.Join(cache, "conda")
	complete := filepath.Join(prefix, ".complete")
	if _, err := os.Stat(complete); err != nil {
		if err := os.RemoveAll(prefix); err != nil {
			return "", err
		}
		_, err := runInstaller(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge",
			"kubernetes-server="+KubernetesVersion, "kubernetes-client="+KubernetesVersion, "etcd")
		if err != nil {
			return "", err
		}
		if err := renameio.WriteFile(complete, nil, 0o644); err != nil {
			return "", err
		}
	}
	return exec.LookPath(filepath.Join(prefix, "bin", name))
}

// fromUpstream takes a program from envtest if envtest ships it, and else from the Kubernetes release.
func fromUpstream(ctx context.Context, cache, name string) (string, error) {
	if name != "etcd" && name != "kube-apiserver" && name != "kubectl" {
		path := filepath.Join(cache, "release-"+name)
		return path, download(ctx, releaseURL+name, path)
	}
	dir, err := runInstaller(ctx, "go", "run", setupEnvtest, "use", envtestVersion,
		"--bin-dir", filepath.Join(cache, "envtest"), "--print", "path")
	if err != nil {
		return "", err
	}
	return exec.LookPath(filepath.Join(dir, name))
}

func runInstaller(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	if cmd.Err != nil {
		return "", cmd.Err
	}
	klog.InfoS("Installing Kubernetes programs, once", "command", cmd.String())
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// download saves a program, if it matches the checksum published beside it.
func download(ctx context.Context, url, path string) error {
	klog.InfoS("Downloading a Kubernetes program, once", "url", url)
	sum, err := fetch(ctx, url+".sha256")
	if err != nil {
		return err
	}
	program, err := fetch(ctx, url)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(string(sum), fmt.Sprintf("%x", sha256.Sum256(program))) {
		return fmt.Errorf("%s does not match its checksum", url)
	}
	return renameio.WriteFile(path, program, 0o755)
}

func fetch(ctx context.Context, url string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("get %s: %s", url, resp.Status)
	}
	return io.ReadAll(resp.Body)
}
