package view

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// laggard stands in for a cache that shows its client's writes only after a while.
type laggard struct {
	client.Client
	lag time.Duration
}

func (l *laggard) wait(ctx context.Context, disabled bool) error {
	if disabled {
		return nil
	}
	select {
	case <-time.After(l.lag):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *laggard) Get(ctx context.Context, _ client.ObjectKey, _ client.Object, options ...client.GetOption) error {
	return l.wait(ctx, new(client.GetOptions).ApplyOptions(options).DisableReadYourWritesConsistency)
}

func (l *laggard) List(ctx context.Context, _ client.ObjectList, options ...client.ListOption) error {
	return l.wait(ctx, new(client.ListOptions).ApplyOptions(options).DisableReadYourWritesConsistency)
}

func TestAWriteThatNeverShowsDelaysOnlyOneRead(t *testing.T) {
	for name, read := range map[string]func(context.Context, client.Client) error{
		"get": func(ctx context.Context, c client.Client) error {
			return c.Get(ctx, client.ObjectKey{}, &corev1.Node{})
		},
		"list": func(ctx context.Context, c client.Client) error { return c.List(ctx, &corev1.NodeList{}) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cache := &laggard{}
				c := &boundedClient{Client: cache}
				var waits []time.Duration
				for _, lag := range []time.Duration{time.Second, time.Hour, time.Hour, time.Hour, 0, time.Second} {
					cache.lag = lag
					start := time.Now()
					if err := read(t.Context(), c); err != nil {
						t.Fatal(err)
					}
					waits = append(waits, time.Since(start))
				}
				want := []time.Duration{time.Second, firstWait, laterWait, laterWait, 0, time.Second}
				if !slices.Equal(waits, want) {
					t.Errorf("the reads took %v, want %v", waits, want)
				}
			})
		})
	}
}
