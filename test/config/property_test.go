package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// model is what the admin has asked for. It shares no code with the controller.
type model struct {
	// tiers holds each pool's second label, which the admin changes.
	tiers map[string]string
	items map[string]item
	// suffixes are those that the cluster has recorded, by CR.
	suffixes map[string]string
	created  int
}

// item is a CR or a layer.
type item struct {
	kind string
	// aim is a layer's role, or the pool or tier that a CR selects.
	aim  string
	sets settings
}

var (
	modelPools = []string{worker, master, infra}
	modelTiers = []string{"gold", "silver"}
	modelKinds = []string{v1.KindKubeletConfig, v1.KindContainerRuntimeConfig, v1.KindMachineConfig}
	modelKeys  = map[string][]string{
		v1.KindKubeletConfig: {
			"maxPods", "podPidsLimit", "evictionHard.memory.available", "evictionHard.nodefs.available",
		},
		v1.KindContainerRuntimeConfig: {pidsLimit, "crio.runtime.log_size_max"},
		v1.KindMachineConfig:          {"/etc/one", "/etc/two"},
	}
)

// inEffect lays what reaches the pool from bottom to top: infra lies above worker, CRs go by suffix and layers by name.
func (m *model) inEffect(pool string) settings {
	names := slices.SortedFunc(maps.Keys(m.items), func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(m.suffixes[a]), rank(m.suffixes[b])), cmp.Compare(a, b))
	})
	roles := []string{pool}
	if pool == infra {
		roles = []string{worker, infra}
	}
	effect := settings{}
	for _, role := range roles {
		for _, name := range names {
			if it := m.items[name]; it.aim == role || it.aim == m.tiers[role] {
				maps.Copy(effect, it.sets)
			}
		}
	}
	return effect
}

func drawAim(t *rapid.T, kind string) string {
	if kind == v1.KindMachineConfig {
		return rapid.SampledFrom(modelPools).Draw(t, "role")
	}
	return rapid.SampledFrom(slices.Concat(modelPools, modelTiers)).Draw(t, "selects")
}

func drawSettings(t *rapid.T, kind string) settings {
	value := rapid.Map(rapid.IntRange(10000, 10009), strconv.Itoa)
	return rapid.MapOfN(rapid.SampledFrom(modelKeys[kind]), value, 1, 2).Draw(t, "sets")
}

func (it item) object(name string) client.Object {
	number := func(key string) any {
		if n, err := strconv.Atoi(it.sets[key]); err == nil {
			return n
		}
		return nil
	}
	type object = map[string]any
	switch it.kind {
	case v1.KindKubeletConfig:
		eviction := object{}
		for _, signal := range []string{"memory.available", "nodefs.available"} {
			if value, ok := it.sets["evictionHard."+signal]; ok {
				eviction[signal] = value
			}
		}
		return harness.KubeletConfig(name, it.aim, mustJSON(object{
			"maxPods":      number("maxPods"),
			"podPidsLimit": number("podPidsLimit"),
			"evictionHard": eviction,
		}))
	case v1.KindContainerRuntimeConfig:
		limit, _ := number(pidsLimit).(int)
		return harness.RuntimeConfig(name, it.aim, v1.RuntimeSettings{
			PidsLimit:  int64(limit),
			LogSizeMax: v1.Quantity(it.sets["crio.runtime.log_size_max"]),
		})
	}
	var files []object
	for _, path := range slices.Sorted(maps.Keys(it.sets)) {
		files = append(files, object{"path": path, "contents": object{"source": "data:," + it.sets[path]}})
	}
	return harness.Layer(name, it.aim, mustJSON(object{
		"ignition": object{"version": "3.2.0"},
		"storage":  object{"files": files},
	}))
}

func mustJSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// act does one random thing to both the model and the cluster, and does not wait for the controller.
func (m *model) act(t *rapid.T, b *bed) {
	actions := []string{"create", "create", "create", "edit", "aim", "relabel", "delete"}
	action := rapid.SampledFrom(actions).Draw(t, "action")
	if action == "relabel" {
		pool := rapid.SampledFrom(modelPools).Draw(t, "pool")
		m.tiers[pool] = rapid.SampledFrom(append([]string{"none"}, modelTiers...)).Draw(t, "tier")
		harness.Edit(b, pool, func(p *v1.MachineConfigPool) {
			p.Labels = map[string]string{harness.PoolLabel(pool): "", harness.PoolLabel(m.tiers[pool]): ""}
		})
		return
	}
	if action == "create" || len(m.items) == 0 {
		kind := rapid.SampledFrom(modelKinds).Draw(t, "kind")
		m.created++
		name := fmt.Sprintf("%d-n%d", rapid.IntRange(0, 99).Draw(t, "name"), m.created)
		m.items[name] = item{kind: kind, aim: drawAim(t, kind), sets: drawSettings(t, kind)}
		b.create(m.items[name].object(name))
		return
	}
	name := rapid.SampledFrom(slices.Sorted(maps.Keys(m.items))).Draw(t, "name")
	it := m.items[name]
	before := it.object(name)
	switch action {
	case "delete":
		delete(m.items, name)
		b.delete(before)
		return
	case "edit":
		it.sets = drawSettings(t, it.kind)
	case "aim":
		it.aim = drawAim(t, it.kind)
	}
	m.items[name] = it
	harness.Must(b, b.cluster.Client.Patch(b.Context(), it.object(name), client.MergeFrom(before)))
}

// check waits for the cluster to agree with the model, and then compares it with `laminate render`.
func (m *model) check(b *bed) {
	// A CR that matched no pool gets its suffix only when one is relabelled, which changes no generation.
	for name, it := range m.items {
		if c, ok := it.object(name).(config); ok && m.reachesAPool(name) {
			b.succeeds(c)
		}
	}
	suffixes := b.awaitAudit()
	var survivors []any
	for _, name := range slices.Sorted(maps.Keys(m.items)) {
		suffix, has := suffixes[name]
		if was, had := m.suffixes[name]; had && (!has || suffix != was) {
			b.Fatalf("the suffixes went from %v to %v", m.suffixes, suffixes)
		}
		object := m.items[name].object(name)
		if has {
			object.SetAnnotations(map[string]string{v1.SuffixAnnotation: suffix})
		}
		// A CR that selects no pool contributes nothing, and makes `laminate render` fail.
		if m.reachesAPool(name) {
			survivors = append(survivors, object)
		}
	}
	m.suffixes = suffixes
	for _, name := range modelPools {
		pool := harness.Pool(name)
		if name == infra {
			pool = harness.Pool(infra, worker)
		}
		pool.Labels[harness.PoolLabel(m.tiers[name])] = ""
		survivors = append(survivors, pool)
	}
	for _, pool := range modelPools {
		b.expect(pool, m.inEffect(pool))
		b.agreesOffline(pool, "-", harness.Documents(b, survivors...))
	}
}

func (m *model) reachesAPool(name string) bool {
	return slices.ContainsFunc(modelPools, func(pool string) bool {
		return m.items[name].aim == pool || m.items[name].aim == m.tiers[pool]
	})
}

func TestAnyHistoryEndsInTheRenderOfTheSurvivors(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := start(t, harness.Pool(infra, worker))
		m := &model{items: map[string]item{}, tiers: map[string]string{worker: "none", master: "none", infra: "none"}}
		for range 2 {
			down := rapid.IntRange(0, 3).Draw(t, "down") == 3
			if down {
				b.controller.Kill()
			}
			for range rapid.IntRange(4, 20).Draw(t, "steps") {
				m.act(t, b)
			}
			if down {
				b.restart()
			}
			m.check(b)
		}
	})
}
