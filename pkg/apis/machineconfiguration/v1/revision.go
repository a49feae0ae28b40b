package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Revision identifies the spec of a stored object.
//
// +kubebuilder:object:generate=false
type Revision struct {
	UID        types.UID
	Generation int64
}

// RevisionOf returns an object's revision. An object that was read from a file or
// changed in memory must have no generation, and then has no revision.
func RevisionOf(object metav1.Object) (revision Revision, stored bool) {
	return Revision{UID: object.GetUID(), Generation: object.GetGeneration()}, object.GetGeneration() > 0
}

// SameSpec reports whether two objects are known to have the same spec, without looking at it.
func SameSpec(a, b metav1.Object) bool {
	first, stored := RevisionOf(a)
	second, _ := RevisionOf(b)
	return a == b || (stored && first == second)
}
