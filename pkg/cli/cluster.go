package cli

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/report/status"
)

// clusterFlags are --kubeconfig and --context. A command takes its client settings
// from Config, and returns a client's errors wrapped with %w: Main explains them.
type clusterFlags struct{ kube.Target }

func (c *clusterFlags) bind(command *cobra.Command) {
	command.Flags().StringVar(&c.Kubeconfig, "kubeconfig", "", "kubeconfig file (default $KUBECONFIG, then ~/.kube/config)")
	command.Flags().StringVar(&c.Context, "context", "", "kubeconfig context")
	completeFlag(command, "context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		config, _ := c.Loader().RawConfig() // a broken kubeconfig completes nothing
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
}

func completeFlag(command *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, complete)) // fails only on a misspelt flag
}

// connect returns a client that gives each of its warnings once in a while.
func (c *clusterFlags) connect(streams Streams) (*kube.Client, error) {
	config, err := c.Config()
	if err != nil {
		return nil, err
	}
	config.WarningHandler = rest.NoWarnings{} // those of the webhook, about objects that are only annotated here
	client, err := kube.NewClient(config)
	if err != nil {
		return nil, err
	}
	warned := map[string]time.Time{}
	client.Warn = func(err error) {
		if time.Since(warned[err.Error()]) > time.Minute {
			warned[err.Error()] = time.Now()
			printLine(streams.Err, "warning: %v", err)
		}
	}
	return client, nil
}

// survey reads the cluster once.
func (c *clusterFlags) survey(ctx context.Context, streams Streams, scope kube.Scope) (*kube.Client, *status.Survey, error) {
	client, err := c.connect(streams)
	if err != nil {
		return nil, nil, err
	}
	cluster, err := client.Read(ctx, scope)
	if err != nil {
		return nil, nil, err
	}
	return client, status.New(cluster, nil), nil
}
