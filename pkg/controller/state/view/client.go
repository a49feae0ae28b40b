package view

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// How long a read waits for the cache to show this process's own writes.
const (
	firstWait = 5 * time.Second
	// laterWait is for a read whose last wait timed out.
	laterWait = 5 * time.Millisecond
)

// NewClient is for manager.Options.NewClient. The client's reads wait, for a bounded time,
// until the cache shows the client's writes.
func NewClient(config *rest.Config, options client.Options) (client.Client, error) {
	options.Cache.EnableReadYourWritesConsistency = ptr.To(true)
	unbounded, err := client.New(config, options)
	if err != nil {
		return nil, err
	}
	return &boundedClient{Client: unbounded}, nil
}

// boundedClient ends a wait that controller-runtime might keep up for good:
//  1. A watch breaks.
//  2. This process writes an object, and somebody else deletes the object.
//  3. The informer lists again. No event ever carries the write that reads are waiting for.
//
// To read on without the write is safe, since every update carries the resource version that
// it was planned on.
type boundedClient struct {
	client.Client
	// timedOut has a key for each readID whose last wait timed out.
	timedOut sync.Map
}

// readID tells reads apart. A list has an empty key.
type readID struct {
	into reflect.Type
	key  client.ObjectKey
}

func (c *boundedClient) Get(
	ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption,
) error {
	id := readID{into: reflect.TypeOf(object), key: key}
	timedOut, err := c.readBounded(ctx, id, func(ctx context.Context) error {
		return c.Client.Get(ctx, key, object, options...)
	})
	if timedOut {
		return c.Client.Get(ctx, key, object, append(options, client.DisableReadYourWritesConsistency)...)
	}
	return err
}

func (c *boundedClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	id := readID{into: reflect.TypeOf(list)}
	timedOut, err := c.readBounded(ctx, id, func(ctx context.Context) error {
		return c.Client.List(ctx, list, options...)
	})
	if timedOut {
		return c.Client.List(ctx, list, append(options, client.DisableReadYourWritesConsistency)...)
	}
	return err
}

// readBounded runs a read under firstWait or laterWait, and reports whether that limit ended it.
func (c *boundedClient) readBounded(
	ctx context.Context, id readID, read func(context.Context) error,
) (timedOut bool, err error) {
	limit := firstWait
	if _, timedOutBefore := c.timedOut.Load(id); timedOutBefore {
		limit = laterWait
	}
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	err = read(bounded)
	timedOut = err != nil && ctx.Err() == nil && errors.Is(bounded.Err(), context.DeadlineExceeded)
	if timedOut {
		c.timedOut.Store(id, true)
	} else {
		c.timedOut.Delete(id)
	}
	return timedOut, err
}
