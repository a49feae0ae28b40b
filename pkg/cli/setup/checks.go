package setup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/version"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/cli/kube"
)

// oldestKubernetes is the first release whose kubelet reads drop-ins with no feature
// switch, and in which a webhook's match conditions are stable.
var oldestKubernetes = version.MajorMinor(1, 30)

func (c *Cluster) checkVersion(ctx context.Context) error {
	text, err := c.client.ServerVersion(ctx)
	if err != nil {
		return err
	}
	running, err := version.ParseGeneric(text)
	if err != nil {
		return fmt.Errorf("the server does not look like Kubernetes: %w", err)
	}
	if running.LessThan(oldestKubernetes) {
		return fmt.Errorf("the cluster runs Kubernetes %s, and Laminate needs %s or later", text, oldestKubernetes)
	}
	return nil
}

// parallelReviews bounds the access reviews that are sent at once.
const parallelReviews = 8

// right is a verb on an object, or on all objects of a kind.
type right = authorizationv1.ResourceAttributes

func rights(r ref, verbs ...string) (all []right) {
	resource := kube.Resource(r.kind)
	for _, verb := range verbs {
		all = append(all, right{
			Verb:      verb,
			Group:     resource.Group,
			Resource:  resource.Resource,
			Namespace: r.namespace,
			Name:      r.name,
		})
	}
	return all
}

// checkRights names all missing rights at once.
func (c *Cluster) checkRights(ctx context.Context, needed []right) error {
	reviews := make([]authorizationv1.SelfSubjectAccessReview, len(needed))
	var asking errgroup.Group
	asking.SetLimit(parallelReviews)
	for i, attributes := range needed {
		reviews[i].Spec.ResourceAttributes = &attributes
		asking.Go(func() error { return c.client.Create(ctx, &reviews[i]) })
	}
	if err := asking.Wait(); err != nil {
		return err
	}
	var missing []string
	for i, r := range needed {
		if !reviews[i].Status.Allowed {
			missing = append(missing, r.Verb+" "+r.Resource)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	slices.Sort(missing)
	names := strings.Join(slices.Compact(missing), ", ")
	return fmt.Errorf("you may not %s; nothing was changed; use a cluster admin's credentials", names)
}

// mcoTraces exist wherever OpenShift's Machine Config Operator runs.
var mcoTraces = []ref{
	{kind: kube.KindCRD, name: "controllerconfigs." + mcv1.Group},
	{kind: kube.KindNamespace, name: "openshift-machine-config-operator"},
}

func (c *Cluster) checkNoMCO(ctx context.Context) error {
	for _, trace := range mcoTraces {
		found, err := c.findMetadata(ctx, trace)
		if err != nil {
			return err
		}
		if found != nil {
			return fmt.Errorf("the Machine Config Operator (MCO) owns this API here, as %s shows, "+
				"and Laminate cannot run beside it; nothing was changed", trace)
		}
	}
	return nil
}
