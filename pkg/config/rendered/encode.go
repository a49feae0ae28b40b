package rendered

import (
	"cmp"
	"fmt"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/apimachinery/pkg/runtime"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// MaxStored is the most bytes of JSON in the spec of a stored MachineConfig:
// etcd's default limit of 1.5 MiB, less room for metadata.
const MaxStored = 1_500_000

const defaultKernel = "default"

// ErrCannotStore reports a config past MaxStored.
var ErrCannotStore = fmt.Errorf(
	"even when compressed it takes more than the %d bytes that the API server can store", MaxStored)

// Spec encodes the config as Ignition 3.5.0. Files are compressed only if they
// would not fit otherwise, and it is an error if they still do not.
func (c *Config) Spec() (mcv1.MachineConfigSpec, error) {
	spec := c.spec()
	room := MaxStored - len(canonical(spec))
	raw, fits := c.ignitionWithin(room, Plain)
	if !fits {
		raw, fits = c.ignitionWithin(room, Compressed)
	}
	if !fits {
		return mcv1.MachineConfigSpec{}, ErrCannotStore
	}
	spec.Config = &runtime.RawExtension{Raw: raw}
	return spec, nil
}

// ignitionWithin encodes the Ignition part of the config, and gives up once the files' URLs
// alone take more than room bytes.
func (c *Config) ignitionWithin(room int, encode func([]byte) ign.Resource) (raw []byte, fits bool) {
	used := 0
	config := c.ignition(func(data []byte) ign.Resource {
		if used > room {
			return ign.Resource{}
		}
		resource := encode(data)
		used += len(*resource.Source)
		return resource
	})
	if used > room {
		return nil, false
	}
	config.Ignition.Version = ign.MaxVersion.String()
	raw = canonical(config)
	return raw, len(raw) <= room
}

// Ignition returns the Ignition part of the config as JSON, labelled with a version of spec 3.
func (c *Config) Ignition(version string, encode func([]byte) ign.Resource) []byte {
	config := c.ignition(encode)
	config.Ignition.Version = version
	return canonical(config)
}

// spec returns the fields beside the Ignition config.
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
		entry.Node = file.Node
		entry.Mode = file.Mode
		if file.Contents != nil {
			entry.Contents = encode(file.Contents)
		}
		for _, data := range file.Append {
			entry.Append = append(entry.Append, encode(data))
		}
	}
	return config
}
