package sandbox

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/install"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// RegisterWebhook applies the webhook of install/, pointed at a free port on loopback
// in place of its Service. It returns the flag that makes a controller serve it.
func (c *Cluster) RegisterWebhook(ctx context.Context) (flag string, err error) {
	ports, err := FreePorts(1)
	if err != nil {
		return "", err
	}
	objects, err := install.Objects()
	if err != nil {
		return "", err
	}
	address := loopback(ports[0])
	for _, object := range objects {
		if object.GetKind() != "ValidatingWebhookConfiguration" {
			continue
		}
		object = object.DeepCopy()
		webhooks, _, _ := unstructured.NestedFieldNoCopy(object.Object, "webhooks")
		for _, webhook := range webhooks.([]any) {
			webhook.(map[string]any)["clientConfig"] = map[string]any{"url": "https://" + address}
		}
		err = c.apply(ctx, object)
	}
	return "--webhook-bind-address=" + address, err
}

// CheckWebhook returns nil if the webhook answers. The API server admits everything while the
// webhook is down, so only a refusal proves an answer.
func (c *Cluster) CheckWebhook(ctx context.Context) error {
	typo := &v1.KubeletConfig{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "typo-"},
		Spec:       v1.KubeletConfigSpec{KubeletConfig: &runtime.RawExtension{Raw: []byte(`{"maxPod": 1}`)}},
	}
	if err := c.Client.Create(ctx, typo, client.DryRunAll); !apierrors.IsForbidden(err) {
		return errors.Join(errors.New("the webhook did not refuse a typo"), err)
	}
	return nil
}
