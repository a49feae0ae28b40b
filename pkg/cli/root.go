// Package cli is the laminate command. It may touch the terminal, the files that an admin
// names and, through package kube, the API server. The answers themselves come from the
// pure packages under pkg/report; this package parses flags and prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/laminate-project/laminate/pkg/base/version"
	"github.com/laminate-project/laminate/pkg/cli/kube"
)

// Streams are a command's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// exitCode ends a command that has already said all that it has to say.
type exitCode int

func (exitCode) Error() string { return "exit" }

// exitsLikeDiff annotates a command that exits with 1 if there are changes, and with 2 on an error.
const exitsLikeDiff = "exitsLikeDiff"

// The names under which kubectl runs a plugin, and its completion.
const (
	pluginName     = "kubectl-laminate"
	completionName = "kubectl_complete-laminate"
)

// Main runs a command line, which starts with the program's name, and returns its exit code.
func Main(ctx context.Context, commandLine []string, streams Streams) int {
	args := commandLine[1:]
	root := rootCommand(streams, args)
	switch strings.TrimSuffix(filepath.Base(commandLine[0]), ".exe") {
	case completionName:
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	case pluginName:
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl laminate"}
		for _, command := range root.Commands() {
			command.Example = strings.ReplaceAll(command.Example, " laminate ", " kubectl laminate ")
		}
	}
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	var code exitCode
	if err == nil || errors.As(err, &code) {
		return int(code)
	}
	printLine(streams.Err, "error: %v", kube.Explain(err))
	if _, isDiff := command.Annotations[exitsLikeDiff]; isDiff {
		return 2
	}
	return 1
}

func rootCommand(streams Streams, allArgs []string) *cobra.Command {
	root := &cobra.Command{
		Use:     "laminate",
		Version: version.Version,
		Short:   "Manage the configuration of Kubernetes nodes",
		Args: func(root *cobra.Command, args []string) error {
			if len(allArgs) == 0 {
				return nil
			}
			return unknownCommand(root, args)
		},
		RunE:                       func(root *cobra.Command, _ []string) error { return root.Help() },
		FParseErrWhitelist:         cobra.FParseErrWhitelist{UnknownFlags: true},
		SuggestionsMinimumDistance: 2,
		SilenceErrors:              true,
		SilenceUsage:               true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	root.SetVersionTemplate("laminate {{.Version}}\n")
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	group := func(title string, commands ...func(Streams) *cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, newCommand := range commands {
			command := newCommand(streams)
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Before a change", validateCommand, renderCommand, planCommand)
	group("After it", waitCommand, statusCommand, explainCommand, historyCommand, diffCommand)
	group("To steer a rollout", pauseCommand, resumeCommand, retryCommand, rollbackCommand)
	group("To set up", installCommand, uninstallCommand, pointerCommand)
	root.AddCommand(versionCommand(streams))
	// Cobra checks arguments only if a command can run, and would print help in place of
	// an unknown shell's script.
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = root.RunE
	}
	return root
}

// unknownCommand replaces cobra's own message, which takes several lines.
func unknownCommand(root *cobra.Command, args []string) error {
	// In "laminate --yes uninstall", the command is taken for the flag's value.
	if len(args) == 0 {
		return fmt.Errorf("no command given; flags go after the command; see %s --help", root.CommandPath())
	}
	if near := root.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], near[0])
	}
	return fmt.Errorf("unknown command %q; see %s --help", args[0], root.CommandPath())
}

// arguments refuses a wrong number of arguments with the command's usage.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", command.UseLine())
		}
		return nil
	}
}

func versionCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { printLine(streams.Out, "laminate %s", version.Version) },
	}
}
