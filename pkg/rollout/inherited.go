package rollout

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// noteInherited records the configs that an earlier pool of this name left on the
// nodes, and forgets each once the objects give it again or no node has it.
func (d *decider) noteInherited(retry bool) {
	// A restored pool may bring an old retry annotation with it.
	isNew := d.Pool.Status.ObservedGeneration == 0
	if !isNew && (retry || len(d.progress.Inherited) == 0) {
		d.progress.Inherited = nil
		return
	}
	given := sets.New[string]()
	for _, node := range d.Members.Nodes {
		if node.Attempt != "" && poolOfConfig(node.Desired) == d.Pool.Name && node.Desired != d.Target {
			given.Insert(node.Desired)
		}
	}
	d.progress.Inherited = slices.DeleteFunc(sets.List(given), func(config string) bool {
		return rendered.IsBlank(config) || !isNew && !slices.Contains(d.Pool.Status.Progress.Inherited, config)
	})
}

// restoring keeps a pool that was deleted and has come back, from Git or a backup,
// from stripping its nodes while the other objects are still on their way.
func (d *decider) restoring(s *NodeStatus) *Reason {
	if d.pinned() || !slices.Contains(d.progress.Inherited, s.Desired) {
		return nil
	}
	return because(ReasonPoolDeleted, "its config is from before the pool was deleted, and the objects that exist now give another").
		fix("restore the missing objects, or run `laminate retry %s` to give it the new config", d.Pool.Name)
}
