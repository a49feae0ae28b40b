package rendered

import (
	"encoding/json"
	"fmt"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// Decode is the inverse of Config.Spec. It is not for layers, which need rendering.
func Decode(spec mcv1.MachineConfigSpec) (*Config, error) {
	var source ign.Config
	if spec.Config != nil {
		if err := json.Unmarshal(spec.Config.Raw, &source); err != nil {
			return nil, err
		}
	}
	config := &Config{
		Directories:     source.Storage.Directories,
		Links:           source.Storage.Links,
		Units:           source.Systemd.Units,
		Users:           source.Passwd.Users,
		Groups:          source.Passwd.Groups,
		Provisioning:    Provisioning(source),
		KernelArguments: spec.KernelArguments,
		OnChange:        spec.OnChange,
		Extensions:      spec.Extensions,
		FIPS:            spec.FIPS,
		OSImageURL:      spec.OSImageURL,
		ExtensionsImage: spec.BaseOSExtensionsContainerImage,
	}
	if spec.KernelType != defaultKernel {
		config.KernelType = spec.KernelType
	}
	var reader Reader
	for _, entry := range source.Storage.Files {
		file, err := reader.file(entry)
		if err != nil {
			return nil, fmt.Errorf("file %q: %w", entry.Path, err)
		}
		config.Files = append(config.Files, file)
	}
	return config, nil
}

func (r *Reader) file(entry ign.File) (file File, err error) {
	file = File{Node: entry.Node, Mode: entry.Mode}
	if entry.Contents.Source != nil {
		if file.Contents, err = r.Read(entry.Contents); err != nil {
			return file, err
		}
	}
	for _, resource := range entry.Append {
		data, err := r.Read(resource)
		if err != nil {
			return file, err
		}
		file.Append = append(file.Append, data)
	}
	return file, nil
}

// Provisioning returns the part of an Ignition config that belongs in Config.Provisioning.
func Provisioning(config ign.Config) ign.Config {
	config.Ignition.Version = ""
	config.Passwd = ign.Passwd{}
	config.Systemd = ign.Systemd{}
	config.Storage.Files = nil
	config.Storage.Directories = nil
	config.Storage.Links = nil
	return config
}
