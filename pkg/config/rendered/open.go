package rendered

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// ErrForged marks an object that has the name of a rendered config but not its contents.
var ErrForged = errors.New("not a valid rendered config")

// Open decodes a rendered MachineConfig and checks it against the hash in its name.
// Every error that it returns is an ErrForged.
func Open(object *mcv1.MachineConfig) (*Config, error) {
	config, err := Decode(object.Spec)
	if err != nil {
		return nil, fmt.Errorf("%w: decode %s: %w", ErrForged, object.Name, err)
	}
	pool, _ := mcv1.RenderedPool(object.Name)
	if mcv1.RenderedName(pool, config.Hash()) != object.Name {
		return nil, fmt.Errorf(
			"%w: the contents of %s do not match the hash in its name, so Laminate did not render it",
			ErrForged, object.Name)
	}
	return config, nil
}

// NotFound is the API server's error for a rendered config that does not exist.
func NotFound(name string) error {
	return apierrors.NewNotFound(mcv1.GroupVersion.WithResource("machineconfigs").GroupResource(), name)
}

// IsUnusable reports whether an error means that there is no genuine config of a name,
// as opposed to a failure to ask for it.
func IsUnusable(err error) bool { return apierrors.IsNotFound(err) || errors.Is(err, ErrForged) }
