package generate

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Object is a MachineConfig with the name of a generated one.
type Object struct {
	*mcv1.MachineConfig
	// Pool is the pool in its name.
	Pool string
	// Owner is the name of the CR that it belongs to, if any. That CR may be gone.
	Owner string
	// Combined marks the object of all mirror sets. It has no Owner, and no pool inherits it.
	Combined bool

	ownerKind string
	// outcome is that of the Owner, if that CR exists.
	outcome *Outcome
	// needed says of a Combined object that some mirror set goes into it.
	needed bool
}

// Source returns what an admin would edit to change an existing generated object: its
// owner or, if it is Combined, the object itself.
func (o *Object) Source() finding.Object {
	if o.Combined {
		return finding.Object{Kind: mcv1.KindMachineConfig, Name: o.Name}
	}
	return finding.Object{Kind: o.ownerKind, Name: o.Owner}
}

// Wanted reports whether the CRs behind an existing object still ask for it.
func (o *Object) Wanted() bool {
	if o.outcome == nil {
		return o.needed
	}
	for _, wanted := range o.outcome.Objects {
		if wanted.Name == o.Name {
			return true
		}
	}
	return false
}

func (o *Outcome) newObject(name, pool string, spec mcv1.MachineConfigSpec) *Object {
	owner := metav1.OwnerReference{
		APIVersion: o.Kind.apiVersion,
		Kind:       o.CR.ConfigKind(),
		Name:       o.CR.GetName(),
		UID:        o.CR.GetUID(),
		Controller: ptr.To(true),
	}
	machineConfig := &mcv1.MachineConfig{
		ObjectMeta: metav1.ObjectMeta{
			Name:            name,
			Labels:          map[string]string{mcv1.RoleLabel: pool},
			Annotations:     map[string]string{mcv1.SourceAnnotation: o.Source().String()},
			OwnerReferences: []metav1.OwnerReference{owner},
		},
		Spec: spec,
	}
	return &Object{MachineConfig: machineConfig, Pool: pool, Owner: owner.Name, ownerKind: owner.Kind, outcome: o}
}

// addObjects files the MachineConfigs that have a generated name of this kind. One that is
// at the same address as in the earlier plan keeps its Object. For the others, addObjects
// returns the names of the CRs that they may belong to.
func (p *Plan) addObjects(
	machineConfigs []*mcv1.MachineConfig, earlier *Plan,
) (objects []*Object, changedOwners sets.Set[string]) {
	p.objects = make(map[string]*Object, len(earlier.objects))
	changedOwners = sets.New[string]()
	for _, machineConfig := range machineConfigs {
		pool, _, ok := p.Kind.parse(machineConfig.Name)
		if !ok {
			continue
		}
		object := earlier.objects[machineConfig.Name]
		if object == nil || object.MachineConfig != machineConfig {
			object = &Object{MachineConfig: machineConfig, Pool: pool}
			changedOwners.Insert(p.Kind.referredOwner(machineConfig), p.Kind.annotatedSource(machineConfig))
		}
		p.objects[object.Name] = object
		objects = append(objects, object)
	}
	return objects, changedOwners
}

// findOwners links each object with its CR. It matches by name, not by UID, so that a
// restored CR finds its objects.
func (p *Plan) findOwners(objects []*Object) {
	for _, filed := range objects {
		reusedWithOutcome := filed.outcome != nil && filed.outcome == p.byName[filed.Owner]
		if reusedWithOutcome {
			continue
		}
		// The filed object may be the earlier plan's, which must not change.
		object := &Object{MachineConfig: filed.MachineConfig, Pool: filed.Pool, ownerKind: p.Kind.APIKind}
		object.Owner = p.ownerOf(object.MachineConfig)
		object.outcome = p.byName[object.Owner]
		p.objects[object.Name] = object
		if object.outcome != nil {
			object.outcome.owned = append(object.outcome.owned, object)
		} else if object.Owner != "" && object.DeletionTimestamp == nil {
			p.Leftovers = append(p.Leftovers, object)
		}
	}
}

// ownerOf returns the name of the CR that an object belongs to, or nothing.
//
// An object may name a CR as its source and yet have lost the owner reference. After a
// hand edit or a restore the CR still records the object, and adopts it. After
// --cascade=orphan no live CR records the object, so it stays a plain layer.
func (p *Plan) ownerOf(object *mcv1.MachineConfig) string {
	if owner := p.Kind.referredOwner(object); owner != "" {
		return owner
	}
	source := p.byName[p.Kind.annotatedSource(object)]
	if source == nil || source.Deleting() || metav1.GetControllerOfNoCopy(object) != nil {
		return ""
	}
	if !p.Kind.MayWant(source.CR, object.Name) {
		return ""
	}
	return source.CR.GetName()
}

// annotatedSource returns the CR of this kind that an object's annotation names.
func (k *Kind) annotatedSource(object *mcv1.MachineConfig) string {
	kind, name, _ := strings.Cut(object.Annotations[mcv1.SourceAnnotation], "/")
	if kind != k.APIKind {
		return ""
	}
	return name
}

// referredOwner returns the CR of this kind among an object's owner references: the
// controller, or else the first.
func (k *Kind) referredOwner(object *mcv1.MachineConfig) (name string) {
	for _, reference := range object.OwnerReferences {
		if reference.Kind != k.APIKind || reference.APIVersion != k.apiVersion {
			continue
		}
		if name == "" || ptr.Deref(reference.Controller, false) {
			name = reference.Name
		}
	}
	return name
}
