package cli

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/cli/kube"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
)

// completionTimeout keeps the tab key from hanging on a cluster that is down.
const completionTimeout = 3 * time.Second

// directive tells the shell what to do beside offering the completions.
type directive = cobra.ShellCompDirective

func completeFlag(command *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, complete)) // fails only on a misspelt flag
}

// oneOf completes a flag that has a fixed set of values.
func oneOf(values ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
}

// names lists the objects of a kind, or none if the cluster cannot be asked.
func (c *clusterFlags) names(command *cobra.Command, kind string) []string {
	ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
	defer cancel()
	client, err := c.connect(io.Discard)
	if err != nil {
		return nil
	}
	names, _ := client.Names(ctx, kind)
	return names
}

func startingWith(typed string, words []string) ([]string, directive) {
	matches := slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) })
	return matches, cobra.ShellCompDirectiveNoFileComp
}

// completePool completes a command's first argument.
func (c *clusterFlags) completePool(command *cobra.Command, args []string, typed string) ([]string, directive) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return startingWith(typed, c.names(command, mcv1.KindMachineConfigPool))
}

func (c *clusterFlags) completePoolsAndNodes(command *cobra.Command, _ []string, typed string) ([]string, directive) {
	if strings.HasPrefix(typed, nodePrefix) {
		return startingWith(typed, prefixed(nodePrefix, c.names(command, kube.KindNode)))
	}
	return c.completePool(command, nil, typed)
}

// renderedNames lists the rendered configs of a pool, or of every pool if pool is empty.
func (c *clusterFlags) renderedNames(command *cobra.Command, pool string) []string {
	return slices.DeleteFunc(c.names(command, mcv1.KindMachineConfig), func(name string) bool {
		owner, rendered := mcv1.RenderedPool(name)
		ofAnotherPool := pool != "" && owner != pool
		return !rendered || ofAnotherPool
	})
}

// completeObject completes KIND/NAME.
func (c *clusterFlags) completeObject(command *cobra.Command, _ []string, typed string) ([]string, directive) {
	word, _, hasKind := strings.Cut(typed, "/")
	if hasKind && kindOf(word) != "" {
		return startingWith(typed, prefixed(word+"/", c.names(command, kindOf(word))))
	}
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(evaluate.ObjectKinds())) {
		kinds = append(kinds, strings.ToLower(kind)+"/")
	}
	matches, noFiles := startingWith(typed, kinds)
	return matches, noFiles | cobra.ShellCompDirectiveNoSpace
}

func prefixed(prefix string, words []string) []string {
	for i := range words {
		words[i] = prefix + words[i]
	}
	return words
}
