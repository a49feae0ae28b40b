package kube

import (
	"errors"
	"fmt"
	"net"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/laminate-project/laminate/pkg/base/version"
)

// dialTimeout is how long a server that drops packets keeps an admin waiting.
const dialTimeout = 10 * time.Second

// Target picks a cluster as kubectl does. Empty fields mean KUBECONFIG and its current context.
type Target struct {
	Kubeconfig, Context string
}

// Loader reads the kubeconfig.
func (t Target) Loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = t.Kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: t.Context}
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

// Config returns the settings for a client. It sends no request.
func (t Target) Config() (*rest.Config, error) {
	config, err := t.Loader().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; set KUBECONFIG or pass --kubeconfig FILE")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w; check --kubeconfig, --context and KUBECONFIG", err)
	}
	config.UserAgent = "laminate/" + version.Version
	config.QPS = -1 // commands send few requests, and the server has its own limits
	config.Dial = (&net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}).DialContext
	// The API server's warnings would be about objects that a command only annotates, or
	// about the names of finalizers.
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}
