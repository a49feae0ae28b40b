package pass

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestAFailureDoesNotPutOffATimer(t *testing.T) {
	const timer = 50 * time.Millisecond
	for _, cause := range []error{ErrStale, errors.New("refused")} {
		r := Reconciler(func(context.Context, string) (time.Duration, error) { return timer, cause })
		var waits []time.Duration
		for range 12 {
			result, err := r.Reconcile(t.Context(), reconcile.Request{})
			if err != nil {
				t.Fatalf("%v would have the timer ignored", err)
			}
			waits = append(waits, result.RequeueAfter)
		}
		if waits[0] >= timer || slices.Max(waits) != timer {
			t.Errorf("after %q the reconciler waits %v", cause, waits)
		}
	}
}

func TestOnlyItemsThatWereUpToDateAreSkipped(t *testing.T) {
	var skip SkipUnchanged[string]
	run := func(items ...string) (done []string) {
		var mutex sync.Mutex
		_ = skip.Each(items, func(item string) (bool, error) {
			mutex.Lock()
			defer mutex.Unlock()
			done = append(done, item)
			if item == "failing" {
				return true, ErrStale
			}
			return item != "busy", nil
		})
		return slices.Sorted(slices.Values(done))
	}
	run("up to date", "busy", "failing", "returning")
	run("up to date", "busy", "failing")
	got := run("up to date", "busy", "failing", "returning")
	if want := []string{"busy", "failing", "returning"}; !slices.Equal(got, want) {
		t.Errorf("the last pass worked on %q, want %q", got, want)
	}
}
