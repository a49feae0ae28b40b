// Package demo runs the real controller and agents on a local cluster, to tell a short story
// or to be played with. It touches only that cluster and its directory, and is not shipped.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/laminate-project/laminate/pkg/dev/sandbox"
)

// NewCommand returns the sandbox's command line. Laminate's binaries must lie beside the running one.
func NewCommand(out io.Writer) *cobra.Command {
	root := &cobra.Command{
		Use: "sandbox", Short: "Run Laminate on a local cluster",
		SilenceUsage: true, SilenceErrors: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(&cobra.Command{
		Use: "demo", Short: "Run a short story, then clean up", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return run(cmd.Context(), out, sandbox.Options{}, (*site).tellStory)
		},
	}, &cobra.Command{
		Use: "up", Short: "Keep the cluster running for your own kubectl, until Ctrl-C", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts := sandbox.Options{Controllers: []string{"garbagecollector", "disruption"}}
			return run(cmd.Context(), out, opts, (*site).stayUp)
		},
	})
	return root
}

func run(ctx context.Context, out io.Writer, opts sandbox.Options, use func(*site, context.Context) error) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "Starting etcd, kube-apiserver, laminate-controller and three nodes, on loopback.")
	cluster, err := sandbox.Start(ctx, opts)
	if err != nil {
		return err
	}
	s := &site{Cluster: cluster, out: out, bin: filepath.Dir(self)}
	err = s.start(ctx)
	if err == nil {
		fmt.Fprint(out, "Each node is a real laminate-agent on a directory of its own. Their services are\n"+
			"simulated: no kubelet or runtime runs, and restarts and reboots are only recorded.\n")
		err = use(s, ctx)
	}
	if stopErr := cluster.Stop(); stopErr != nil {
		return errors.Join(err, stopErr)
	}
	fmt.Fprintln(out, "\nThe cluster is stopped and its files are removed.")
	return err
}

const instructions = `
The sandbox is ready. In another terminal:

  export KUBECONFIG=%s
  export PATH=%s:%s:"$PATH"    # laminate and kubectl

  kubectl apply -f docs/examples/
  kubectl get mcp,mc,nodes

Node files:      %s
Controller log:  %s

Ctrl-C stops it and removes everything.
`

func (s *site) stayUp(ctx context.Context) error {
	kubectl, err := sandbox.Tool(ctx, "kubectl")
	if err != nil {
		return err
	}
	// A link of its own, so that nothing else in kubectl's directory lands on the user's PATH.
	tools := filepath.Join(s.Dir, "bin")
	if err := errors.Join(os.Mkdir(tools, 0o755), os.Symlink(kubectl, filepath.Join(tools, "kubectl"))); err != nil {
		return err
	}
	nodeFiles := filepath.Dir(s.nodes[0].Root)
	fmt.Fprintf(s.out, instructions, quote(s.Kubeconfig), quote(s.bin), quote(tools), nodeFiles, s.controller.LogPath)
	select {
	case <-ctx.Done():
		return nil
	case <-s.controller.Done():
		return s.checkRunning()
	}
}

// quote makes a path one word of a shell command.
func quote(path string) string { return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'" }
