// Package firstboot tests the first-boot server and laminate pointer on a real API server.
package firstboot

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/laminate-project/laminate/install"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

func TestMain(m *testing.M) {
	harness.Main(m, sandbox.Options{APIServerFlags: []string{"--enable-bootstrap-token-auth"}})
}

const secret = "hunter2"

// encodedSecret is how the file's contents appear in a config.
var encodedSecret = rendered.DataURL([]byte(secret))

func start(t *testing.T, flags ...string) harness.BootServer {
	harness.CleanUpAfter(t)
	harness.Create(t,
		harness.Pool("worker"),
		harness.Pool("other"),
		harness.FileLayer("50-secret", "worker", "/etc/secret", secret),
	)
	server := harness.StartBootServer(t, harness.Cluster(t).Kubeconfig, "", flags...)
	harness.AwaitCompleted(t, "worker", 1)
	return server
}

func fetch(t *testing.T, server harness.BootServer, pool, token, version string) (status int, body string) {
	t.Helper()
	response, err := server.Get(t, pool, token, version)
	harness.Must(t, err)
	data, err := io.ReadAll(response.Body)
	harness.Must(t, err)
	harness.Must(t, response.Body.Close())
	return response.StatusCode, string(data)
}

// awaitAnswer allows for the API server's own caches of tokens and rights.
func awaitAnswer(
	t *testing.T, server harness.BootServer, pool, token, version string, wantStatus int, wantText string,
) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("the answer is %d with %q", wantStatus, wantText), func() error {
		status, body := fetch(t, server, pool, token, version)
		if status != wantStatus || !strings.Contains(body, wantText) {
			return fmt.Errorf("it is %d: %.300s", status, body)
		}
		return nil
	})
}

// bootstrapToken is what kubeadm token create makes, with the right to the configs of some pools.
func bootstrapToken(t *testing.T, id string, life time.Duration, pools ...string) string {
	const tokenSecret = "0123456789abcdef"
	group := "system:bootstrappers:" + id
	role := &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: "test-" + id},
		Rules: []rbacv1.PolicyRule{{
			Verbs:         []string{"get"},
			APIGroups:     []string{v1.Group},
			Resources:     []string{"machineconfigpools/config"},
			ResourceNames: pools,
		}},
	}
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: "Group", Name: group}},
	}
	token := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "bootstrap-token-" + id},
		Type:       corev1.SecretTypeBootstrapToken,
		StringData: map[string]string{
			"token-id":                       id,
			"token-secret":                   tokenSecret,
			"usage-bootstrap-authentication": "true",
			"auth-extra-groups":              group,
			"expiration":                     time.Now().Add(life).Format(time.RFC3339),
		},
	}
	harness.Create(t, role, binding, token)
	return id + "." + tokenSecret
}

func TestOnlyATokenForThePoolGetsAnything(t *testing.T) {
	server := start(t, "-v=8")
	expired := bootstrapToken(t, "old000", -time.Hour, "worker", "absent")
	kubeadm := bootstrapToken(t, "new000", time.Hour, "worker")
	_, own := harness.Pointer(t, "worker")
	_, other := harness.Pointer(t, "other")
	awaitAnswer(t, server, "worker", own, "3.3.0", http.StatusOK, encodedSecret)
	awaitAnswer(t, server, "worker", kubeadm, "", http.StatusOK, encodedSecret)

	for token, want := range map[string]int{"": 401, "made-up": 401, expired: 401, other: 403} {
		status, body := fetch(t, server, "worker", token, "3.3.0")
		absentStatus, absentBody := fetch(t, server, "absent", token, "3.3.0")
		if status != want || absentStatus != want || body != absentBody || len(body) > 100 {
			t.Errorf("token %.8q: a real pool gives %d %q, and an absent one %d %q",
				token, status, body, absentStatus, absentBody)
		}
	}
	for _, token := range []string{own, other, kubeadm, expired} {
		// The client logs binary bodies as hex dumps, in rows that would split a token.
		log := server.Log()
		if strings.Contains(log, token[:min(len(token), 60)]) || strings.Contains(log, "TokenRev") {
			t.Errorf("the log shows the review of token %.8q", token)
		}
	}
}

