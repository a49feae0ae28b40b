package harness

import (
	"time"
)

// Patience is how long a wait lasts. Only a failing test pays it, so it allows for a very busy machine.
const Patience = 90 * time.Second

// Eventually waits until check returns nil, and otherwise ends the test with its last error.
func Eventually(t T, what string, check func() error) {
	t.Helper()
	EventuallyWithin(t, Patience, what, check)
}

// EventuallyWithin is Eventually for what takes longer than Patience, such as a reboot.
func EventuallyWithin(t T, limit time.Duration, what string, check func() error) {
	t.Helper()
	start := time.Now()
	for {
		err := check()
		if err == nil {
			return
		}
		waited := time.Since(start)
		if waited > limit {
			t.Fatalf("waited %s until %s: %v", limit, what, err)
		}
		time.Sleep(pollInterval(waited))
	}
}

// Consistently ends the test if check fails at any time in the period. It shows that something does not
// happen; where possible, first wait for proof that the component has seen the cause.
func Consistently(t T, period time.Duration, what string, check func() error) {
	t.Helper()
	start := time.Now()
	for {
		over := time.Since(start) > period
		if err := check(); err != nil {
			t.Fatalf("it should stay true that %s: %v", what, err)
		}
		if over {
			return
		}
		time.Sleep(pollInterval(period))
	}
}

// pollInterval keeps short waits short, without a long one taking the CPU from what it waits for.
func pollInterval(waited time.Duration) time.Duration {
	return min(5*time.Millisecond+waited/8, 500*time.Millisecond)
}
