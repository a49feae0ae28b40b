package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/templates"
)

// site is a cluster with Laminate running on it.
type site struct {
	*sandbox.Cluster
	out        io.Writer
	bin        string
	controller *sandbox.Process
	nodes      []member
}

type member struct {
	*sandbox.Node
	pool string
}

var fleet = []struct {
	pool string
	node sandbox.NodeOptions
}{
	{v1.MasterPool, sandbox.NodeOptions{
		Name:   "control-plane-1",
		Labels: map[string]string{"node-role.kubernetes.io/control-plane": ""},
	}},
	{v1.WorkerPool, sandbox.NodeOptions{Name: "worker-1"}},
	{v1.WorkerPool, sandbox.NodeOptions{Name: "worker-2"}},
}

func (s *site) start(ctx context.Context) error {
	for _, pool := range templates.DefaultPools() {
		// By default a change that drains waits 30 s for others to join it.
		pool.Spec.Rollout.SettleTime = "500ms"
		if err := s.Client.Create(ctx, pool); err != nil {
			return err
		}
	}
	if err := s.startController(ctx); err != nil {
		return err
	}
	// A new node gets its pool's last completed config, so the pools complete one first.
	if err := s.awaitPools(ctx); err != nil {
		return err
	}
	for _, f := range fleet {
		node, err := s.StartNode(ctx, filepath.Join(s.bin, "laminate-agent"), f.node)
		if err != nil {
			return err
		}
		s.nodes = append(s.nodes, member{node, f.pool})
	}
	return s.awaitPools(ctx)
}

// startController runs the controller with the rights and the webhook of an installation.
func (s *site) startController(ctx context.Context) error {
	kubeconfig, err := s.AsController(s.Kubeconfig)
	if err != nil {
		return err
	}
	webhook, err := s.RegisterWebhook(ctx)
	if err != nil {
		return err
	}
	s.controller, err = s.Run(filepath.Join(s.bin, "laminate-controller"), "--kubeconfig", kubeconfig, webhook)
	if err != nil {
		return err
	}
	return s.await(ctx, func() error { return s.CheckWebhook(ctx) })
}

func (s *site) awaitPools(ctx context.Context) error {
	return s.await(ctx, func() error {
		return errors.Join(s.checkUpdated(ctx, v1.MasterPool, 0), s.checkUpdated(ctx, v1.WorkerPool, 0))
	})
}

// checkUpdated returns nil once the pool's target has that many layers, and all the
// pool's nodes run the target.
func (s *site) checkUpdated(ctx context.Context, name string, layers int) error {
	var pool v1.MachineConfigPool
	if err := s.Client.Get(ctx, client.ObjectKey{Name: name}, &pool); err != nil {
		return err
	}
	target := pool.Spec.Configuration
	if target.Name == "" || len(target.Source) != layers {
		return fmt.Errorf("pool %s has target %q, of %d layers and not %d",
			name, target.Name, len(target.Source), layers)
	}
	for _, node := range s.nodes {
		if node.pool == name {
			if err := s.CheckDone(ctx, node.Name, target.Name); err != nil {
				return err
			}
		}
	}
	if pool.Status.Configuration.Name != target.Name || !pool.Status.Conditions.IsTrue(v1.ConditionUpdated) {
		return fmt.Errorf("pool %s is not updated: %s", name, pool.Status.Conditions.Get(v1.ConditionUpdated).Message)
	}
	return nil
}

func (s *site) await(ctx context.Context, check func() error) error {
	var last error
	passes := func(context.Context) (bool, error) {
		last = check()
		return last == nil, s.checkRunning()
	}
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 2*time.Minute, true, passes)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("gave up waiting: %w\n%s", last, s.controller.LogTail())
	}
	return err
}

func (s *site) checkRunning() error {
	processes := []*sandbox.Process{s.controller}
	for _, node := range s.nodes {
		processes = append(processes, node.Agent)
	}
	for _, p := range processes {
		if !p.Running() {
			return fmt.Errorf("%s has exited:\n%s", p.Name(), p.LogTail())
		}
	}
	return nil
}
