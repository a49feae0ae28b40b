package evaluate

import (
	"cmp"
	"maps"
	"slices"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// Converged evaluates objects as they will be once the controller has done its work:
// it carries out the generator's plans in memory. No pool of the result is pending.
// An earlier snapshot, which may be nil, only saves work.
func Converged(objects Objects, earlier *Snapshot) *Snapshot {
	earlier = cmp.Or(earlier, &Snapshot{})
	pools := objects.livePools()
	plans := earlier.Plans
	for {
		plans = objects.plan(pools, plans)
		writer := newMemoryWriter()
		_ = plans.CarryOut(writer) // a memoryWriter never fails
		if writer.isEmpty() {
			return newSnapshot(objects, pools, plans, earlier)
		}
		objects.Configs = writer.configsOf(plans)
		objects.MachineConfigs = writer.applyTo(objects.MachineConfigs)
	}
}

// memoryWriter is a generate.Writer that notes the writes.
type memoryWriter struct {
	generate.Offline
	patched map[finding.Object]mcv1.Config
	written map[string]*mcv1.MachineConfig
	deleted []string
}

func newMemoryWriter() *memoryWriter {
	return &memoryWriter{
		patched: map[finding.Object]mcv1.Config{},
		written: map[string]*mcv1.MachineConfig{},
	}
}

func (w *memoryWriter) Patch(config mcv1.Config, patch *generate.MetadataPatch) (mcv1.Config, error) {
	patched := patch.Patched(config)
	w.patched[IDOf(config)] = patched
	return patched, nil
}

func (w *memoryWriter) Write(object *generate.Object) error {
	w.written[object.Name] = object.MachineConfig
	return nil
}

func (w *memoryWriter) Delete(object *generate.Object) error {
	w.deleted = append(w.deleted, object.Name)
	return nil
}

func (w *memoryWriter) isEmpty() bool {
	return len(w.patched) == 0 && len(w.written) == 0 && len(w.deleted) == 0
}

// configsOf returns the CRs of some plans as they are after the writes.
func (w *memoryWriter) configsOf(plans generate.Plans) (configs []mcv1.Config) {
	for outcome := range plans.Outcomes() {
		configs = append(configs, cmp.Or(w.patched[outcome.Source()], outcome.CR))
	}
	return configs
}

// applyTo returns the MachineConfigs as they are after the writes, by name.
func (w *memoryWriter) applyTo(before []*mcv1.MachineConfig) (after []*mcv1.MachineConfig) {
	byName := make(map[string]*mcv1.MachineConfig, len(before))
	for _, object := range before {
		byName[object.Name] = object
	}
	maps.Copy(byName, w.written)
	for _, name := range w.deleted {
		delete(byName, name)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		after = append(after, byName[name])
	}
	return after
}
