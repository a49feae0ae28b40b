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
	var o renderOptions
	command := &cobra.Command{
		Use:   "render -f PATH...",
		Short: "Print each pool's rendered config, with no cluster",
		Long: `Print each pool's rendered config: the same name and content that the controller
makes from the same objects. The pools master and worker exist unless the manifests define them.`,
		Example: `  laminate render -f nodes/ --pool worker
  laminate render -k overlays/production -o ignition --output-dir out/`,
		RunE: func(_ *cobra.Command, args []string) error { return o.run(streams, args) },
	}
	o.files.bind(command, streams)
	command.Flags().StringVar(&o.pool, "pool", "", "render only this pool")
	o.output.bind(command, formatYAML, formatJSON, formatIgnition)
	command.Flags().StringVar(&o.directory, "output-dir", "", "write one file per pool into this directory")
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
	snapshot, findings := evaluateOffline(set)
	pools := snapshot.Pools
	if o.pool == "" {
		findings = append(findings, snapshot.Findings()...)
	} else {
		pool := snapshot.Pool(o.pool)
		if pool == nil {
			printProblems(streams.Err, set.Problems)
			return status.UnknownPool(o.pool, snapshot.Objects.Pools)
		}
		pools = []*evaluate.Pool{pool}
		findings = append(findings, snapshot.PoolFindings(pool)...)
	}
	if err := checkProblems(streams.Err, set.Report(findings)); err != nil {
		return err
	}
	if o.directory != "" {
		return o.writeFiles(streams, pools)
	}
	var text []byte
	if o.pool == "" {
		text, err = o.encodeAll(pools)
	} else {
		text, err = o.encodeOne(pools[0])
	}
	if err != nil {
		return err
	}
	_, err = streams.Out.Write(text)
	return err
}

// writeFiles keeps the files private, since a config may hold secrets.
func (o *renderOptions) writeFiles(streams Streams, pools []*evaluate.Pool) error {
	if err := os.MkdirAll(o.directory, 0o755); err != nil {
		return err
	}
	for _, pool := range pools {
		text, err := o.encodeOne(pool)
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

func (o *renderOptions) encodeOne(pool *evaluate.Pool) ([]byte, error) {
	switch o.output.format {
	case formatIgnition:
		return indentedJSON(pool.Rendered().Spec.Config)
	case formatJSON:
		return indentedJSON(pool.Rendered())
	default:
		return safeYAML(pool.Rendered())
	}
}

// encodeAll gives JSON as a List, and YAML as one document for each pool.
func (o *renderOptions) encodeAll(pools []*evaluate.Pool) ([]byte, error) {
	objects := make([]any, len(pools))
	for i, pool := range pools {
		objects[i] = pool.Rendered()
	}
	if o.output.format == formatJSON {
		return indentedJSON(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
	}
	documents := make([][]byte, len(objects))
	var encoding errgroup.Group
	encoding.SetLimit(runtime.GOMAXPROCS(0))
	for i, object := range objects {
		encoding.Go(func() (err error) {
			documents[i], err = safeYAML(object)
			return err
		})
	}
	err := encoding.Wait()
	return bytes.Join(documents, []byte("---\n")), err
}
