package pass

import "sigs.k8s.io/controller-runtime/pkg/client"

// From is the patch from an object as it was planned on. It fails if the object has changed since.
func From(object client.Object) client.Patch {
	return client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{})
}
