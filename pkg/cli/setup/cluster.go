// Package setup installs Laminate on a cluster, removes it again, and makes the pointers
// that new machines boot with. It touches only the API server, through a kube.Client.
// Every step acts on what exists, so a run that was interrupted is finished by running it again.
package setup

import (
	"cmp"
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/laminate-project/laminate/pkg/cli/kube"
)

// Printf tells the admin of a step, in one line.
type Printf func(format string, args ...any)

// Cluster is a cluster that an admin sets up.
type Cluster struct {
	client *kube.Client
	say    Printf
}

// New sends no request.
func New(client *kube.Client, say Printf) *Cluster {
	return &Cluster{client: client, say: say}
}

// await repeats a step until the step names nothing left to wait for, and tells the admin
// whenever the answer changes. It outlasts a failing API server, whose own node a rollout
// may be rebooting.
func (c *Cluster) await(ctx context.Context, step func() (waitingFor string, err error)) error {
	start := time.Now()
	said := ""
	for {
		waitingFor, err := step()
		switch {
		case err == nil && waitingFor == "":
			return nil
		case ctx.Err() != nil:
			last := cmp.Or(waitingFor, said, "the API server")
			return fmt.Errorf("gave up waiting for %s; run the same command again to go on", last)
		case isRefusal(err):
			return err
		case err != nil:
			waitingFor = fmt.Sprintf("the API server (%v)", err)
		}
		if waitingFor != said && time.Since(start) > time.Second {
			said = waitingFor
			c.say("waiting for %s", said)
		}
		delay := min(50*time.Millisecond+time.Since(start)/10, 5*time.Second)
		select {
		case <-ctx.Done():
			said = waitingFor // for the error, since the next step will fail before it can say
		case <-time.After(delay):
		}
	}
}

// isRefusal finds the errors that another try would only repeat.
func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) ||
		apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}
