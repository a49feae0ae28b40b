package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

func storyConfig(name string, settings v1.RuntimeSettings) *v1.ContainerRuntimeConfig {
	return &v1.ContainerRuntimeConfig{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: v1.ContainerRuntimeConfigSpec{
			MachineConfigPoolSelector: &metav1.LabelSelector{MatchLabels: map[string]string{name: "true"}},
			ContainerRuntimeConfig:    settings,
		},
	}
}

// tellStory creates three ContainerRuntimeConfigs and deletes them out of order. All that it prints is read back
// from the cluster and the nodes.
func (s *site) tellStory(ctx context.Context) error {
	pids := storyConfig("pids", v1.RuntimeSettings{PidsLimit: 4095})
	overlay := storyConfig("overlay", v1.RuntimeSettings{OverlaySize: "10G"})
	logs := storyConfig("logs", v1.RuntimeSettings{LogLevel: "debug"})

	first, _, err := s.Target(ctx, v1.WorkerPool)
	if err != nil {
		return err
	}
	fmt.Fprintf(s.out, "\nPool worker starts with no settings, on %s.\n", first)
	for i, config := range []*v1.ContainerRuntimeConfig{pids, overlay, logs} {
		if err := s.create(ctx, config); err != nil {
			return err
		}
		if err := s.show(ctx, i+1); err != nil {
			return err
		}
	}
	for i, config := range []*v1.ContainerRuntimeConfig{overlay, pids, logs} {
		fmt.Fprintf(s.out, "\nDelete %q\n", config.Name)
		if err := s.Client.Delete(ctx, config); err != nil {
			return err
		}
		if err := s.show(ctx, 2-i); err != nil {
			return err
		}
	}
	last, _, err := s.Target(ctx, v1.WorkerPool)
	if err != nil {
		return err
	}
	if last != first {
		return fmt.Errorf("the pool ended on %s, not on %s", last, first)
	}
	fmt.Fprintln(s.out, "\nThe pool is back on the config that it started with. Any order of deletion ends here.")
	return nil
}

// create gives the pool the label that the CR selects, and then stores the CR.
func (s *site) create(ctx context.Context, config *v1.ContainerRuntimeConfig) error {
	setting, err := yaml.Marshal(config.Spec.ContainerRuntimeConfig)
	if err != nil {
		return err
	}
	fmt.Fprintf(s.out, "\nCreate ContainerRuntimeConfig %q with %s", config.Name, setting)
	pool := &v1.MachineConfigPool{ObjectMeta: metav1.ObjectMeta{Name: v1.WorkerPool}}
	patch := client.MergeFrom(pool.DeepCopy())
	pool.Labels = config.Spec.MachineConfigPoolSelector.MatchLabels
	if err := s.Client.Patch(ctx, pool, patch); err != nil {
		return err
	}
	return s.Client.Create(ctx, config)
}

// show waits until the nodes run that many CRs, and prints the way from the CRs to the nodes' files.
func (s *site) show(ctx context.Context, count int) error {
	var configs v1.ContainerRuntimeConfigList
	err := s.await(ctx, func() error {
		if err := errors.Join(s.checkUpdated(ctx, v1.WorkerPool, count), s.Client.List(ctx, &configs)); err != nil {
			return err
		}
		if len(configs.Items) != count {
			return errors.New("a deleted ContainerRuntimeConfig is still there")
		}
		return nil
	})
	if err != nil {
		return err
	}
	target, settings, err := s.Target(ctx, v1.WorkerPool)
	if err != nil {
		return err
	}
	var generated, effect []string
	for _, config := range configs.Items {
		generated = append(generated, fmt.Sprintf("%-39s from %s", strings.Join(config.Finalizers, ", "), config.Name))
	}
	slices.Sort(generated)
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		effect = append(effect, key+" = "+settings[key])
	}
	s.row("generated", generated...)
	s.row("rendered", target)
	s.row("in effect", effect...)
	return s.showFiles()
}

func (s *site) showFiles() error {
	for _, node := range s.nodes {
		if node.pool != v1.WorkerPool {
			continue
		}
		entries, err := os.ReadDir(node.Path(rendered.CRIODir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		var names []string
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		s.row(node.Name, rendered.CRIODir+": "+cmp.Or(strings.Join(names, " "), "(no files)"))
	}
	return nil
}

func (s *site) row(label string, values ...string) {
	const indent = "\n             "
	fmt.Fprintf(s.out, "  %-10s %s\n", label, cmp.Or(strings.Join(values, indent), "(nothing)"))
}
