package soak

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/test/harness"
)

// layerBook is what the invariant no-drop remembers.
//
// A controller may act on a change that the admin has already undone. So each lapse, a time in which an
// input was really gone, invalid or not selecting a pool, allows that pool to drop it once.
type layerBook struct {
	// marks holds the inputs whose name is in each rendered config's files.
	marks map[string]sets.Set[string]
	// sources holds the runtime CRs that each layer's name has stood for since the last calm. Their
	// settings have no room for a mark.
	sources map[string]sets.Set[string]
	// has holds the inputs known to be in each pool's last target that was not a pin.
	has    map[string]sets.Set[string]
	due    sets.Set[reach]
	lapses map[reach]int
}

type reach struct{ input, pool string }

func newLayerBook() layerBook {
	return layerBook{
		marks:   map[string]sets.Set[string]{},
		sources: map[string]sets.Set[string]{},
		has:     map[string]sets.Set[string]{},
		lapses:  map[reach]int{},
	}
}

var inputName = regexp.MustCompile(`(kubelet|runtime|layer|mirrors)-\d{4,}`)

func isInput(name string) bool { return inputName.FindString(name) == name }

func (l *ledger) noteLayer(object client.Object) {
	layer, ok := object.(*v1.MachineConfig)
	if !ok {
		return
	}
	if strings.Contains(layer.Name, slugs[v1.KindContainerRuntimeConfig]) {
		l.layers.sources[layer.Name] = sets.New(sourceOf(layer)).Union(l.layers.sources[layer.Name])
	}
	if _, rendered := v1.RenderedPool(layer.Name); !rendered || l.layers.marks[layer.Name] != nil {
		return
	}
	config, err := rendered.Open(layer)
	if err != nil {
		l.t.Errorf("%s: %v", layer.Name, err)
		return
	}
	l.layers.marks[layer.Name] = sets.New[string]()
	for _, file := range config.Files {
		l.layers.marks[layer.Name].Insert(inputName.FindAllString(file.Path+" "+string(file.Text()), -1)...)
	}
}

// forgetLapses is for a calm, when the controller has seen everything.
func (l *ledger) forgetLapses() {
	clear(l.layers.lapses)
	clear(l.layers.sources)
	for _, object := range l.objects {
		l.noteLayer(object)
	}
}

func (l *ledger) noteLapses() {
	due := sets.New[reach]()
	for name, object := range l.objects {
		live := object.GetDeletionTimestamp() == nil
		valid := object.GetLabels()[invalidLabel] == ""
		if !isInput(name) || !live || !valid || l.clashes(object) {
			continue
		}
		for pool := range l.pools {
			inherited := pool == infra && l.selects(object, worker)
			if l.selects(object, pool) || inherited {
				due.Insert(reach{name, pool})
			}
		}
	}
	for lapsed := range l.layers.due.Difference(due) {
		l.layers.lapses[lapsed]++
	}
	l.layers.due = due
}

// clashes reports a CR whose suffix the admin has given to something else too, which may fail it.
func (l *ledger) clashes(object client.Object) bool {
	config, isConfig := object.(v1.Config)
	suffix, recorded := object.GetAnnotations()[v1.SuffixAnnotation]
	return isConfig && recorded && l.suffixesInUse(config).Has(suffix)
}

func (l *ledger) selects(object client.Object, pool string) bool {
	config, isConfig := object.(v1.Config)
	switch {
	case l.pools[pool] == nil:
		return false
	case !isConfig:
		return object.GetLabels()[v1.RoleLabel] == pool
	case slugs[config.ConfigKind()] == "": // a mirror set
		return true
	}
	return labels.SelectorFromValidatedSet(config.PoolSelector().MatchLabels).Matches(labels.Set(l.pools[pool].Labels))
}

func layersOf(pool *v1.MachineConfigPool) (names []string) {
	for _, source := range pool.Spec.Configuration.Source {
		names = append(names, source.Name)
	}
	return names
}

func (l *ledger) checkTarget(name string, old, pool *v1.MachineConfigPool) {
	if old == nil || pool == nil {
		delete(l.layers.has, name)
		return
	}
	target := pool.Spec.Configuration.Name
	layers := layersOf(pool)
	if target == old.Spec.Configuration.Name && slices.Equal(layers, layersOf(old)) {
		return
	}
	l.totals.add(checkedTargets)
	if l.objects[target] == nil && target != "" {
		l.broken(keptInUse, "pool %s got the target %s, which is gone", name, target)
	}
	if pool.Pin() != "" {
		return
	}
	has := l.layers.marks[target].Clone()
	mayHave := sets.New[string]()
	for _, layer := range layers {
		mayHave = mayHave.Union(l.layers.sources[layer])
		if len(l.layers.sources[layer]) == 1 {
			has = has.Union(l.layers.sources[layer])
		}
	}
	for input := range l.layers.has[name].Difference(has).Difference(mayHave) {
		switch dropped := (reach{input, name}); {
		case len(layers) == 0 && len(has) > 0 && strings.HasPrefix(input, "runtime-"):
			// The target does not list its layers.
		case !l.layers.due.Has(dropped) || l.layers.lapses[dropped] > 0:
			l.layers.lapses[dropped] = max(l.layers.lapses[dropped]-1, 0)
		default:
			l.broken(noDrop, "%s, the new target of pool %s, drops %s", target, name, input)
		}
	}
	l.layers.has[name] = has
}

// isLeftBehind reports an object with a generated name and no owner.
func isLeftBehind(object client.Object) bool {
	return harness.GeneratedName.MatchString(object.GetName()) && len(object.GetOwnerReferences()) == 0
}
