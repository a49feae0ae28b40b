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
			t.Errorf("after %q it waits %v", cause, waits)
		}
	}
}

func TestOnlyItemsThatRestedAreLeftOut(t *testing.T) {
	var rest SkipUnchanged[string]
	run := func(items ...string) (done []string) {
		var mutex sync.Mutex
		_ = rest.Each(items, func(item string) (bool, error) {
			mutex.Lock()
			defer mutex.Unlock()
			done = append(done, item)
			return item != "busy", map[string]error{"failing": ErrStale}[item]
		})
		return slices.Sorted(slices.Values(done))
	}
	run("resting", "busy", "failing", "returning")
	run("resting", "busy", "failing")
	if got, want := run("resting", "busy", "failing", "returning"), []string{"busy", "failing", "returning"}; !slices.Equal(got, want) {
		t.Errorf("it worked on %q, want %q", got, want)
	}
}
