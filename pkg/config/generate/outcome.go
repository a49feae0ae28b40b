package generate

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Reasons why a CR is not generated.
const (
	ReasonInvalid        = "Invalid"
	ReasonInvalidSuffix  = "InvalidSuffix"
	ReasonNameTaken      = "NameTaken"
	ReasonNoMatchingPool = "NoMatchingPool"
	ReasonUnsupported    = "Unsupported"
)

// Outcome is what becomes of one CR.
type Outcome struct {
	Kind *Kind
	CR   mcv1.Config
	// Pools names the pools that the CR selects.
	Pools []string
	// Failure is the reason why the CR is not generated, or empty.
	Failure  string
	Findings finding.List
	// Objects are those that the CR should have: the ones generated from this spec or,
	// after a failure, its last good ones.
	Objects []*Object
	Work    Work

	translation *translation
	rank        int
	// owned are the existing objects that belong to the CR.
	owned []*Object
	// combinedWork is the work that a mirror set has in common with the others.
	combinedWork *Work
}

// Done reports whether the CR's objects are as they should be.
func (o *Outcome) Done() bool {
	return o.Work.Done() && (o.combinedWork == nil || o.combinedWork.Done())
}

// Source names the CR.
func (o *Outcome) Source() finding.Object {
	return finding.Object{Kind: o.CR.ConfigKind(), Name: o.CR.GetName()}
}

// Deleting reports whether the CR is on its way out.
func (o *Outcome) Deleting() bool { return o.CR.GetDeletionTimestamp() != nil }

// orphaning reports a deletion with --cascade=orphan, which leaves the objects.
func (o *Outcome) orphaning() bool {
	return o.Deleting() && slices.Contains(o.CR.GetFinalizers(), metav1.FinalizerOrphanDependents)
}

// ObjectFor returns the object that the CR should have for a pool, or nil.
func (o *Outcome) ObjectFor(pool string) *Object {
	for _, object := range o.Objects {
		if object.Pool == pool {
			return object
		}
	}
	return nil
}

func (o *Outcome) fail(reason string, at *field.Path, format string, args ...any) {
	o.Failure = cmp.Or(o.Failure, reason)
	o.Findings.Errorf(at, format, args...)
}

// keepLastGood leaves a failed CR the objects that it has for the given pools.
func (o *Outcome) keepLastGood(pools []string) {
	o.Objects = nil
	for _, object := range o.owned {
		if slices.Contains(pools, object.Pool) {
			o.Objects = append(o.Objects, o.newObject(object.Name, object.Pool, object.Spec))
		}
	}
	// The objects come in any order, and their names go into the CR's finalizers.
	slices.SortFunc(o.Objects, func(a, b *Object) int { return cmp.Compare(a.Name, b.Name) })
}
