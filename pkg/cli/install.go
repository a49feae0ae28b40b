package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/laminate-project/laminate/install"
	"github.com/laminate-project/laminate/pkg/cli/setup"
)

func installCommand(streams Streams) *cobra.Command {
	var cluster clusterFlags
	var options setup.Options
	var export bool
	var timeout time.Duration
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
		RunE: func(command *cobra.Command, _ []string) error {
			if err := options.Validate(); err != nil {
				return err
			}
			ctx, cancel := withOptionalTimeout(command.Context(), timeout)
			defer cancel()
			if export {
				return exportManifests(ctx, streams, cluster, options)
			}
			connection, err := cluster.connectForSetup(streams.Out)
			if err != nil {
				return err
			}
			if err := connection.Install(ctx, options); err != nil {
				return err
			}
			printLine(streams.Out, "To follow the pods: kubectl -n %s rollout status deployment,daemonset", install.Namespace)
			return nil
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Image, "image", "", "the image that make push published (required)")
	flags.StringVar(&options.PullSecret, "image-pull-secret", "", "a Secret in "+install.Namespace+" with which to pull the image")
	flags.StringVar(&options.Runtime, "container-runtime", "", "containerd or crio, for new default pools (default what the nodes report)")
	flags.BoolVar(&export, "export", false, "print the manifests and change nothing")
	flags.DurationVar(&timeout, "timeout", 10*time.Minute, "give up after this long; 0 is never")
	completeFlag(command, "container-runtime", cobra.FixedCompletions([]string{"containerd", "crio"}, cobra.ShellCompDirectiveNoFileComp))
	cluster.bind(command)
	return command
}

func withOptionalTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}

// exportManifests needs a cluster only to learn the runtime, and does without if none is configured.
func exportManifests(ctx context.Context, streams Streams, cluster clusterFlags, options setup.Options) (err error) {
	var connection *setup.Cluster
	if options.Runtime == "" {
		if _, err := cluster.Loader().ClientConfig(); clientcmd.IsEmptyConfig(err) {
			printLine(streams.Err, "warning: no cluster is configured, so the pools are for crio; pass --container-runtime to choose")
		} else if connection, err = cluster.connectForSetup(streams.Err); err != nil {
			return err
		}
	}
	objects, err := setup.Export(ctx, connection, options)
	if err != nil {
		printLine(streams.Err, "With --container-runtime, --export needs no cluster.")
		return err
	}
	for _, object := range objects {
		text, err := safeYAML(object.Object)
		if err == nil {
			_, err = fmt.Fprintf(streams.Out, "---\n%s", text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
