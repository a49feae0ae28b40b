package system

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	healthyFor     = 10 * time.Second
	healthDeadline = 5 * time.Minute
	// A kubelet may exit once or twice at boot while its runtime comes up.
	maxCrashes = 3
)

// streak follows one service's health over time.
type streak struct {
	Service
	invocation    string
	since         time.Time
	firstRestarts *int
}

// observe returns what stands in the way, if anything, and whether waiting is pointless.
func (s *streak) observe(state status, answers bool, now time.Time) (problem string, final bool) {
	restarts, _ := strconv.Atoi(state["NRestarts"])
	if s.firstRestarts == nil {
		s.firstRestarts = &restarts
	}
	finished := state["ActiveState"] == "inactive" && state["Result"] == "success" && !s.StaysUp
	isNewProcess := !finished && s.invocation != state["InvocationID"]
	switch {
	case restarts-*s.firstRestarts >= maxCrashes:
		return "it keeps exiting", true
	case state["ActiveState"] == "failed":
		return fmt.Sprintf("it failed (%s, status %s)", state["Result"], state["ExecMainStatus"]), true
	case !state.active() && !finished:
		s.since = time.Time{}
		return fmt.Sprintf("it is %s (%s)", state["ActiveState"], state["SubState"]), false
	case !answers:
		s.since = time.Time{}
		return s.Healthz + " does not answer", false
	case s.since.IsZero() || isNewProcess:
		s.since = now
		s.invocation = state["InvocationID"]
	}
	if now.Sub(s.since) < healthyFor {
		return "it does not stay up", false
	}
	return "", false
}

// AwaitHealthy wants each service up, as one process, for healthyFor.
func (s *Systemd) AwaitHealthy(ctx context.Context, services []Service) error {
	streaks := make([]streak, len(services))
	for i, service := range services {
		streaks[i].Service = service
	}
	var unhealthy error
	var culprit string
	// Only the wait has the deadline, so that the last look is not cut short.
	err := wait.PollUntilContextTimeout(ctx, time.Second, healthDeadline, true, func(context.Context) (bool, error) {
		unhealthy = nil
		for i := range streaks {
			streak := &streaks[i]
			state, _ := s.show(ctx, streak.Unit) // no answer counts as not active
			problem, final := streak.observe(state, answers(ctx, streak.Healthz), time.Now())
			if problem != "" {
				culprit = streak.Unit
				unhealthy = fmt.Errorf("%s is not healthy: %s", streak.Unit, problem)
				if final {
					return false, unhealthy
				}
			}
		}
		return unhealthy == nil, nil
	})
	if unhealthy != nil {
		return s.explain(ctx, culprit, unhealthy)
	}
	if err != nil {
		return err
	}
	for _, service := range services {
		if err := s.checkCRI(ctx, service); err != nil {
			return err
		}
	}
	return nil
}

// The transport is bare, so that no proxy is asked about this host.
var local = http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

func answers(ctx context.Context, url string) bool {
	if url == "" {
		return true
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	response, err := local.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

var failedCRIPlugin = regexp.MustCompile(
	`(?m)^(io\.containerd\.grpc\.v1\s+cri|io\.containerd\.cri\.v1)\s.*\serror\s*$`)

// checkCRI is needed because containerd stays up when its CRI plugin rejects a config.
func (s *Systemd) checkCRI(ctx context.Context, service Service) error {
	if len(service.ListPlugins) == 0 {
		return nil
	}
	// The command also fails where it is not installed, or where containerd has another
	// socket. Neither says anything of containerd's health.
	plugins, _ := s.run(ctx, "", service.ListPlugins[0], service.ListPlugins[1:]...)
	if failedCRIPlugin.MatchString(plugins) {
		return fmt.Errorf("%[1]s is not healthy: its CRI plugin did not load; see journalctl -u %[1]s on the node",
			service.Unit)
	}
	return nil
}
