package soak

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/google/renameio/v2"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/install"
	"github.com/laminate-project/laminate/pkg/agent/system"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

const (
	master = "master"
	worker = "worker"
	infra  = "infra"
)

var (
	poolNames = []string{master, worker, infra}
	// nodeNames[0] is the master. The others move between worker and infra.
	nodeNames = []string{"n0", "n1", "n2", "n3", "n4", "n5"}
)

// poisonFile makes the kubelet of a node that has it unhealthy.
const poisonFile = "/etc/poison"

// site is the running programs: two controller replicas, and an agent for each node.
type site struct {
	t      harness.T
	log    *journal
	totals *tally

	replicas, agents []*program
	nodes            []*sandbox.Node
	// election is locked while a replica is being replaced.
	election sync.Mutex
	// lasting counts the faults that have not ended yet.
	lasting sync.WaitGroup
}

// program is a process and the proxy that only it uses.
type program struct {
	*sandbox.Process
	name  string
	proxy *harness.Proxy
	storm atomic.Pointer[func(harness.Request) harness.Fault]
	// mayLead says that a replica has asked for the lease since it last started.
	mayLead atomic.Bool
}

func (p *program) intercept(r harness.Request) harness.Fault {
	if r.Resource == "leases" && r.Verb != "get" {
		p.mayLead.Store(true)
	}
	if storm := p.storm.Load(); storm != nil {
		return (*storm)(r)
	}
	return harness.Fault{}
}

func nodeOptions(name string) sandbox.NodeOptions {
	roles := map[string][]string{"n0": {master}, "n4": {worker, infra}, "n5": {worker, infra}}[name]
	if roles == nil {
		roles = []string{worker}
	}
	options := sandbox.NodeOptions{Name: name, Labels: map[string]string{}}
	for _, role := range roles {
		options.Labels[harness.NodeLabel(role)] = ""
	}
	return options
}

func newSite(t harness.T, log *journal, totals *tally) *site {
	s := &site{t: t, log: log, totals: totals}
	cluster := harness.Cluster(t)
	harness.Must(t, s.expireLease())
	for _, name := range []string{"controller-a", "controller-b"} {
		p := &program{name: name, proxy: harness.NewProxy(t, cluster.Config)}
		p.proxy.Intercept(p.intercept)
		p.Process = harness.StartController(t, p.proxy.Kubeconfig, "--leader-elect").Process
		s.replicas = append(s.replicas, p)
	}
	for _, name := range nodeNames {
		user, err := cluster.NodeUser(name)
		harness.Must(t, err)
		p := &program{name: name, proxy: harness.NewProxy(t, user.Config)}
		options := nodeOptions(name)
		p.proxy.Intercept(p.intercept)
		options.Kubeconfig = p.proxy.Kubeconfig
		node := harness.StartNode(t, options)
		p.Process = node.Agent
		harness.Must(t, os.MkdirAll(filepath.Dir(node.Path(system.FailFile)), 0o700))
		failure := []byte("kubelet.service " + poisonFile + "\n")
		harness.Must(t, renameio.WriteFile(node.Path(system.FailFile), failure, 0o600))
		s.agents = append(s.agents, p)
		s.nodes = append(s.nodes, node)
	}
	t.Cleanup(func() {
		s.awaitRepairs()
		for _, p := range slices.Concat(s.replicas, s.agents) {
			log.stored("the log of " + p.name + ":\n" + p.Log())
		}
	})
	return s
}

func (s *site) awaitRepairs() { s.lasting.Wait() }

// replace ends the replicas that match, and starts them again as their Deployment would.
func (s *site) replace(matches func(*program) bool, end func(*program)) {
	s.election.Lock()
	defer s.election.Unlock()
	for _, p := range s.replicas {
		if !matches(p) {
			continue
		}
		end(p)
		p.mayLead.Store(false)
		s.log.note("%s ended", p.name)
		s.check(s.expireLease())
		s.check(p.Restart())
	}
}

// revive restarts a replica that has exited, as one does that loses its lease or cannot start.
func (s *site) revive() {
	ended := func(p *program) bool { return !p.Running() }
	if ended(s.replicas[0]) || ended(s.replicas[1]) {
		s.replace(ended, func(*program) {})
	}
}

// expireLease saves the 15 s for which a dead leader's lease lasts. It leaves one that a live replica may hold.
func (s *site) expireLease() error {
	c := harness.Cluster(s.t).Client
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var lease coordinationv1.Lease
		key := client.ObjectKey{Namespace: install.Namespace, Name: install.Controller}
		if err := c.Get(s.t.Context(), key, &lease); err != nil {
			return err
		}
		for _, p := range s.replicas {
			if p.mayLead.Load() && p.Running() {
				return nil
			}
		}
		lease.Spec.HolderIdentity = nil
		return c.Update(s.t.Context(), &lease)
	}))
}

// check is Must for other goroutines than the test's.
func (s *site) check(err error) {
	if err != nil && s.t.Context().Err() == nil {
		s.t.Errorf("%v", err)
	}
}
