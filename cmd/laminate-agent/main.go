// Command laminate-agent applies rendered configs to the host that it runs on.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/laminate-project/laminate/pkg/agent"
	"github.com/laminate-project/laminate/pkg/base/version"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand().ExecuteContext(ctx)
	stop()
	klog.Flush()
	if err != nil {
		fmt.Fprintln(os.Stderr, "laminate-agent:", err)
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	var options agent.Options
	command := &cobra.Command{
		Use:           "laminate-agent",
		Short:         "Apply this node's rendered config to its host",
		Example:       "  laminate-agent --kubeconfig node.conf --node-name worker-1 --root /tmp/worker-1",
		Version:       version.Version,
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(command *cobra.Command, _ []string) error {
			// An unset shell variable must not turn a simulation into the real thing.
			if command.Flags().Changed("root") && options.Root == "" {
				return errors.New("--root needs a directory")
			}
			if command.Flags().Changed("kubeconfig") && options.Kubeconfig == "" {
				return errors.New("--kubeconfig needs a file")
			}
			return agent.Run(command.Context(), options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Kubeconfig, "kubeconfig", "",
		"the node's credentials, which are waited for (default: the kubelet's)")
	flags.StringVar(&options.NodeName, "node-name", "",
		"the Node to act as (default: the name in the client certificate)")
	flags.StringVar(&options.Root, "root", "",
		"treat this directory as the host, and only record service actions and reboots in it")
	logging := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(logging)
	command.PersistentFlags().AddGoFlagSet(logging)
	command.AddCommand(installCommand(), uninstallCommand(), idleCommand())
	command.CompletionOptions.DisableDefaultCmd = true
	return command
}
