package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/laminate-project/laminate/install"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/rollout"
	"github.com/laminate-project/laminate/templates"
)

// Options adapt the manifests to a cluster.
type Options struct {
	Image      string
	PullSecret string
	// Runtime, if set, is that of the default pools whatever the nodes report.
	Runtime string
}

// Validate names the first flag that is wrong.
func (o Options) Validate() error {
	if o.Image == "" {
		return errors.New("--image is required; build and publish one with: make push IMAGE=REGISTRY/laminate:TAG")
	}
	if !isImageReference(o.Image) {
		return fmt.Errorf("--image %q is not an image reference such as REGISTRY/laminate:TAG", o.Image)
	}
	if o.PullSecret != "" && len(validation.IsDNS1123Subdomain(o.PullSecret)) > 0 {
		return fmt.Errorf("--image-pull-secret %q is not the name of a Secret", o.PullSecret)
	}
	if o.Runtime != "" && !isRuntime(mcv1.ContainerRuntime(o.Runtime)) {
		return fmt.Errorf("--container-runtime must be %s or %s", mcv1.RuntimeContainerd, mcv1.RuntimeCRIO)
	}
	return nil
}

// isImageReference also refuses two slips that the parser takes: a URL, and an empty tag.
func isImageReference(image string) bool {
	_, err := name.ParseReference(image)
	return err == nil && !strings.Contains(image, "://") && !strings.HasSuffix(image, ":")
}

func isRuntime(runtime mcv1.ContainerRuntime) bool {
	return runtime == mcv1.RuntimeCRIO || runtime == mcv1.RuntimeContainerd
}

// fields is part of a manifest. Manifests stay untyped, so that what is applied or exported
// is exactly what install/ says, with no zero values added.
type fields = map[string]any

// manifests returns the objects of install/ with the options in them. The pools are apart
// because they are only ever created: from then on they are the admin's.
func (o Options) manifests() (manifests, defaultPools []*unstructured.Unstructured, err error) {
	all, err := install.Objects()
	if err != nil {
		return nil, nil, err
	}
	for _, manifest := range all {
		if manifest.GetKind() == mcv1.KindMachineConfigPool {
			defaultPools = append(defaultPools, manifest)
			continue
		}
		manifests = append(manifests, manifest)
		if pod, found, _ := unstructured.NestedFieldNoCopy(manifest.Object, "spec", "template", "spec"); found {
			o.setImage(pod.(fields))
		}
	}
	return manifests, defaultPools, nil
}

func (o Options) setImage(podSpec fields) {
	for _, key := range []string{"initContainers", "containers"} {
		containers, _ := podSpec[key].([]any)
		for _, container := range containers {
			container.(fields)["image"] = o.Image
		}
	}
	if o.PullSecret != "" {
		podSpec["imagePullSecrets"] = []any{fields{"name": o.PullSecret}}
	}
}

// Export returns the manifests. The cluster may be nil; it is only asked for its nodes' runtime.
func Export(ctx context.Context, c *Cluster, o Options) ([]*unstructured.Unstructured, error) {
	manifests, defaultPools, err := o.manifests()
	if err != nil {
		return nil, err
	}
	var nodes []corev1.Node
	say := func(string, ...any) {}
	if c != nil {
		if nodes, err = c.listNodes(ctx); err != nil {
			return nil, err
		}
		say = c.say
	}
	fleet := rollout.NewFleet(templates.DefaultPools(), nodes)
	for _, pool := range defaultPools {
		o.setRuntime(pool, fleet, say)
	}
	return append(manifests, defaultPools...), nil
}

// setRuntime goes by most of a pool's nodes or, while the pool has none, of the cluster's.
func (o Options) setRuntime(pool *unstructured.Unstructured, fleet *rollout.Fleet, say Printf) {
	runtime := mcv1.ContainerRuntime(o.Runtime)
	if runtime == "" {
		inPool := countRuntimes(fleet.Members(pool.GetName()).Nodes)
		inCluster := countRuntimes(slices.Collect(fleet.Nodes))
		runtime = cmp.Or(commonest(inPool), commonest(inCluster))
		if len(inPool) > 1 {
			say("warning: the nodes of pool %s run different runtimes; "+
				"it is set to %s, so give the others a pool of their own", pool.GetName(), runtime)
		}
	}
	if runtime != "" {
		pool.Object["spec"].(fields)["containerRuntime"] = string(runtime)
	}
}

func countRuntimes(members []*rollout.Node) map[mcv1.ContainerRuntime]int {
	counts := map[mcv1.ContainerRuntime]int{}
	for _, node := range members {
		if isRuntime(node.Runtime) {
			counts[node.Runtime]++
		}
	}
	return counts
}

func commonest(counts map[mcv1.ContainerRuntime]int) (best mcv1.ContainerRuntime) {
	for _, runtime := range slices.Sorted(maps.Keys(counts)) {
		if counts[runtime] > counts[best] {
			best = runtime
		}
	}
	return best
}
