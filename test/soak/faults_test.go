package soak

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// A fault starts, says what it is, and goes on while the admin works.
type fault func(*site, *rand.Rand) string

var faultKinds = []weighted[fault]{
	{5, "kill the leader", (*site).killLeader},
	{3, "change the leader", (*site).changeLeader},
	{3, "elect a stale standby", (*site).electStaleStandby},
	{14, "kill an agent", (*site).killAgent},
	{1, "restart the API server", (*site).restartAPIServer},
	{30, "late watches", (*site).delayWatches},
	{6, "dropped watches", (*site).dropWatches},
	{8, "409", storm(harness.Fault{Status: http.StatusConflict})},
	{8, "429", storm(harness.Fault{Status: http.StatusTooManyRequests})},
	{8, "500", storm(harness.Fault{Status: http.StatusInternalServerError})},
	{14, "lost replies", storm(harness.Fault{DropReply: true})},
}

var watched = []string{
	"machineconfigs",
	"machineconfigpools",
	"kubeletconfigs",
	"containerruntimeconfigs",
	"imagedigestmirrorsets",
	"nodes",
	"clusterroles",
}

// after runs the steps of a fault, each that long after the last.
func (s *site) after(delay time.Duration, steps ...func()) {
	s.lasting.Go(func() {
		for _, step := range steps {
			time.Sleep(delay)
			step()
		}
	})
}

func leads(p *program) bool { return p.mayLead.Load() }

// terminate ignores the exit status, which is not 0 for a replica that was still starting.
func terminate(p *program) { _ = p.Stop() }

func (s *site) killLeader(chance *rand.Rand) string {
	delay := upTo(chance, 60*time.Millisecond) // into its work on the next operation
	s.after(delay, func() { s.replace(leads, func(p *program) { p.Kill() }) })
	return fmt.Sprint("in ", delay)
}

func (s *site) changeLeader(*rand.Rand) string {
	s.after(0, func() { s.replace(leads, terminate) })
	return "by SIGTERM"
}

// electStaleStandby hands over to a replica whose caches lack some of what the leader has acted on.
func (s *site) electStaleStandby(chance *rand.Rand) string {
	resources := slices.DeleteFunc(slices.Clone(watched), func(string) bool { return chance.IntN(3) == 0 })
	for _, p := range s.replicas {
		if !leads(p) {
			s.after(3*time.Second, p.proxy.StallWatches(resources...))
		}
	}
	s.after(time.Second, func() { s.replace(leads, terminate) })
	return fmt.Sprint(resources)
}

func (s *site) killAgent(chance *rand.Rand) string {
	agent := pick(chance, s.agents...)
	delay := upTo(chance, 300*time.Millisecond)
	s.after(delay, agent.Kill, func() { s.check(agent.Restart()) })
	return fmt.Sprint(agent.name, " for ", delay)
}

// restartAPIServer stops the admin too, who has nobody to talk to meanwhile.
func (s *site) restartAPIServer(*rand.Rand) string {
	s.election.Lock()
	defer s.election.Unlock()
	cluster := harness.Cluster(s.t)
	harness.Must(s.t, cluster.RestartAPIServer(s.t.Context()))
	harness.Eventually(s.t, "the API server serves every kind", func() (err error) {
		for _, list := range []client.ObjectList{
			&v1.MachineConfigList{},
			&v1.MachineConfigPoolList{},
			&v1.KubeletConfigList{},
			&v1.ContainerRuntimeConfigList{},
			&configv1.ImageDigestMirrorSetList{},
		} {
			err = errors.Join(err, cluster.Client.List(s.t.Context(), list))
		}
		return err
	})
	return "by SIGKILL"
}

// victims picks both replicas, or now and then one agent.
func (s *site) victims(chance *rand.Rand) (string, []*program) {
	agent := pick(chance, s.agents...)
	if chance.IntN(5) == 0 {
		return agent.name, []*program{agent}
	}
	return "the controllers", s.replicas
}

func (s *site) stallWatches(chance *rand.Rand, beforeRelease func(*harness.Proxy)) string {
	who, programs := s.victims(chance)
	resources := []string{pick(chance, watched...), pick(chance, watched[:4]...)}
	period := upTo(chance, time.Second)
	if len(programs) == 1 {
		resources = []string{"nodes"}
	}
	for _, p := range programs {
		release := p.proxy.StallWatches(resources...)
		s.after(period, func() { beforeRelease(p.proxy); release() })
	}
	return fmt.Sprintf("%v of %s for %s", resources, who, period)
}

func (s *site) delayWatches(chance *rand.Rand) string {
	return s.stallWatches(chance, func(*harness.Proxy) {})
}

func (s *site) dropWatches(chance *rand.Rand) string {
	return s.stallWatches(chance, (*harness.Proxy).CutWatches)
}

const aimedFault = "a late watch, aimed at an operation"

// firstWrites names the operations that write two kinds, with what a controller may see late of them.
var firstWrites = map[string][]string{
	strayThenCreate: {"machineconfigs"},
	migration:       {"machineconfigpools", "kubeletconfigs"},
}

// hideFirstWrite lets the leader finish its work, and then delays a watch. A watch that is late at a random
// moment seldom misleads the leader, which does nothing while its cache lacks one of its own writes.
func (s *site) hideFirstWrite(resource string) string {
	for _, p := range s.replicas {
		if leads(p) {
			p.proxy.QuietWithin(s.t.Context(), time.Second)
		}
		s.after(500*time.Millisecond, p.proxy.StallWatches(resource))
	}
	return resource
}

// storm gives half the requests of a period the same fate. Only writes conflict or lose their reply.
func storm(fate harness.Fault) fault {
	return func(s *site, chance *rand.Rand) string {
		who, programs := s.victims(chance)
		period := upTo(chance, time.Second)
		var mutex sync.Mutex
		decide := func(r harness.Request) harness.Fault {
			mutex.Lock()
			defer mutex.Unlock()
			writesOnly := fate.DropReply || fate.Status == http.StatusConflict
			if chance.IntN(2) == 0 || (!r.IsWrite() && writesOnly) {
				return harness.Fault{}
			}
			s.totals.add("requests failed by the proxy")
			return fate
		}
		for _, p := range programs {
			p.storm.Store(&decide)
			s.after(period, func() { p.storm.CompareAndSwap(&decide, nil) })
		}
		return fmt.Sprintf("%s for %s", who, period)
	}
}
