package generate

import (
	"bytes"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/base/version"
)

// Work is the writes that one CR still needs, in the order of the fields. Whichever
// of them is the last before a crash, every object is recorded in its CR.
type Work struct {
	// Allocates says that Record holds a new suffix.
	Allocates bool
	// Adopts says that an object in Write gains the CR as its owner.
	Adopts bool

	// Record adds the suffix and finalizers to the CR.
	Record *MetadataPatch
	// Write holds objects to create or, if they have a resourceVersion, to update.
	Write []*Object
	// Delete holds objects to delete.
	Delete []*Object
	// Release drops the finalizers of objects that are gone.
	Release *MetadataPatch

	// Waiting holds objects to create once their last owner has deleted them.
	Waiting []*Object
}

// MetadataPatch are the annotations and finalizers of a CR.
type MetadataPatch struct {
	Annotations map[string]string
	Finalizers  []string
}

// ApplyTo sets the marks on a CR.
func (m *MetadataPatch) ApplyTo(config mcv1.Config) {
	config.SetAnnotations(maps.Clone(m.Annotations))
	config.SetFinalizers(slices.Clone(m.Finalizers))
}

// Done reports whether nothing is left to do.
func (w *Work) Done() bool {
	return w.Record == nil && w.Release == nil && len(w.Write)+len(w.Delete)+len(w.Waiting) == 0
}

// Works returns all the work of the plan, leftovers aside.
func (p *Plan) Works() []*Work {
	works := []*Work{&p.Shared}
	for _, outcome := range p.open {
		works = append(works, &outcome.Work)
	}
	return works
}

// InFlux returns each object that is missing, out of date or to be deleted, both
// as it is and as it should be. No pool that would take one may be rendered.
func (p *Plan) InFlux() []*Object {
	changing := slices.Clone(p.Leftovers)
	for _, work := range p.Works() {
		changing = append(append(append(changing, work.Write...), work.Delete...), work.Waiting...)
		for _, object := range work.Write {
			if existing := p.objects[object.Name]; existing != nil {
				changing = append(changing, existing)
			}
		}
	}
	return changing
}

func (p *Plan) planWork(o *Outcome) {
	for _, wanted := range o.Objects {
		if existing := p.objects[wanted.Name]; existing != nil && existing.outcome != o {
			o.Work.Waiting = append(o.Work.Waiting, wanted)
		} else if o.Work.sync(existing, wanted) && existing != nil {
			o.Work.Adopts = o.Work.Adopts || !metav1.IsControlledBy(existing, o.CR)
		}
	}
	for _, object := range o.owned {
		if !object.Wanted() && !o.orphaning() && object.DeletionTimestamp == nil {
			o.Work.Delete = append(o.Work.Delete, object)
		}
	}
	p.planMarks(o)
}

// sync adds the write, if any, that makes an object, which may be nil, the wanted one.
func (w *Work) sync(existing, wanted *Object) (writes bool) {
	switch {
	case existing == nil:
		wanted.Annotations[mcv1.VersionAnnotation] = version.Version
		w.Write = append(w.Write, wanted)
	case isCurrent(existing.MachineConfig, wanted.MachineConfig):
		return false
	default:
		w.Write = append(w.Write, updated(existing, wanted))
	}
	return true
}

// isCurrent overlooks labels and annotations that others add, such as backup tools.
func isCurrent(existing, wanted *mcv1.MachineConfig) bool {
	return existing.Labels[mcv1.RoleLabel] == wanted.Labels[mcv1.RoleLabel] &&
		existing.Annotations[mcv1.SourceAnnotation] == wanted.Annotations[mcv1.SourceAnnotation] &&
		existing.Annotations[mcv1.MirrorSetsAnnotation] == wanted.Annotations[mcv1.MirrorSetsAnnotation] &&
		slices.EqualFunc(existing.OwnerReferences, wanted.OwnerReferences, sameOwner) && sameSpec(existing.Spec, wanted.Spec)
}

// sameOwner and sameSpec run for every generated object on every change, where
// reflection over the whole of each would be the larger part of the work.
func sameOwner(a, b metav1.OwnerReference) bool {
	return a.UID == b.UID && a.Name == b.Name && a.Kind == b.Kind && a.APIVersion == b.APIVersion && ptr.Equal(a.Controller, b.Controller)
}

func sameSpec(a, b mcv1.MachineConfigSpec) bool {
	if a.Config == nil || b.Config == nil || !bytes.Equal(a.Config.Raw, b.Config.Raw) || !slices.Equal(a.MergeFiles, b.MergeFiles) {
		return equality.Semantic.DeepEqual(a, b)
	}
	a.Config, a.MergeFiles, b.Config, b.MergeFiles = nil, nil, nil, nil
	return reflect.ValueOf(a).IsZero() && reflect.ValueOf(b).IsZero() || equality.Semantic.DeepEqual(a, b)
}

func updated(existing, wanted *Object) *Object {
	next := *existing
	next.MachineConfig = existing.DeepCopy()
	next.Spec, next.OwnerReferences, next.Generation = wanted.Spec, wanted.OwnerReferences, 0
	metav1.SetMetaDataLabel(&next.ObjectMeta, mcv1.RoleLabel, wanted.Labels[mcv1.RoleLabel])
	delete(next.Annotations, mcv1.MirrorSetsAnnotation)
	for key, value := range wanted.Annotations {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, key, value)
	}
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, mcv1.VersionAnnotation, version.Version)
	return &next
}

func (p *Plan) planMarks(o *Outcome) {
	marks := MetadataPatch{Annotations: o.CR.GetAnnotations(), Finalizers: slices.Clone(o.CR.GetFinalizers())}
	if _, recorded := marks.Annotations[mcv1.SuffixAnnotation]; !recorded && !o.Deleting() && o.rank != noRank {
		marks.Annotations = map[string]string{mcv1.SuffixAnnotation: Suffix(o.rank)}
		maps.Copy(marks.Annotations, o.CR.GetAnnotations())
		o.Work.Record = &marks
	}
	needed := map[string]bool{}
	for _, wanted := range o.Objects {
		finalizer := p.Kind.finalizer(wanted.Name)
		if needed[finalizer] = true; !slices.Contains(marks.Finalizers, finalizer) {
			marks.Finalizers = append(marks.Finalizers, finalizer)
			o.Work.Record = &marks
		}
	}
	remaining := slices.DeleteFunc(slices.Clone(marks.Finalizers), func(finalizer string) bool {
		_, _, isOurs := p.Kind.parse(finalizer)
		return isOurs && !needed[finalizer]
	})
	if len(remaining) < len(marks.Finalizers) {
		o.Work.Release = &MetadataPatch{Annotations: marks.Annotations, Finalizers: remaining}
	}
}
