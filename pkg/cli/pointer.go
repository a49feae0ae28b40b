package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/laminate-project/laminate/pkg/cli/setup"
)

type pointerOptions struct {
	setup.PointerOptions
	cluster   clusterFlags
	tokenFile string
}

func pointerCommand(streams Streams) *cobra.Command {
	var o pointerOptions
	command := &cobra.Command{
		Use:   "pointer POOL",
		Short: "Print the Ignition config that a new machine boots with",
		Long: `Print a small Ignition config that makes a machine fetch its pool's config from the
first-boot server. It holds the server's URL and CA, and a token: keep it secret.
Unless you bring a token, a new one is made whose only right is to get this pool's config.`,
		Example: `  laminate pointer worker > worker.ign
  laminate pointer worker --duration 2160h > worker.ign
  kubeadm token create | laminate pointer worker --token-file -`,
		Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error { return o.run(command, streams, args[0]) },
	}
	flags := command.Flags()
	flags.DurationVar(&o.Duration, "duration", 24*time.Hour,
		"how long the new token lasts; the API server may shorten it")
	flags.StringVar(&o.tokenFile, "token-file", "",
		"take the token from this file, or - for standard input, and change nothing in the cluster")
	command.MarkFlagsMutuallyExclusive("duration", "token-file")
	o.cluster.bind(command)
	return command
}

func (o *pointerOptions) run(command *cobra.Command, streams Streams, pool string) (err error) {
	if o.Duration < 10*time.Minute {
		return errors.New("--duration must be at least 10m")
	}
	if command.Flags().Changed("token-file") {
		if o.Token, err = readToken(o.tokenFile, streams.In); err != nil {
			return err
		}
	}
	cluster, err := o.cluster.connectForSetup(streams.Err)
	if err != nil {
		return err
	}
	pointer, err := cluster.Pointer(command.Context(), pool, o.PointerOptions)
	if err != nil {
		return err
	}
	text, err := indentedJSON(pointer)
	if err != nil {
		return err
	}
	_, err = streams.Out.Write(text)
	return err
}

func readToken(path string, stdin io.Reader) (string, error) {
	read := os.ReadFile
	if path == "-" {
		read = func(string) ([]byte, error) { return io.ReadAll(stdin) }
	}
	data, err := read(path)
	if err != nil {
		return "", fmt.Errorf("read the token: %w", err)
	}
	token := strings.TrimSpace(string(data))
	if token == "" {
		return "", errors.New("--token-file holds no token")
	}
	return token, nil
}
