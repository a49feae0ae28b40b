package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/laminate-project/laminate/install"
	"github.com/laminate-project/laminate/pkg/cli/setup"
)

type installOptions struct {
	setup.Options
	cluster clusterFlags
	export  bool
	timeout time.Duration
}

func installCommand(streams Streams) *cobra.Command {
	var o installOptions
	command := &cobra.Command{
		Use:   "install --image IMAGE",
		Short: "Install or upgrade Laminate",
		Long: `Install or upgrade the CRDs, the controller, the webhook and the DaemonSet that puts the
agent on each node, and create the default pools if they are missing. Nothing is changed
until the cluster's version, your rights and the owner of the API have been checked.
With no config objects, no node is touched beyond getting the agent.`,
		Example: `  make push IMAGE=registry.example.com/laminate:v1
  laminate install --image registry.example.com/laminate:v1
  laminate install --image registry.example.com/laminate:v1 --export > laminate.yaml`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return o.run(command.Context(), streams) },
	}
	flags := command.Flags()
	flags.StringVar(&o.Image, "image", "", "the image that make push published (required)")
	flags.StringVar(&o.PullSecret, "image-pull-secret", "",
		"a Secret in "+install.Namespace+" with which to pull the image")
	flags.StringVar(&o.Runtime, "container-runtime", "",
		"containerd or crio, for new default pools (default what the nodes report)")
	flags.BoolVar(&o.export, "export", false, "print the manifests and change nothing")
	flags.DurationVar(&o.timeout, "timeout", 10*time.Minute, "give up after this long; 0 is never")
	completeFlag(command, "container-runtime", oneOf("containerd", "crio"))
	o.cluster.bind(command)
	return command
}

func (o *installOptions) run(ctx context.Context, streams Streams) error {
	if err := o.Validate(); err != nil {
		return err
	}
	ctx, cancel := withOptionalTimeout(ctx, o.timeout)
	defer cancel()
	if o.export {
		return o.exportManifests(ctx, streams)
	}
	cluster, err := o.cluster.connectForSetup(streams.Out)
	if err != nil {
		return err
	}
	if err := cluster.Install(ctx, o.Options); err != nil {
		return err
	}
	printLine(streams.Out, "To follow the pods: kubectl -n %s rollout status deployment,daemonset", install.Namespace)
	return nil
}

func withOptionalTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}

func (o *installOptions) exportManifests(ctx context.Context, streams Streams) error {
	cluster, err := o.connectForExport(streams.Err)
	if err != nil {
		return err
	}
	objects, err := setup.Export(ctx, cluster, o.Options)
	if err != nil {
		printLine(streams.Err, "With --container-runtime, --export needs no cluster.")
		return err
	}
	for _, object := range objects {
		text, err := safeYAML(object.Object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(streams.Out, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}

// connectForExport returns nil if the runtime is given, or no cluster is configured. An
// export needs a cluster only to learn the runtime.
func (o *installOptions) connectForExport(warnings io.Writer) (*setup.Cluster, error) {
	if o.Runtime != "" {
		return nil, nil
	}
	if _, err := o.cluster.Loader().ClientConfig(); clientcmd.IsEmptyConfig(err) {
		printLine(warnings, "warning: no cluster is configured, so the pools are for crio; "+
			"pass --container-runtime to choose")
		return nil, nil
	}
	return o.cluster.connectForSetup(warnings)
}
