// Package rollout decides which node belongs to which pool, which node goes next, why
// the others wait, when a node may be drained, what nodes may read, and which rendered
// configs can go. It is pure: it has no client, disk or clock, and reaches the cluster
// only through the two look-ups of an Input.
//
// A pool has three rendered configs that matter here:
//
//   - the render, which its objects give now (Render.Name);
//   - the target, which its nodes should run: the pin, or else the last good render
//     (Input.Target, stored as status.targetConfig);
//   - the completed config, the last target that every node reached (status.configuration).
//
// Start at Decide. state.go has a node's states, gates.go the reasons to wait, and
// budget.go the rule of maxUnavailable.
package rollout
