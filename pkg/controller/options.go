package controller

import (
	"flag"
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Options are the flags of laminate-controller.
type Options struct {
	Kubeconfig     string
	LeaderElect    bool
	Namespace      string
	MetricsAddress string
	ProbeAddress   string
	ProfileAddress string
	WebhookAddress string

	FirstBootAddress string
	FirstBootURL     string
}

// Bind declares the flags.
func (o *Options) Bind(flags *flag.FlagSet) {
	flags.StringVar(&o.Kubeconfig, "kubeconfig", "",
		"kubeconfig `file`; by default $KUBECONFIG, ~/.kube/config or the pod's own credentials")
	flags.BoolVar(&o.LeaderElect, "leader-elect", false,
		"act only while holding the lease, so that several replicas can run")
	flags.StringVar(&o.Namespace, "namespace", "",
		"`namespace` of the lease and the certificates; by default that of the pod or of the kubeconfig")
	flags.StringVar(&o.MetricsAddress, "metrics-bind-address", "",
		"serve /metrics on this `address`, such as :8080")
	flags.StringVar(&o.WebhookAddress, "webhook-bind-address", "",
		"serve the admission webhook on this `address`, such as :9443")
	flags.StringVar(&o.FirstBootAddress, "first-boot-bind-address", "",
		"serve configs to new machines on this `address`, such as :22623")
	flags.StringVar(&o.FirstBootURL, "first-boot-url", "",
		"the `URL` at which new machines reach that address, such as https://boot.example.com:22623")
	flags.StringVar(&o.ProbeAddress, "health-probe-bind-address", "",
		"serve /healthz and /readyz on this `address`, such as :8081")
	flags.StringVar(&o.ProfileAddress, "pprof-bind-address", "",
		"serve Go's profiles, to anyone who asks, on this `address`, such as 127.0.0.1:6060")
}

// connection returns how to reach the cluster, and the namespace of the controller's own objects.
func (o *Options) connection() (config *rest.Config, namespace string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.Kubeconfig
	overrides := &clientcmd.ConfigOverrides{}
	overrides.Context.Namespace = o.Namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	config, err = loader.ClientConfig()
	if err == nil {
		namespace, _, err = loader.Namespace()
	}
	if err != nil {
		return nil, "", fmt.Errorf("find the cluster (pass --kubeconfig): %w", err)
	}
	return config, namespace, nil
}
