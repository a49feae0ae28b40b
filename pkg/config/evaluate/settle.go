package evaluate

import (
	"cmp"
	"maps"
	"slices"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/generate"
)

// Converged evaluates objects as they will be once the controller has done its work:
// it carries out the generator's plans in memory. No pool of the result is pending.
// An earlier snapshot, which may be nil, only saves work.
func Converged(objects Objects, earlier *Snapshot) *Snapshot {
	earlier = cmp.Or(earlier, &Snapshot{})
	for last := earlier.Plans; ; {
		last = plans(objects, last)
		next, changed := carryOut(objects, last)
		if !changed {
			return newSnapshot(objects, last, earlier)
		}
		objects = next
	}
}

func carryOut(objects Objects, plans []*generate.Plan) (next Objects, changed bool) {
	stored := make(map[string]*mcv1.MachineConfig, len(objects.MachineConfigs))
	for _, object := range objects.MachineConfigs {
		stored[object.Name] = object
	}
	next.Pools, next.Missing = objects.Pools, objects.Missing
	for _, plan := range plans {
		doomed := slices.Clone(plan.Leftovers)
		for _, outcome := range plan.Outcomes {
			work, config := outcome.Work, outcome.CR
			for _, marks := range []*generate.MetadataPatch{work.Record, work.Release} {
				if marks != nil {
					config = config.DeepCopyObject().(mcv1.Config)
					marks.ApplyTo(config)
				}
			}
			next.Configs, changed = append(next.Configs, config), changed || config != outcome.CR
		}
		for _, work := range plan.Works() {
			for _, object := range work.Write {
				stored[object.Name], changed = object.MachineConfig, true
			}
			doomed = append(doomed, work.Delete...)
		}
		for _, object := range doomed {
			delete(stored, object.Name)
			changed = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		next.MachineConfigs = append(next.MachineConfigs, stored[name])
	}
	return next, changed
}
