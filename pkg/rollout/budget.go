package rollout

// maxAdmitted keeps the list of admissions, and so the pool, small enough to store.
// It limits the nodes that update, and separately the nodes that join.
const maxAdmitted = 500

// budget is a pool's maxUnavailable, and how much of it is in use.
type budget struct {
	// maxUnavailable is a number of nodes. Zero stops updates.
	maxUnavailable int

	// unavailable counts the nodes that count against maxUnavailable, for any reason.
	unavailable int
	// outOfService counts the unavailable nodes that are seen to be out of service.
	// The others are admitted, but still serve.
	outOfService int
	// places counts the nodes that hold a place by an admission.
	places int
	// placesOutOfService counts the nodes with a place that are seen to be out of service.
	placesOutOfService int
}

// claim is what a budget needs to know of one node.
type claim struct {
	// unavailable says that the node counts against maxUnavailable.
	unavailable bool
	// outOfService says that the node is not ready, cordoned, failed or in mid-update.
	outOfService bool
	// midUpdate says that the node was given a config, and is not Done on it.
	midUpdate bool
	// hasPlace says that an admission holds a place for the node.
	hasPlace bool
}

// maxPlaces is how many nodes Laminate may update at once.
func (b *budget) maxPlaces() int { return min(b.maxUnavailable, maxAdmitted) }

// allows reports whether a node may be admitted. The rule:
//
//  1. A node that has a place keeps it, whatever config it is given next.
//  2. A node in mid-update may also have the place of a node that still serves.
//  3. Any other node needs a free place.
//  4. A node that is available also needs room under maxUnavailable.
//
// Rule 2 prevents a deadlock. Say that maxUnavailable is 1:
//
//  1. Node A is admitted, and the controller stops before it tells A.
//  2. Node B moves into the pool in mid-update, with no admission.
//  3. A is not told while B is out of service, and B needs an admission to come back.
//
// Rule 3 binds the nodes that are unavailable anyway. Otherwise a short network fault, or
// an admin who cordons a whole pool, would have all of the pool reboot together.
func (b *budget) allows(node claim) bool {
	switch {
	case node.hasPlace:
		return true
	case node.midUpdate && b.placesOutOfService < b.maxPlaces():
		return true
	case b.places >= b.maxPlaces():
		return false
	case node.unavailable:
		return true
	default:
		return b.unavailable < b.maxUnavailable
	}
}

// count enters a node as it is found.
func (b *budget) count(node claim) {
	if node.unavailable {
		b.unavailable++
		if node.outOfService {
			b.outOfService++
		}
	}
	if node.hasPlace {
		b.addPlace(node)
	}
}

// spend gives a place to a node that was counted, and is now admitted.
func (b *budget) spend(node claim) {
	if !node.unavailable {
		b.unavailable++
	}
	if !node.hasPlace {
		b.addPlace(node)
	}
}

func (b *budget) addPlace(node claim) {
	b.places++
	if node.outOfService {
		b.placesOutOfService++
	}
}

// roomToTell is how many nodes that still serve may be told of their admissions. It is
// less than their number if the budget has shrunk, or other nodes have left service,
// since a pass admitted them and then died.
func (b *budget) roomToTell() int { return b.maxUnavailable - b.outOfService }

// refusal tells an admin why the budget allows no further node.
func (b *budget) refusal() *Reason {
	reason := because(ReasonMaxUnavailable, "maxUnavailable allows no more than %d out at once", b.maxPlaces())
	if b.unavailable > b.places {
		return reason.withRemedy("bring back the nodes that are cordoned or not ready, or raise it")
	}
	return reason
}
