package pass

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

const pageSize = 500

// EachPage lists from the API server, with one page in memory at a time.
func EachPage[L client.ObjectList](
	ctx context.Context, live client.Reader, empty L, visit func(L), options ...client.ListOption,
) error {
	next := ""
	for {
		page := empty.DeepCopyObject().(L)
		if err := live.List(ctx, page, append(options, client.Limit(pageSize), client.Continue(next))...); err != nil {
			return err
		}
		visit(page)
		next = page.GetContinue()
		if next == "" {
			return nil
		}
	}
}
