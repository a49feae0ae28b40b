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
// write is the last before a crash, every object is recorded in its CR.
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

// MetadataPatch is all the annotations and finalizers that a CR should have.
type MetadataPatch struct {
	Annotations map[string]string
	Finalizers  []string
}

// Patched returns a copy of a CR with the patch's annotations and finalizers.
func (m *MetadataPatch) Patched(config mcv1.Config) mcv1.Config {
	patched := config.DeepCopyObject().(mcv1.Config)
	patched.SetAnnotations(maps.Clone(m.Annotations))
	patched.SetFinalizers(slices.Clone(m.Finalizers))
	return patched
}

// Done reports whether nothing is left to do.
func (work *Work) Done() bool {
	objects := len(work.Write) + len(work.Delete) + len(work.Waiting)
	return objects == 0 && work.Record == nil && work.Release == nil
}

// inFlux returns the objects of the work, and the existing objects that it overwrites.
func (work *Work) inFlux(existing map[string]*Object) []*Object {
	changing := slices.Concat(work.Write, work.Delete, work.Waiting)
	for _, object := range work.Write {
		if old := existing[object.Name]; old != nil {
			changing = append(changing, old)
		}
	}
	return changing
}

func (p *Plan) planWork(o *Outcome) {
	for _, wanted := range o.Objects {
		existing := p.objects[wanted.Name]
		if existing != nil && existing.outcome != o {
			o.Work.Waiting = append(o.Work.Waiting, wanted)
			continue
		}
		write := writeFor(existing, wanted)
		if write == nil {
			continue
		}
		o.Work.Write = append(o.Work.Write, write)
		if existing != nil && !metav1.IsControlledBy(existing, o.CR) {
			o.Work.Adopts = true
		}
	}
	for _, object := range o.owned {
		if !object.Wanted() && !o.orphaning() && object.DeletionTimestamp == nil {
			o.Work.Delete = append(o.Work.Delete, object)
		}
	}
	p.planMetadata(o)
}

// writeFor returns the write that makes an existing object, which may be nil, the wanted
// one. It returns nil if none is needed.
func writeFor(existing, wanted *Object) *Object {
	switch {
	case existing == nil:
		wanted.Annotations[mcv1.VersionAnnotation] = version.Version
		return wanted
	case isCurrent(existing.MachineConfig, wanted.MachineConfig):
		return nil
	default:
		return updated(existing, wanted)
	}
}

// isCurrent overlooks labels and annotations that others add, such as backup tools.
func isCurrent(existing, wanted *mcv1.MachineConfig) bool {
	sameAnnotation := func(key string) bool { return existing.Annotations[key] == wanted.Annotations[key] }
	return existing.Labels[mcv1.RoleLabel] == wanted.Labels[mcv1.RoleLabel] &&
		sameAnnotation(mcv1.SourceAnnotation) &&
		sameAnnotation(mcv1.MirrorSetsAnnotation) &&
		slices.EqualFunc(existing.OwnerReferences, wanted.OwnerReferences, sameOwner) &&
		sameSpec(existing.Spec, wanted.Spec)
}

// sameOwner overlooks blockOwnerDeletion.
func sameOwner(a, b metav1.OwnerReference) bool {
	return a.UID == b.UID &&
		a.Name == b.Name &&
		a.Kind == b.Kind &&
		a.APIVersion == b.APIVersion &&
		ptr.Equal(a.Controller, b.Controller)
}

// sameSpec runs for every generated object whenever a pool's labels change. It compares the
// usual spec by hand, since DeepEqual goes through the config's bytes one by one.
func sameSpec(a, b mcv1.MachineConfigSpec) bool {
	if hasOnlyFiles(a) && hasOnlyFiles(b) && bytes.Equal(a.Config.Raw, b.Config.Raw) {
		return slices.Equal(a.MergeFiles, b.MergeFiles)
	}
	return equality.Semantic.DeepEqual(a, b)
}

// hasOnlyFiles reports whether a spec has a config, and beside it at most mergeFiles.
func hasOnlyFiles(spec mcv1.MachineConfigSpec) bool {
	if spec.Config == nil {
		return false
	}
	spec.Config = nil
	spec.MergeFiles = nil
	return reflect.ValueOf(spec).IsZero()
}

func updated(existing, wanted *Object) *Object {
	next := *existing
	next.MachineConfig = existing.DeepCopy()
	next.Spec = wanted.Spec
	next.OwnerReferences = wanted.OwnerReferences
	next.Generation = 0 // or a cache would take the new spec for the old one
	metav1.SetMetaDataLabel(&next.ObjectMeta, mcv1.RoleLabel, wanted.Labels[mcv1.RoleLabel])
	delete(next.Annotations, mcv1.MirrorSetsAnnotation)
	for key, value := range wanted.Annotations {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, key, value)
	}
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, mcv1.VersionAnnotation, version.Version)
	return &next
}

// planMetadata fills in Record and Release.
func (p *Plan) planMetadata(o *Outcome) {
	record := MetadataPatch{Annotations: o.CR.GetAnnotations(), Finalizers: slices.Clone(o.CR.GetFinalizers())}
	_, hasSuffix := record.Annotations[mcv1.SuffixAnnotation]
	if !hasSuffix && !o.Deleting() && o.rank != noRank {
		record.Annotations = map[string]string{mcv1.SuffixAnnotation: Suffix(o.rank)}
		maps.Copy(record.Annotations, o.CR.GetAnnotations())
		o.Work.Record = &record
	}
	needed := map[string]bool{}
	for _, wanted := range o.Objects {
		finalizer := p.Kind.finalizer(wanted.Name)
		needed[finalizer] = true
		if !slices.Contains(record.Finalizers, finalizer) {
			record.Finalizers = append(record.Finalizers, finalizer)
			o.Work.Record = &record
		}
	}
	remaining := slices.DeleteFunc(slices.Clone(record.Finalizers), func(finalizer string) bool {
		return p.Kind.Generates(finalizer) && !needed[finalizer]
	})
	if len(remaining) < len(record.Finalizers) {
		o.Work.Release = &MetadataPatch{Annotations: record.Annotations, Finalizers: remaining}
	}
}
