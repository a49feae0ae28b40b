package rollout

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

const defaultHistoryLimit = 10

// RolledOut returns when a rendered config's latest rollout reached its first
// node. It is empty if none ever did.
func RolledOut(config *mcv1.MachineConfig) mcv1.Timestamp {
	return mcv1.Timestamp(config.Annotations[mcv1.RolledOutAnnotation])
}

func neverRolledOut(config *mcv1.MachineConfig) bool { return RolledOut(config) == "" }

// History returns the configs that once reached a node, newest first.
func History(configs []*mcv1.MachineConfig) []*mcv1.MachineConfig {
	history := slices.DeleteFunc(slices.Clone(configs), neverRolledOut)
	slices.SortFunc(history, func(a, b *mcv1.MachineConfig) int {
		return cmp.Or(RolledOut(b).Time().Compare(RolledOut(a).Time()), strings.Compare(a.Name, b.Name))
	})
	return history
}

// Expired returns those of a pool's unused rendered configs that are not worth keeping:
// the ones that never reached a node, and the oldest ones past historyLimit.
func Expired(pool *mcv1.MachineConfigPool, unused []*mcv1.MachineConfig) (expired []*mcv1.MachineConfig) {
	var rolledOut []*mcv1.MachineConfig
	for _, config := range unused {
		switch {
		case config.DeletionTimestamp != nil:
		case neverRolledOut(config):
			expired = append(expired, config)
		default:
			rolledOut = append(rolledOut, config)
		}
	}
	limit := max(int(ptr.Deref(pool.Spec.Rollout.HistoryLimit, defaultHistoryLimit)), 0)
	kept := min(limit, len(rolledOut))
	return append(expired, History(rolledOut)[kept:]...)
}
