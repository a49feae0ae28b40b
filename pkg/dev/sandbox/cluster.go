// Package sandbox runs a real etcd and kube-apiserver on loopback, for tests, the demo and the sandbox.
//
// The servers are started here and not by envtest, whose children outlive a parent that is killed.
//
// It starts processes, writes to a temporary directory, and installs missing programs in the
// user's cache directory. It is not shipped.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// startTimeout allows for a machine that is busy compiling.
const startTimeout = 5 * time.Minute

// Options adjusts a cluster. The zero value is an API server with Laminate's CRDs and RBAC.
type Options struct {
	// APIServerFlags follow the default flags, so they override them.
	APIServerFlags []string
	// SANs are further names and addresses for the serving certificate. The server still listens on loopback only.
	SANs []string
	// Controllers are those of kube-controller-manager to run, such as "garbagecollector" and "disruption".
	Controllers []string
	// WithoutCRDs leaves the cluster without Laminate's API and RBAC.
	WithoutCRDs bool
}

// Cluster is a running control plane, with the Node and RBAC authorizers and NodeRestriction on.
type Cluster struct {
	// Dir holds the cluster's data, credentials and logs, and is removed with it.
	Dir string
	// Config, Client and the file Kubeconfig are an admin's. The first two are not throttled.
	Config     *rest.Config
	Client     client.WithWatch
	Kubeconfig string
	// EtcdURL is where the API server stores its objects.
	EtcdURL string

	*processGroup
	pki       *pki
	apiServer *Process
}

// Start returns a cluster that is ready for use. The context bounds only the start; call Stop to end it.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	group, err := newProcessGroup()
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: group.dir, processGroup: group}
	if err := c.start(ctx, opts); err != nil {
		return nil, errors.Join(fmt.Errorf("start the local cluster: %w", err), c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, opts Options) error {
	ports, err := FreePorts(3)
	if err != nil {
		return err
	}
	apiPort, etcdPort, etcdPeerPort := ports[0], ports[1], ports[2]
	if c.pki, err = newPKI(c.Dir, "https://"+loopback(apiPort), opts.SANs); err != nil {
		return err
	}
	admin, err := c.User("admin", "system:masters")
	if err != nil {
		return err
	}
	c.Config = admin.Config
	c.Kubeconfig = admin.Kubeconfig
	if c.Client, err = NewClient(c.Config); err != nil {
		return err
	}
	c.EtcdURL = "http://" + loopback(etcdPort)
	if err := c.startEtcd(ctx, c.EtcdURL, "http://"+loopback(etcdPeerPort)); err != nil {
		return err
	}
	if err := c.startAPIServer(ctx, apiPort, c.EtcdURL, opts.APIServerFlags); err != nil {
		return err
	}
	if !opts.WithoutCRDs {
		if err := errors.Join(c.InstallCRDs(), c.InstallRBAC(ctx)); err != nil {
			return err
		}
	}
	if len(opts.Controllers) > 0 {
		// The garbage collector looks for new kinds only every 30 s, so it starts after the CRDs.
		_, err = c.StartControllerManager(ctx, opts.Controllers...)
	}
	return err
}

func (c *Cluster) runServer(ctx context.Context, name string, args ...string) (*Process, error) {
	path, err := Tool(ctx, name)
	if err != nil {
		return nil, err
	}
	return c.Run(path, args...)
}

func (c *Cluster) startEtcd(ctx context.Context, clientURL, peerURL string) error {
	etcd, err := c.runServer(ctx, "etcd",
		"--data-dir="+filepath.Join(c.Dir, "etcd"),
		"--listen-client-urls="+clientURL, "--advertise-client-urls="+clientURL,
		"--listen-peer-urls="+peerURL,
		"--unsafe-no-fsync") // The data does not outlive the process.
	if err != nil {
		return err
	}
	return etcd.await(ctx, func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(clientURL, "http://"))
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (c *Cluster) startAPIServer(ctx context.Context, port int, etcdURL string, extra []string) (err error) {
	flags := []string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=127.0.0.1", "--secure-port=" + strconv.Itoa(port),
		// Endpoints cannot hold a loopback address, and the host may have no other.
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--tls-cert-file=" + c.pki.servingCert, "--tls-private-key-file=" + c.pki.servingKey,
		"--client-ca-file=" + c.pki.caFile,
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.pki.tokenKey, "--service-account-signing-key-file=" + c.pki.tokenKey,
		"--service-cluster-ip-range=10.0.0.0/24",
		"--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction",
		"--allow-privileged",
	}
	// The ServiceAccount plugin refuses every pod while nothing creates default service accounts.
	// A later flag could not enable the plugin again, so it stays on if the caller's flags name it.
	if !strings.Contains(strings.Join(extra, " "), "ServiceAccount") {
		flags = append(flags, "--disable-admission-plugins=ServiceAccount")
	}
	if c.apiServer, err = c.runServer(ctx, "kube-apiserver", append(flags, extra...)...); err != nil {
		return err
	}
	return c.awaitAPIServer(ctx)
}

func (c *Cluster) awaitAPIServer(ctx context.Context) error {
	api, err := discovery.NewDiscoveryClientForConfig(c.Config)
	if err != nil {
		return err
	}
	return c.apiServer.await(ctx, func(ctx context.Context) error {
		return api.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

// RestartAPIServer kills the API server and returns when it is ready again, with the same address and data.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	if err := c.apiServer.Restart(); err != nil {
		return err
	}
	return c.awaitAPIServer(ctx)
}

// StartControllerManager runs the named controllers of kube-controller-manager. It does not wait for their caches.
func (c *Cluster) StartControllerManager(ctx context.Context, controllers ...string) (*Process, error) {
	return c.runServer(ctx, "kube-controller-manager",
		"--kubeconfig="+c.Kubeconfig, "--controllers="+strings.Join(controllers, ","),
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=1000",
		"--root-ca-file="+c.pki.caFile, "--service-account-private-key-file="+c.pki.tokenKey)
}
