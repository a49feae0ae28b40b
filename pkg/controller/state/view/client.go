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

// A read waits for the cache to show this process's own writes. If a watch broke and the
// written object is gone or replaced by the relist, it never will. An update has a
// precondition, so going on is safe.
const (
	firstWait = 5 * time.Second
	// laterWait is for a read that waited in vain the last time.
	laterWait = 5 * time.Millisecond
)

// NewClient is the manager's constructor of its client.
func NewClient(config *rest.Config, options client.Options) (client.Client, error) {
	options.Cache.EnableReadYourWritesConsistency = ptr.To(true)
	inner, err := client.New(config, options)
	return &boundedClient{Client: inner}, err
}

type boundedClient struct {
	client.Client
	// inVain holds the reads whose last wait ran out.
	inVain sync.Map
}

type read struct {
	into reflect.Type
	key  client.ObjectKey
}

func (c *boundedClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if ranOut, err := c.try(ctx, read{reflect.TypeOf(object), key}, func(ctx context.Context) error { return c.Client.Get(ctx, key, object, options...) }); !ranOut {
		return err
	}
	return c.Client.Get(ctx, key, object, append(options, client.DisableReadYourWritesConsistency)...)
}

func (c *boundedClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if ranOut, err := c.try(ctx, read{into: reflect.TypeOf(list)}, func(ctx context.Context) error { return c.Client.List(ctx, list, options...) }); !ranOut {
		return err
	}
	return c.Client.List(ctx, list, append(options, client.DisableReadYourWritesConsistency)...)
}

func (c *boundedClient) try(ctx context.Context, r read, do func(context.Context) error) (ranOut bool, err error) {
	limit := firstWait
	if _, again := c.inVain.Load(r); again {
		limit = laterWait
	}
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err = do(bounded); err != nil && ctx.Err() == nil && errors.Is(bounded.Err(), context.DeadlineExceeded) {
		c.inVain.Store(r, true)
		return true, err
	}
	c.inVain.Delete(r)
	return false, err
}
