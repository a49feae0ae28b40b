package sandbox

import (
	"context"
	"fmt"
	"path"

	"github.com/pelletier/go-toml/v2"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// Settings is what a rendered config puts in effect, read from its files as the kubelet and the runtime would.
// The keys are dotted, such as evictionHard.memory.available or crio.runtime.log_level.
// Any other file appears whole, under its path.
type Settings map[string]string

// Target returns the name and the settings of a pool's target.
func (c *Cluster) Target(ctx context.Context, pool string) (string, Settings, error) {
	var p v1.MachineConfigPool
	if err := c.Client.Get(ctx, client.ObjectKey{Name: pool}, &p); err != nil {
		return "", nil, err
	}
	name := p.Spec.Configuration.Name
	if name == "" {
		return "", nil, fmt.Errorf("pool %s has no target", pool)
	}
	var target v1.MachineConfig
	if err := c.Client.Get(ctx, client.ObjectKey{Name: name}, &target); err != nil {
		return "", nil, err
	}
	settings, err := SettingsOf(&target)
	return name, settings, err
}

// SettingsOf checks a rendered config against its name, and returns its settings.
func SettingsOf(object *v1.MachineConfig) (Settings, error) {
	config, err := rendered.Open(object)
	if err != nil {
		return nil, err
	}
	settings := Settings{}
	for _, file := range config.Files {
		var tree map[string]any
		switch path.Dir(file.Path) {
		case rendered.KubeletDir:
			err = yaml.Unmarshal(file.Text(), &tree)
			delete(tree, "apiVersion")
			delete(tree, "kind")
		case rendered.CRIODir, rendered.ContainerdDir:
			err = toml.Unmarshal(file.Text(), &tree)
			delete(tree, "version")
		default:
			settings[file.Path] = string(file.Text())
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Path, err)
		}
		settings.add("", tree)
	}
	return settings, nil
}

func (s Settings) add(prefix string, tree map[string]any) {
	for key, value := range tree {
		if branch, ok := value.(map[string]any); ok {
			s.add(prefix+key+".", branch)
		} else {
			s[prefix+key] = fmt.Sprint(value)
		}
	}
}
