// Package agent makes one host run the config that its Node names.
//
// It reads the Node's desiredConfig, desiredAttempt and lastAppliedDrain. It writes
// the annotations that the API gives to the agent, and deletes a lastAppliedDrain
// that answers an earlier request.
package agent

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/laminate-project/laminate/pkg/agent/cluster"
	"github.com/laminate-project/laminate/pkg/agent/drift"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/agent/update"
)

// Options say which host and which cluster.
type Options struct {
	// Kubeconfig defaults to the kubelet's, where the host's profile says that it is.
	Kubeconfig string
	// NodeName defaults to what the profile finds, or else to the name in the client certificate.
	NodeName string
	// Root, if set, is a directory that stands for the host, whose services are simulated.
	Root string
}

// api is what the agent asks of the API server.
type api interface {
	Annotations(ctx context.Context) (map[string]string, error)
	Annotate(ctx context.Context, changes map[string]string) (map[string]string, error)
	Config(ctx context.Context, name string) ([]byte, error)
}

type agent struct {
	engine  *update.Engine
	client  api
	watcher *drift.Watcher
	// drifted holds canonical paths.
	drifted map[string]bool
	// fetched saves fetching the desired config again while a drain is awaited.
	fetched *store.Rendered
	// annotations are the Node's, as last seen.
	annotations map[string]string
}

// Run works until the context ends. It returns an error only if it cannot start.
func Run(ctx context.Context, options Options) error {
	host, err := OpenHost(options.Root)
	if err != nil {
		return err
	}
	defer host.Disk.Close()
	lock, err := host.Disk.Lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	a, err := newAgent(host)
	if err != nil {
		return err
	}
	defer a.watcher.Close()
	client := &cluster.Client{
		Kubeconfig: cmp.Or(options.Kubeconfig, filepath.Join(options.Root, host.Profile.Kubeconfig)),
		NodeName:   cmp.Or(options.NodeName, a.engine.NodeName()),
	}
	a.client = client

	if err := a.engine.Adopt(ctx); err != nil {
		klog.ErrorS(err, "Cannot adopt the first-boot config; the node will be updated like any other")
	}
	if err := a.engine.RunBeforeServices(ctx); err != nil {
		klog.ErrorS(err, "Cannot finish an interrupted update yet")
	}
	if err := a.engine.Resize(ctx); err != nil {
		klog.ErrorS(err, "Cannot size the kubelet's reservations anew; the earlier ones stay")
	}
	// The kubelet starts only after this, so nothing above may wait for the kubelet.
	if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
		return err
	}
	a.loop(ctx, client)
	return nil
}

// newAgent returns an agent that has no client yet. Its watcher has to be closed.
func newAgent(host Host) (*agent, error) {
	engine, err := update.Open(host.Disk, host.System, host.Profile)
	if err != nil {
		return nil, err
	}
	watcher, err := drift.NewWatcher(host.Disk)
	if err != nil {
		return nil, err
	}
	a := &agent{engine: engine, watcher: watcher, drifted: map[string]bool{}}
	engine.BeforeReboot = a.reportReboot
	return a, nil
}

// loop runs a pass when the Node or a managed file changes, and again after a failure.
func (a *agent) loop(ctx context.Context, client *cluster.Client) {
	nodeChanged := make(chan struct{}, 1)
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() {
		awaitKubeconfig(ctx, client)
		client.Watch(ctx, func() {
			select {
			case nodeChanged <- struct{}{}:
			default:
			}
		})
	})
	// The first retries are quick: the right to a config may arrive just after its name.
	fresh := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Jitter: 0.1, Steps: 100, Cap: 15 * time.Second}
	backoff := fresh
	var retry, idle <-chan time.Time
	if a.engine.State().Update != nil {
		retry = time.After(0)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-idle:
			debug.FreeOSMemory() // an idle process collects too seldom to shrink by itself
			continue
		case <-a.watcher.Changed:
			if !a.refreshDrift() {
				continue
			}
		case <-nodeChanged:
			backoff = fresh
		case <-retry:
		}
		retry = nil
		idle = time.After(time.Second)
		if err := a.pass(ctx); err == nil {
			backoff = fresh
		} else if ctx.Err() == nil {
			klog.InfoS("Will try again", "cause", err)
			retry = time.After(backoff.Step())
		}
	}
}

// awaitKubeconfig is for a host that has not joined its cluster yet.
func awaitKubeconfig(ctx context.Context, client *cluster.Client) {
	said := ""
	_ = wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(context.Context) (bool, error) {
		err := client.Ready()
		if err != nil && err.Error() != said {
			said = err.Error()
			klog.InfoS("Waiting for a usable kubeconfig", "cause", err)
		}
		return err == nil, nil
	})
}
