package sandbox

import (
	"fmt"
	"io/fs"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/laminate-project/laminate/install"
)

// InstallCRDs creates or updates the CRDs of install/crds, and waits until they are served.
func (c *Cluster) InstallCRDs() error {
	paths, err := fs.Glob(install.Files, "crds/*_*.yaml")
	if err != nil {
		return err
	}
	opts := envtest.CRDInstallOptions{MaxTime: startTimeout, PollInterval: 50 * time.Millisecond}
	for _, path := range paths {
		data, err := install.Files.ReadFile(path)
		if err != nil {
			return err
		}
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := yaml.Unmarshal(data, crd); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		opts.CRDs = append(opts.CRDs, crd)
	}
	_, err = envtest.InstallCRDs(c.Config, opts)
	return err
}