func TestWhatMayPassWithTimeIsA5xx(t *testing.T) {
	server := start(t)
	token := bootstrapToken(t, "all000", time.Hour)
	awaitAnswer(t, server, "later", token, "3.3.0", http.StatusServiceUnavailable, "pool later")
	layer := harness.FileLayer("50-later", "later", "/etc/secret", secret)
	layer.Spec.KernelArguments = []string{"nosmt"}
	harness.Create(t, layer, harness.Pool("later"))
	awaitAnswer(t, server, "later", token, "3.3.0", http.StatusOK, `"shouldExist":["nosmt"]`)
	awaitAnswer(t, server, "later", token, "3.2.0", http.StatusInternalServerError,
		"uses kernelArguments, which Ignition spec 3.2.0 cannot hold")
	awaitAnswer(t, server, "later", token, "1.0.0", http.StatusBadRequest, "cannot serve")
	harness.Eventually(t, "the pool has an event", func() error {
		events := harness.Kubectl(t, "", "get", "events", "--field-selector=reason=FirstBootFailed").Stdout
		if !strings.Contains(events, "kernelArguments") {
			return fmt.Errorf("there are %q", events)
		}
		return nil
	})

	// A review that fails says nothing about the token.
	harness.Delete(t, &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "laminate-first-boot"}})
	awaitAnswer(t, server, "later", token, "3.3.0", http.StatusServiceUnavailable, "try again")
	log := server.Log()
	if strings.Contains(log, secret) || strings.Contains(log, encodedSecret) || strings.Contains(log, token) {
		t.Error("the log holds a token or a file's contents")
	}
}

func TestAStandbyServesTheLastCompletedConfig(t *testing.T) {
	leader := start(t, "--leader-elect")
	standby := harness.StartBootServer(t, harness.Cluster(t).Kubeconfig, leader.URL, "--leader-elect")
	_, token := harness.Pointer(t, "worker")

	// A node that never answers keeps the next target from completing.
	harness.Create(t, harness.Node("silent", harness.NodeLabel("worker")))
	harness.Await(t, "worker", "counts the node", func(pool *v1.MachineConfigPool) error {
		return notYetUnless(pool.Status.MachineCount == 1)
	})
	harness.Create(t, harness.FileLayer("60-unproven", "worker", "/etc/unproven", "x"))
	harness.Await(t, "worker", "has the new target", func(pool *v1.MachineConfigPool) error {
		target := pool.Spec.Configuration
		return notYetUnless(len(target.Source) == 2 && pool.Status.TargetConfig == target.Name)
	})
	awaitAnswer(t, standby, "worker", token, "3.4.0", http.StatusOK, encodedSecret)
	for range 3 {
		if _, body := fetch(t, standby, "worker", token, "3.4.0"); strings.Contains(body, "/etc/unproven") {
			t.Error("a config that no node has completed is served")
		}
	}
	if count := strings.Count(standby.Log(), "Encoded a first-boot config"); count != 1 {
		t.Errorf("the config was encoded %d times", count)
	}
}

func notYetUnless(met bool) error {
	if met {
		return nil
	}
	return errors.New("not yet")
}

func TestPointerSaysWhatIsMissing(t *testing.T) {
	server := start(t)
	pointer := func(stdin string, args ...string) harness.Result {
		command := []string{"pointer", "--kubeconfig", harness.Cluster(t).Kubeconfig}
		return harness.Laminate(t, stdin, append(command, args...)...)
	}
	result := pointer("abcdef.secret\n", "worker", "--token-file", "-")
	hasToken := strings.Contains(result.Stdout, `"Bearer abcdef.secret"`)
	hasURL := strings.Contains(result.Stdout, server.URL+"/config/worker")
	if !hasToken || !hasURL {
		t.Errorf("with a token of one's own: %+v", result)
	}
	server.Kill()
	endpoint := metav1.ObjectMeta{Namespace: install.Namespace, Name: "laminate-first-boot"}
	harness.Delete(t, &corev1.ConfigMap{ObjectMeta: endpoint})
	for want, args := range map[string][]string{
		`"typo" not found`:   {"typo"},
		"install/first-boot": {"worker"},
		"holds no token":     {"worker", "--token-file", "-"},
		"at least 10m":       {"worker", "--duration", "0"},
	} {
		result := pointer("", args...)
		if result.ExitCode != 1 || result.Stdout != "" || !strings.Contains(result.Stderr, want) {
			t.Errorf("%v: want %q, got %+v", args, want, result)
		}
	}
}

func TestTheComponentFitsTheBase(t *testing.T) {
	overlay := t.TempDir()
	harness.Must(t, os.CopyFS(filepath.Join(overlay, "install"), os.DirFS(filepath.Join(harness.Root(t), "install"))))
	harness.Must(t, os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), []byte(`
resources: [install]
components: [install/first-boot]
configMapGenerator:
- {name: laminate-first-boot-url, namespace: laminate-system, literals: ["url=https://boot.example:32623"]}
`), 0o600))
	built := harness.Kubectl(t, "", "kustomize", overlay)
	for _, want := range []string{
		"- --leader-elect\n",
		"- --first-boot-url=$(FIRST_BOOT_URL)\n",
		"key: url\n              name: laminate-first-boot-url-",
		"containerPort: 9443",
		"containerPort: 22623",
	} {
		if !strings.Contains(built.Stdout, want) {
			t.Errorf("the manifests lack %q; %s", want, built.Stderr)
		}
	}
	result := harness.Kubectl(t, built.Stdout,
		"apply", "--server-side", "--force-conflicts", "--dry-run=server", "-f", "-")
	if result.ExitCode != 0 {
		t.Error(result.Stderr)
	}
}
