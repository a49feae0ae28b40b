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
	return because(ReasonHalted, "node %s failed on this target", node).fix("correct the config, or run `laminate retry %s`", pool)
}

// Hold says why no node of a pool is updated, or returns nil.
func Hold(pool *mcv1.MachineConfigPool) *Reason {
	reason, held := pool.Annotations[mcv1.HoldAnnotation]
	switch {
	case pool.DeletionTimestamp != nil:
		return because(ReasonPoolDeleted, "the pool is being deleted")
	case pool.Spec.Paused:
		return because(ReasonPaused, "the pool is paused").fix("set spec.paused to false")
	case held:
		return because(ReasonHeld, "the pool is held: %s", quoted(cmp.Or(reason, "no reason given"))).fix("run `laminate resume %s`", pool.Name)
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
		fix("run `laminate resume node/NAME`")
}

// Pinned says that a pool does not follow its objects, and how it can again. It
// returns nil for a pool with no pin.
func Pinned(pool *mcv1.MachineConfigPool) *Reason {
	why := because(ReasonPinned, "pool %s is pinned to %s", pool.Name, quoted(pool.Pin()))
	switch {
	case pool.Annotations[mcv1.PinAnnotation] != "":
		return why.fix("run `laminate rollback %s --clear` to follow the objects again", pool.Name)
	case pool.Pin() != "":
		return why.fix("remove spec.rollout.pinnedConfig to follow the objects again")
	}
	return nil
}
