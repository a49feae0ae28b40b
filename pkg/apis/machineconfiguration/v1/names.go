package v1

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const prefix = Group + "/"

// Metadata of MachineConfigs and config CRs.
const (
	// RoleLabel names the pool that a MachineConfig is meant for.
	RoleLabel = prefix + "role"
	// SuffixAnnotation records a config CR's place in its kind's sequence.
	SuffixAnnotation = prefix + "mc-name-suffix"
	// SourceAnnotation names, as Kind/name, the CR that a MachineConfig was
	// generated from. Unlike the owner reference it survives a backup.
	SourceAnnotation = prefix + "generated-from"
	// MirrorSetsAnnotation, on the object generated from mirror sets, records their last good rules.
	MirrorSetsAnnotation = prefix + "mirror-sets"
	// VersionAnnotation is the version of Laminate that created a MachineConfig.
	VersionAnnotation = prefix + "generated-by-controller-version"
	// InUseFinalizer keeps a rendered config while a pool or node refers to it.
	InUseFinalizer = prefix + "in-use"
	// RolledOutAnnotation is the time, in RFC 3339, at which a rendered config's
	// latest rollout reached its first node.
	RolledOutAnnotation = prefix + "rolled-out"
	// ReclaimedAnnotation is the resourceVersion of the pool that last returned to a
	// rendered config which was already being deleted.
	ReclaimedAnnotation = prefix + "reclaimed-at"
)

// Annotations that steer a pool. They are not in the spec so that a Git sync
// leaves them alone.
const (
	// HoldAnnotation, on a pool or a node, holds every update. Its value says why.
	HoldAnnotation = prefix + "hold"
	// PinAnnotation names a rendered config to use as the pool's target. It wins
	// over spec.rollout.pinnedConfig.
	PinAnnotation = prefix + "pinned-config"
	// RetryAnnotation makes failed nodes try again whenever its value changes.
	RetryAnnotation = prefix + "retry"
)

// HoldOf reports whether a pool or a node is held, and the reason given, which may be empty.
func HoldOf(object metav1.Object) (reason string, held bool) {
	reason, held = object.GetAnnotations()[HoldAnnotation]
	return reason, held
}

// HoldForLostObjects is the value of HoldAnnotation on a pool whose objects went by accident.
func HoldForLostObjects(pool string) string {
	return "its nodes run config whose objects were deleted with a CRD or the pool; " +
		"apply them again, then run `laminate resume " + pool + "`"
}

// The names of the default pools.
const (
	MasterPool = "master"
	WorkerPool = "worker"
)

// RenderedName is the name of a pool's rendered config with the given hash.
func RenderedName(pool, hash string) string { return "rendered-" + pool + "-" + hash }

// RenderedPool reports whether name is that of a rendered config, and of which pool.
func RenderedPool(name string) (pool string, ok bool) {
	const hashLength = 32
	rest, ok := strings.CutPrefix(name, "rendered-")
	cut := len(rest) - hashLength - 1
	if !ok || cut < 1 || rest[cut] != '-' {
		return "", false
	}
	pool, hash := rest[:cut], rest[cut+1:]
	if strings.TrimLeft(hash, "0123456789abcdef") != "" {
		return "", false
	}
	return pool, true
}
