package evaluate

import (
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/config/render"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// layerSet is every MachineConfig that a pool could take.
type layerSet struct {
	groups []*layerGroup
	// byObject is a cache. Its key is the MachineConfig's address and, if the name is a
	// generated one, also the CR that the MachineConfig belongs to.
	byObject map[*mcv1.MachineConfig]*parsedLayer
}

// layerGroup is the layers of one placement, so any pool takes all or none of them.
type layerGroup struct {
	placement
	layers []*parsedLayer
}

type parsedLayer struct {
	render.Layer
	placement
	object *mcv1.MachineConfig
	// hasGeneratedName says that the plans bear on the layer, and not just its object.
	hasGeneratedName bool
}

func newLayerSet(machineConfigs []*mcv1.MachineConfig, plans generate.Plans, earlier layerSet) layerSet {
	set := layerSet{byObject: make(map[*mcv1.MachineConfig]*parsedLayer, len(earlier.byObject))}
	groups := make(map[placementID]*layerGroup, len(earlier.groups))
	var fresh []*parsedLayer
	for _, object := range machineConfigs {
		known := earlier.byObject[object]
		layer := layerOf(object, plans, known)
		if layer == nil {
			continue
		}
		if layer != known {
			fresh = append(fresh, layer)
		}
		set.byObject[object] = layer
		group := groups[layer.key]
		if group == nil {
			group = &layerGroup{placement: layer.placement}
			groups[layer.key] = group
		}
		group.layers = append(group.layers, layer)
	}
	set.parse(fresh, earlier)
	set.groups = reuseGroups(groups, fresh, earlier.groups)
	return set
}

// layerOf returns the known layer if that still holds, or else a new one with no content.
// It returns nil for a rendered config and for an object that is being deleted.
func layerOf(object *mcv1.MachineConfig, plans generate.Plans, known *parsedLayer) *parsedLayer {
	if known != nil && !known.hasGeneratedName {
		return known
	}
	generated := plans.Owned(object.Name)
	if object.DeletionTimestamp != nil {
		// An object that a finalizer keeps cannot be replaced, so it counts while its CR wants it.
		if generated == nil || !generated.Wanted() {
			return nil
		}
	}
	source := finding.Object{Kind: mcv1.KindMachineConfig, Name: object.Name}
	if generated != nil {
		source = generated.Source()
	} else if _, isRendered := mcv1.RenderedPool(object.Name); isRendered {
		return nil
	}
	if known != nil && known.Source == source {
		return known
	}
	if generated == nil {
		generated = &generate.Object{MachineConfig: object}
	}
	return &parsedLayer{
		Layer:            render.Layer{Name: object.Name, Role: object.Labels[mcv1.RoleLabel], Source: source},
		placement:        placementOf(generated),
		object:           object,
		hasGeneratedName: generate.IsGeneratedName(object.Name),
	}
}

// reuseGroups lists the groups. A group that has the same layers as an earlier group is
// replaced by the earlier one, and those keep their order. A pool can then tell that its
// layers are unchanged from the addresses of its groups. The replaced groups leave the map.
func reuseGroups(groups map[placementID]*layerGroup, fresh []*parsedLayer, earlier []*layerGroup) []*layerGroup {
	hasFresh := sets.New[placementID]()
	for _, layer := range fresh {
		hasFresh.Insert(layer.key)
	}
	list := make([]*layerGroup, 0, len(groups))
	for _, old := range earlier {
		group := groups[old.key]
		if group != nil && len(group.layers) == len(old.layers) && !hasFresh.Has(old.key) {
			list = append(list, old)
			delete(groups, old.key)
		}
	}
	return slices.AppendSeq(list, maps.Values(groups))
}

// parse gives new layers their content. It is the parse cache, whose key is a
// MachineConfig's UID and generation or, if the object was never stored, its address.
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
		if old := replaced[layer.Name]; old != nil && mcv1.SameSpec(layer.object, old.object) {
			layer.Content = old.Content
			continue
		}
		parsing.Go(func() error {
			layer.Content = render.Parse(layer.object.Spec)
			return nil
		})
	}
	_ = parsing.Wait() // parsing reports through findings
}
