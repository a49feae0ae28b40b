package evaluate

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"unique"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// layerSet is every MachineConfig that a pool could take.
type layerSet struct {
	// groups gather layers that any pool takes either all or none of. Those that are as
	// in an earlier snapshot are that snapshot's, in the same order.
	groups   []*layerGroup
	byObject map[*mcv1.MachineConfig]*parsedLayer
}

type layerGroup struct {
	placement
	layers []*parsedLayer
}

type parsedLayer struct {
	render.Layer
	placement
	object *mcv1.MachineConfig
	// plain says that its name is no generated one, so that nothing but the object bears on it.
	plain bool
}

func newLayerSet(machineConfigs []*mcv1.MachineConfig, plans []*generate.Plan, earlier layerSet) layerSet {
	set := layerSet{byObject: make(map[*mcv1.MachineConfig]*parsedLayer, len(earlier.byObject))}
	groups := make(map[unique.Handle[placementKey]]*layerGroup, len(earlier.groups))
	var fresh []*parsedLayer
	for _, object := range machineConfigs {
		layer := earlier.byObject[object]
		if layer == nil || !layer.plain {
			source, owned, isLayer := asLayer(object, plans)
			if !isLayer {
				continue
			}
			if layer == nil || layer.Source != source {
				layer = newLayer(object, source, owned)
				fresh = append(fresh, layer)
			}
		}
		group := groups[layer.key]
		if group == nil {
			group = &layerGroup{placement: layer.placement}
			groups[layer.key] = group
		}
		set.byObject[object], group.layers = layer, append(group.layers, layer)
	}
	set.parse(fresh, earlier)
	grown := sets.New[unique.Handle[placementKey]]()
	for _, layer := range fresh {
		grown.Insert(layer.key)
	}
	for _, old := range earlier.groups {
		if group := groups[old.key]; group != nil && len(group.layers) == len(old.layers) && !grown.Has(old.key) {
			set.groups = append(set.groups, old)
			delete(groups, old.key)
		}
	}
	set.groups = slices.AppendSeq(set.groups, maps.Values(groups))
	return set
}

// newLayer leaves out the content. Owned is nil unless the object is generated.
func newLayer(object *mcv1.MachineConfig, source finding.Object, owned *generate.Object) *parsedLayer {
	return &parsedLayer{
		Layer:     render.Layer{Name: object.Name, Role: object.Labels[mcv1.RoleLabel], Source: source},
		placement: placementOf(cmp.Or(owned, &generate.Object{MachineConfig: object})),
		object:    object, plain: !generate.IsGeneratedName(object.Name),
	}
}

// parse gives new layers their content. One that replaces a layer of the same spec has that one's.
func (s layerSet) parse(layers []*parsedLayer, earlier layerSet) {
	if len(layers) == 0 {
		return
	}
	replaced := map[string]*parsedLayer{}
	for object, layer := range earlier.byObject {
		if s.byObject[object] != layer {
			replaced[layer.Name] = layer
		}
	}
	var parsing errgroup.Group
	parsing.SetLimit(runtime.GOMAXPROCS(0))
	for _, layer := range layers {
		if known := replaced[layer.Name]; known != nil && mcv1.SameSpec(layer.object, known.object) {
			layer.Content = known.Content
		} else {
			parsing.Go(func() error { layer.Content = render.Parse(layer.object.Spec); return nil })
		}
	}
	_ = parsing.Wait() // parsing reports through findings
}

// asLayer leaves out rendered configs and what is being deleted. A generated object
// that a finalizer holds still counts while its CR wants it, as it cannot be replaced.
func asLayer(object *mcv1.MachineConfig, plans []*generate.Plan) (source finding.Object, owned *generate.Object, ok bool) {
	source = finding.Object{Kind: mcv1.KindMachineConfig, Name: object.Name}
	for _, plan := range plans {
		if owned = plan.Owned(object.Name); owned != nil {
			if !owned.Shared {
				source = finding.Object{Kind: plan.Kind.Kind, Name: owned.Owner}
			}
			return source, owned, object.DeletionTimestamp == nil || owned.Wanted()
		}
	}
	_, isRendered := mcv1.RenderedPool(object.Name)
	return source, nil, !isRendered && object.DeletionTimestamp == nil
}
