package cli

import (
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/cli/setup"
	"github.com/laminate-project/laminate/pkg/report/status"
)

// clusterFlags are --kubeconfig and --context. A command returns
// its client's errors wrapped with %w, and Main explains them.
type clusterFlags struct{ kube.Target }

func (c *clusterFlags) bind(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&c.Kubeconfig, "kubeconfig", "", "kubeconfig file (default $KUBECONFIG, then ~/.kube/config)")
	flags.StringVar(&c.Context, "context", "", "kubeconfig context")
	completeFlag(command, "context", func(*cobra.Command, []string, string) ([]string, directive) {
		config, _ := c.Loader().RawConfig() // a broken kubeconfig completes nothing
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
}

// connect returns a client that repeats each of its warnings at most once a minute.
func (c *clusterFlags) connect(warnings io.Writer) (*kube.Client, error) {
	config, err := c.Config()
	if err != nil {
		return nil, err
	}
	client, err := kube.NewClient(config)
	if err != nil {
		return nil, err
	}
	warnedAt := map[string]time.Time{}
	client.Warn = func(err error) {
		if time.Since(warnedAt[err.Error()]) > time.Minute {
			warnedAt[err.Error()] = time.Now()
			printLine(warnings, "warning: %v", err)
		}
	}
	return client, nil
}

// connectForSetup returns a cluster that reports each of its steps to progress.
func (c *clusterFlags) connectForSetup(progress io.Writer) (*setup.Cluster, error) {
	client, err := c.connect(progress)
	if err != nil {
		return nil, err
	}
	return setup.New(client, func(format string, args ...any) { printLine(progress, format, args...) }), nil
}

// survey reads the cluster once.
func (c *clusterFlags) survey(
	ctx context.Context, warnings io.Writer, scope kube.Scope,
) (*kube.Client, *status.Survey, error) {
	client, err := c.connect(warnings)
	if err != nil {
		return nil, nil, err
	}
	cluster, err := client.Read(ctx, scope)
	if err != nil {
		return nil, nil, err
	}
	return client, status.New(cluster, nil), nil
}
