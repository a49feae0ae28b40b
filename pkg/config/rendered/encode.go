package rendered

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/input/typecheck"
)

// MaxStored is the most bytes of JSON in the spec of a stored MachineConfig:
// etcd's default limit of 1.5 MiB, less room for metadata.
const MaxStored = 1_500_000

const defaultKernel = "default"

// Spec encodes the config as Ignition 3.5.0. Files are compressed only if they
// would not fit otherwise, and it is an error if they still do not.
func (c *Config) Spec() (mcv1.MachineConfigSpec, error) {
	for _, encode := range []func([]byte) ign.Resource{Plain, Compressed} {
		spec, sources := c.spec(), 0
		room := MaxStored - len(typecheck.Canonical(spec))
		raw := c.Ignition(ign.MaxVersion.String(), func(data []byte) (resource ign.Resource) {
			if sources <= room { // or it cannot fit, and the rest is not worth encoding
				resource = encode(data)
				sources += len(*resource.Source)
			}
			return resource
		})
		if len(raw) <= room {
			spec.Config = &runtime.RawExtension{Raw: raw}
			return spec, nil
		}
	}
	return mcv1.MachineConfigSpec{}, fmt.Errorf("even when compressed it takes more than the %d bytes that the API server can store", MaxStored)
}

// Ignition returns the Ignition part of the config as JSON, labelled with a version of spec 3.
func (c *Config) Ignition(version string, encode func([]byte) ign.Resource) []byte {
	config := c.ignition(encode)
	config.Ignition.Version = version
	return typecheck.Canonical(config)
}

// Hash returns the 32 hex digits in the name of a rendered config.
//
// A change of this function renames every rendered config, and stored ones then
// fail the agent's check. New fields must add nothing while they are unset.
func (c *Config) Hash() string {
	config := c.ignition(func(data []byte) ign.Resource {
		sum := sha256.Sum256(data)
		return ign.Resource{Source: ptr.To(hex.EncodeToString(sum[:]))}
	})
	sum := sha256.Sum256(typecheck.Canonical(struct {
		Format   int                    `json:"format"`
		Ignition ign.Config             `json:"ignition"`
		Spec     mcv1.MachineConfigSpec `json:"spec"`
	}{1, config, c.spec()}))
	return hex.EncodeToString(sum[:16])
}

var emptyHash = sync.OnceValue(new(Config).Hash)

// IsBlank reports whether a name is that of an empty rendered config, or of none.
func IsBlank(name string) bool { return name == "" || strings.HasSuffix(name, "-"+emptyHash()) }

func (c *Config) spec() mcv1.MachineConfigSpec {
	return mcv1.MachineConfigSpec{
		KernelArguments:                c.KernelArguments,
		OnChange:                       c.OnChange,
		Extensions:                     c.Extensions,
		KernelType:                     cmp.Or(c.KernelType, defaultKernel),
		FIPS:                           c.FIPS,
		OSImageURL:                     c.OSImageURL,
		BaseOSExtensionsContainerImage: c.ExtensionsImage,
	}
}

func (c *Config) ignition(encode func([]byte) ign.Resource) ign.Config {
	config := c.Provisioning
	config.Storage.Directories = c.Directories
	config.Storage.Links = c.Links
	config.Systemd.Units = c.Units
	config.Passwd = ign.Passwd{Users: c.Users, Groups: c.Groups}
	config.Storage.Files = make([]ign.File, len(c.Files))
	for i, file := range c.Files {
		entry := &config.Storage.Files[i]
		entry.Node, entry.Mode = file.Node, file.Mode
		if file.Contents != nil {
			entry.Contents = encode(file.Contents)
		}
		for _, data := range file.Append {
			entry.Append = append(entry.Append, encode(data))
		}
	}
	return config
}
