package v1

import (
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TargetAnnotation is the controller's receipt for a pool's target, written together
// with it: the config, the pool's UID, and the generation that the write makes.
const TargetAnnotation = prefix + "target-set"

// LastTarget returns the last target that the controller set, whatever an admin has
// applied since. That is in the receipt until the status has caught up. A receipt that
// came with an exported manifest is older than the status, or is another pool's.
func (p *MachineConfigPool) LastTarget() string {
	name, rest, _ := strings.Cut(p.Annotations[TargetAnnotation], " ")
	uid, number, _ := strings.Cut(rest, " ")
	if generation, err := strconv.ParseInt(number, 10, 64); err == nil && uid == string(p.UID) && generation > p.Status.ObservedGeneration {
		return name
	}
	return p.Status.TargetConfig
}

// SetTarget sets the target of a stored pool, with a receipt if it is a new one.
func (p *MachineConfigPool) SetTarget(target Configuration) {
	if target.Name != p.LastTarget() {
		metav1.SetMetaDataAnnotation(&p.ObjectMeta, TargetAnnotation, fmt.Sprintf("%s %s %d", target.Name, p.UID, p.Generation+1))
	}
	p.Spec.Configuration = target
}
