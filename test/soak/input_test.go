package soak

import (
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// What the admin notes on objects, for the ledger to read.
const (
	invalidLabel  = "soak.example.com/invalid"
	restoredLabel = "soak.example.com/restored"
	pinnedByAdmin = "soak.example.com/pinned"
	strayLabel    = "soak.example.com/stray"
)

var tiers = []string{"gold", "silver"}

// input is a CR, mirror set or layer as the admin wants it. Wherever it can, it writes its own name into
// a file, and also sets something that the others of its kind set.
type input struct {
	name, kind string
	// aim is a layer's role, or the pool or tier that a CR selects.
	aim   string
	value int
	// An invalid input is refused by the controller, and a poisoned layer by the nodes.
	invalid, poisoned bool
}

func (in input) isConfig() bool { return in.kind == "kubelet" || in.kind == "runtime" }

func (in input) object() (object client.Object) {
	switch in.kind {
	case "kubelet":
		key := "maxPods"
		if in.invalid {
			key = "maxPod"
		}
		settings := fmt.Sprintf("{%s: %d, staticPodURLHeader: {%s: [here]}}", key, 100+in.value, in.name)
		object = harness.KubeletConfig(in.name, in.aim, settings)
	case "runtime":
		settings := v1.RuntimeSettings{PidsLimit: int64(1000 + in.value)}
		if in.invalid {
			settings.OverlaySize = "1e1.5" // fits the schema, but is no quantity
		} else if in.value%2 == 0 {
			settings.LogLevel = "debug"
		}
		object = harness.RuntimeConfig(in.name, in.aim, settings)
	case "mirrors":
		rule := fmt.Sprintf("%s.example.com/app mirror%d.example.com/app", in.name, in.value)
		return harness.DigestMirrors(in.name, rule)
	default:
		object = in.layer()
	}
	if in.invalid {
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{invalidLabel: "true"}))
	}
	return object
}

func (in input) layer() *v1.MachineConfig {
	shared := fmt.Sprint("/etc/soak/shared-", in.value%2)
	if in.invalid {
		shared = "relative"
	} else if in.poisoned {
		shared = poisonFile
	}
	layer := harness.Layer(in.name, in.aim, fmt.Sprintf(`{ignition: {version: 3.5.0}, storage: {files: [
		{path: /etc/soak/%s, contents: {inline: here}}, {path: %s, contents: {inline: "%d"}}]}}`,
		in.name, shared, in.value))
	if in.value%3 == 0 { // the others need a drain and a reboot
		layer.Spec.OnChange = []v1.ChangeRule{{Path: "/etc/soak", Actions: []v1.Action{{Type: v1.ActionNone}}}}
	}
	return layer
}

// pool is a pool as the admin wants it.
type pool struct {
	name string
	// tiers are its further labels.
	tiers  []string
	budget int
}

func (p pool) object() *v1.MachineConfigPool {
	object := harness.Pool(p.name)
	if p.name == infra {
		object = harness.Pool(infra, worker)
	}
	for _, tier := range p.tiers {
		object.Labels[harness.PoolLabel(tier)] = ""
	}
	object.Spec.MaxUnavailable = ptr.To(intstr.FromInt(p.budget))
	object.Spec.Rollout = v1.Rollout{SettleTime: "0s", HistoryLimit: ptr.To[int32](historyLimit)}
	return object
}

// historyLimit is low, so that a rollback often picks a config that is about to be pruned.
const historyLimit = 2
