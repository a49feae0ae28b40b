package cli

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/report/status"
)

type renderOptions struct {
	files           fileFlags
	output          outputFlag
	pool, directory string
}

// extensions has the file name extension of each output format.
var extensions = map[string]string{formatYAML: ".yaml", formatJSON: ".json", formatIgnition: ".ign"}

func renderCommand(streams Streams) *cobra.Command {
	var options renderOptions
	command := &cobra.Command{
		Use:   "render -f PATH...",
		Short: "Print each pool's rendered config, with no cluster",
		Long: `Print each pool's rendered config: the same name and content that the controller
makes from the same objects. The pools master and worker exist unless the manifests define them.`,
		Example: `  laminate render -f nodes/ --pool worker
  laminate render -k overlays/production -o ignition --output-dir out/`,
		RunE: func(_ *cobra.Command, args []string) error { return options.run(streams, args) },
	}
	options.files.bind(command, streams)
	command.Flags().StringVar(&options.pool, "pool", "", "render only this pool")
	options.output.bind(command, formatYAML, formatJSON, formatIgnition)
	command.Flags().StringVar(&options.directory, "output-dir", "", "write one file per pool into this directory")
	return command
}

func (o *renderOptions) run(streams Streams, args []string) error {
	if o.output.format == formatIgnition && o.pool == "" && o.directory == "" {
		return errors.New("an Ignition config is for one pool; add --pool NAME or --output-dir DIR")
	}
	set, err := o.files.load(args)
	if err != nil {
		return err
	}
	snapshot, findings := settleOffline(set)
	pools := snapshot.Pools
	if o.pool == "" {
		findings = append(findings, snapshot.Findings()...)
	} else if pool := snapshot.Pool(o.pool); pool != nil {
		pools, findings = []*evaluate.Pool{pool}, append(findings, snapshot.PoolFindings(pool)...)
	} else {
		printProblems(streams.Err, set.Problems)
		return status.UnknownPool(o.pool, snapshot.Objects.Pools)
	}
	if printProblems(streams.Err, set.Report(findings)) {
		return exitCode(1)
	}
	if o.directory != "" {
		return o.writeFiles(streams, pools)
	}
	text, err := o.encode(pools, o.pool != "")
	if err == nil {
		_, err = streams.Out.Write(text)
	}
	return err
}

// writeFiles keeps the files private, since a config may hold secrets.
func (o *renderOptions) writeFiles(streams Streams, pools []*evaluate.Pool) error {
	if err := os.MkdirAll(o.directory, 0o755); err != nil {
		return err
	}
	for _, pool := range pools {
		text, err := o.encode([]*evaluate.Pool{pool}, true)
		if err != nil {
			return err
		}
		path := filepath.Join(o.directory, pool.Object.Name+extensions[o.output.format])
		if err := renameio.WriteFile(path, text, 0o600); err != nil {
			return err
		}
		printLine(streams.Out, "%s\t%s", path, pool.Name)
	}
	return nil
}

// encode gives JSON as a List unless single is set.
func (o *renderOptions) encode(pools []*evaluate.Pool, single bool) ([]byte, error) {
	objects := make([]any, len(pools))
	for i, pool := range pools {
		objects[i] = pool.Rendered()
	}
	switch {
	case o.output.format == formatIgnition:
		return indentedJSON(pools[0].Rendered().Spec.Config)
	case o.output.format == formatJSON && single:
		return indentedJSON(objects[0])
	case o.output.format == formatJSON:
		return indentedJSON(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
	}
	documents := make([][]byte, len(objects))
	var encoding errgroup.Group
	encoding.SetLimit(runtime.GOMAXPROCS(0))
	for i, object := range objects {
		encoding.Go(func() (err error) { documents[i], err = safeYAML(object); return err })
	}
	err := encoding.Wait()
	return bytes.Join(documents, []byte("---\n")), err
}
