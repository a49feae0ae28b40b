package pass

import "sigs.k8s.io/controller-runtime/pkg/client"

// From returns a merge patch against the version of an object that a write was planned on.
// The API server refuses the patch if the object has changed since.
func From(object client.Object) client.Patch {
	return client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{})
}
