// Package install embeds the manifests that install Laminate.
package install

import (
	"embed"
	"io/fs"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

//go:generate go tool controller-gen rbac:roleName=laminate-controller paths=../pkg/controller/... paths=../pkg/config/kinds/... output:rbac:dir=rbac

// A kustomize base cannot refer to a file outside its directory.
//go:generate cp ../templates/pools.yaml pools.yaml

// Names that the manifests use.
const (
	Namespace = "laminate-system"
	// Controller names the Deployment, and its service account, roles and lease.
	Controller = "laminate-controller"
	// Agent names the DaemonSet.
	Agent = "laminate-agent"
	// NameLabel has the value Name on every object and pod.
	NameLabel = "app.kubernetes.io/name"
	Name      = "laminate"
	// Image stands for the admin's own image. It can never be pulled.
	Image = "laminate.invalid/laminate"
)

// Files holds the base, by its paths in this directory.
//
//go:embed *.yaml crds rbac
var Files embed.FS

// Objects builds the base, in an order in which it can be applied.
func Objects() ([]*unstructured.Unstructured, error) {
	memory, err := copyToMemory()
	if err != nil {
		return nil, err
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy
	built, err := krusty.MakeKustomizer(options).Run(memory, "/")
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, resource := range built.Resources() {
		data, err := resource.MarshalJSON()
		if err != nil {
			return nil, err
		}
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(data); err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// copyToMemory returns Files as the kind of file system that kustomize reads.
func copyToMemory() (filesys.FileSystem, error) {
	memory := filesys.MakeFsInMemory()
	err := fs.WalkDir(Files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := Files.ReadFile(path)
		if err != nil {
			return err
		}
		return memory.WriteFile("/"+path, data)
	})
	return memory, err
}
