package rendered

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"sync"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// hashed is all that goes into a rendered name.
type hashed struct {
	Format int `json:"format"`
	// Ignition has the SHA-256 of each file's contents in place of their URL.
	Ignition ign.Config             `json:"ignition"`
	Spec     mcv1.MachineConfigSpec `json:"spec"`
}

// Hash returns the 32 hex digits in the name of a rendered config.
//
// A change of this function renames every rendered config, and stored configs then fail the
// agent's check. A new field must add nothing while it is unset: tag it omitempty, or omitzero
// if it is a struct such as metav1.Duration.
func (c *Config) Hash() string {
	sum := sha256.Sum256(canonical(hashed{Format: 1, Ignition: c.ignition(digest), Spec: c.spec()}))
	return hex.EncodeToString(sum[:16])
}

func digest(data []byte) ign.Resource {
	sum := sha256.Sum256(data)
	return ign.Resource{Source: new(hex.EncodeToString(sum[:]))}
}

var emptyHash = sync.OnceValue(new(Config).Hash)

// IsBlank reports whether a name is empty, or is the name of an empty rendered config.
func IsBlank(name string) bool { return name == "" || strings.HasSuffix(name, "-"+emptyHash()) }
