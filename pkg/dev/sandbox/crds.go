package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/laminate-project/laminate/install"
	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// NewClient returns an uncached client that knows the built-in kinds, CRDs and Laminate's kinds.
func NewClient(config *rest.Config) (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), v1.AddToScheme(scheme), configv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{}
	return client.NewWithWatch(config, client.Options{Scheme: scheme})
}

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
