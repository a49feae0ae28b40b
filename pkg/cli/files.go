package cli

import (
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/laminate-project/laminate/pkg/cli/manifest"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/input/typecheck"
	"github.com/laminate-project/laminate/pkg/report/dryrun"
	"github.com/laminate-project/laminate/pkg/report/status"
	"github.com/laminate-project/laminate/templates"
)

// fileFlags are -f, -R and -k.
type fileFlags struct{ manifest.Sources }

func (f *fileFlags) bind(command *cobra.Command, streams Streams) {
	f.Stdin = streams.In
	flags := command.Flags()
	flags.StringSliceVarP(&f.Paths, "filename", "f", nil, "file or directory of manifests, or - for standard input")
	flags.BoolVarP(&f.Recursive, "recursive", "R", false, "read the subdirectories of -f too")
	flags.StringVarP(&f.Kustomization, "kustomize", "k", "", "kustomization directory")
}

// load reads the manifests. More paths may follow -f, as a shell's * leaves them.
func (f *fileFlags) load(more []string) (*manifest.Set, error) {
	if !f.given(more) {
		return nil, errors.New("no manifests given; pass -f PATH or -k DIR")
	}
	sources := f.Sources
	sources.Paths = append(sources.Paths, more...)
	return manifest.Load(sources)
}

// given reports whether there is anything to load.
func (f *fileFlags) given(more []string) bool {
	return len(f.Paths)+len(more) > 0 || f.Kustomization != ""
}

// manifestsOf returns a set's objects, each kind in the order in which kubectl would send them.
func manifestsOf(set *manifest.Set) (manifests []dryrun.Manifest) {
	for _, object := range set.Objects.All() {
		manifests = append(manifests, dryrun.Manifest{Object: object, Spec: set.Spec(evaluate.IDOf(object))})
	}
	return manifests
}

// defaultPoolsBeside returns the default pools that a set does not define.
func defaultPoolsBeside(set *manifest.Set) (manifests []dryrun.Manifest) {
	for _, pool := range templates.DefaultPools() {
		if !set.Has(evaluate.IDOf(pool)) {
			var spec any
			_ = typecheck.Convert(pool.Spec, &spec) // plain data always converts
			manifests = append(manifests, dryrun.Manifest{Object: pool, Spec: spec})
		}
	}
	return manifests
}

// withDefaultPools returns a set's objects, and the default pools that the set does not define.
func withDefaultPools(set *manifest.Set) []dryrun.Manifest {
	return append(manifestsOf(set), defaultPoolsBeside(set)...)
}

// surveyOffline surveys the cluster that the manifests alone would make.
func surveyOffline(manifests []dryrun.Manifest) *status.Survey {
	return status.New(status.Cluster{Objects: dryrun.Store(manifests)}, nil)
}

// evaluateOffline evaluates manifests on their own, with each default pool that they do not define.
func evaluateOffline(set *manifest.Set) (snapshot *evaluate.Snapshot, strays finding.List) {
	objects := set.Objects
	for _, pool := range defaultPoolsBeside(set) {
		objects = objects.With(pool.Object)
	}
	return evaluate.Converged(objects, nil), evaluate.Strays(objects)
}

func hasError(problems []manifest.Problem) bool {
	return slices.ContainsFunc(problems, func(problem manifest.Problem) bool { return !problem.Warning })
}

func printProblems(out io.Writer, problems []manifest.Problem) {
	for _, problem := range problems {
		printLine(out, "%s", problem)
	}
}

// checkProblems prints problems, and ends the command with exit code 1 if any is an error.
func checkProblems(out io.Writer, problems []manifest.Problem) error {
	printProblems(out, problems)
	if hasError(problems) {
		return exitCode(1)
	}
	return nil
}
