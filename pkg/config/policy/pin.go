package policy

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// The two places that can pin a pool.
var (
	specPin       = field.NewPath("spec", "rollout", "pinnedConfig")
	annotationPin = field.NewPath("metadata", "annotations").Key(mcv1.PinAnnotation)
)

// PinField returns the field that holds the pin in effect.
func PinField(pool *mcv1.MachineConfigPool) *field.Path {
	if pool.Annotations[mcv1.PinAnnotation] != "" {
		return annotationPin
	}
	return specPin
}

// CheckPin finds a pin that is not the name of one of the pool's rendered configs.
// An empty pin is no pin.
func CheckPin(at *field.Path, pin, pool string) (found finding.List) {
	if owner, _ := mcv1.RenderedPool(pin); pin != "" && owner != pool {
		found.Errorf(at, "%.128q is not a rendered config of this pool; `laminate history %s` lists them", pin, pool)
	}
	return found
}
