package v1

import (
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TargetAnnotation is the controller's record of a pool's target, written together with
// spec.configuration. It holds the config, the pool's UID, and the generation that the
// write makes.
const TargetAnnotation = prefix + "target-set"

// LastTarget returns the last target that the controller set, whatever an admin has
// applied to spec.configuration since. Until the status has caught up, only the target
// annotation has that target. An annotation that came with an exported manifest does not
// count: it is older than the status, or has another pool's UID.
func (p *MachineConfigPool) LastTarget() string {
	name, rest, _ := strings.Cut(p.Annotations[TargetAnnotation], " ")
	uid, number, _ := strings.Cut(rest, " ")
	generation, err := strconv.ParseInt(number, 10, 64)
	if err == nil && uid == string(p.UID) && generation > p.Status.ObservedGeneration {
		return name
	}
	return p.Status.TargetConfig
}

// SetTarget sets the target of a stored pool. A new target also goes in the target annotation.
func (p *MachineConfigPool) SetTarget(target Configuration) {
	if target.Name != p.LastTarget() {
		record := fmt.Sprintf("%s %s %d", target.Name, p.UID, p.Generation+1)
		metav1.SetMetaDataAnnotation(&p.ObjectMeta, TargetAnnotation, record)
	}
	p.Spec.Configuration = target
}
