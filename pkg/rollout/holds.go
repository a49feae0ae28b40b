package rollout

import (
	"cmp"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Halt says that a node's failure halts a pool. It returns nil for no node.
func Halt(pool, node string) *Reason {
	if node == "" {
		return nil
	}
	return because(ReasonHalted, "node %s failed on this target", node).
		withRemedy("correct the config, or run `laminate retry %s`", pool)
}

// Hold says why no node of a pool is updated, or returns nil.
func Hold(pool *mcv1.MachineConfigPool) *Reason {
	given, held := mcv1.HoldOf(pool)
	switch {
	case pool.DeletionTimestamp != nil:
		return because(ReasonPoolDeleted, "the pool is being deleted")
	case pool.Spec.Paused:
		return because(ReasonPaused, "the pool is paused").withRemedy("set spec.paused to false")
	case held:
		return because(ReasonHeld, "the pool is held: %s", quoted(cmp.Or(given, "no reason given"))).
			withRemedy("run `laminate resume %s`", pool.Name)
	default:
		return nil
	}
}

// NodeHold says why a node is not updated whatever its pool does, or returns nil.
func NodeHold(node *Node) *Reason {
	if !node.Held {
		return nil
	}
	return because(ReasonNodeHeld, "the node is held: %s", quoted(cmp.Or(node.HoldReason, "no reason given"))).
		withRemedy("run `laminate resume node/NAME`")
}

// Pinned says that a pool does not follow its objects, and how it can again. It
// returns nil for a pool with no pin.
func Pinned(pool *mcv1.MachineConfigPool) *Reason {
	if pool.Pin() == "" {
		return nil
	}
	pinned := because(ReasonPinned, "pool %s is pinned to %s", pool.Name, quoted(pool.Pin()))
	if pool.Annotations[mcv1.PinAnnotation] != "" {
		return pinned.withRemedy("run `laminate rollback %s --clear` to follow the objects again", pool.Name)
	}
	return pinned.withRemedy("remove spec.rollout.pinnedConfig to follow the objects again")
}
