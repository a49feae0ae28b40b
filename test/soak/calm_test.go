package soak

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

// rest is how long nothing may be written in a calm.
const rest = time.Second

// awaitCalm waits until the cluster is what the admin's records say, and stays so without a write.
// Nothing that still runs is restarted, so whatever is stuck stays stuck.
func awaitCalm(t harness.T, a *admin, s *site) {
	a.mend()
	a.uncordon()
	c := &calm{admin: a, site: s}
	check := func() error {
		s.revive()
		a.followAdvice()
		return c.check()
	}
	// A watch that has been cut often may wait a minute before it tries again.
	harness.EventuallyWithin(t, 2*time.Minute, "invariant "+converges+" holds", check)
	harness.Eventually(t, "invariant "+atRest+" holds", func() error {
		programs := slices.Concat(s.replicas, s.agents)
		for _, p := range programs {
			p.proxy.Reset()
		}
		err := check()
		time.Sleep(rest)
		for _, p := range programs {
			if writes := p.proxy.Requests().Writes(); len(writes) > 0 {
				err = errors.Join(err, fmt.Errorf("%s wrote %v", p.name, writes))
			}
		}
		return err
	})
	a.poolDeleted = false
	a.books.read(a.books.forgetLapses)
}

// followAdvice does what the manual leaves to a person, and only where the admin is the cause.
func (a *admin) followAdvice() {
	a.resolveClashes()
	a.sweep()
	for _, name := range poolNames {
		if !a.poolDeleted {
			continue
		}
		conditions := harness.MustGet[v1.MachineConfigPool](a.t, name).Status.Conditions
		if conditions.Get(v1.ConditionDegraded).Reason == "PoolDeleted" {
			a.retryPool(name)
		}
	}
}

type calm struct {
	*admin
	site *site
	// rendered is what `laminate render` made of manifests, by pool.
	manifests string
	rendered  map[string]*v1.MachineConfig
}

func (c *calm) check() error {
	objects, configs := harness.MachineConfigs(c.t), harness.Configs(c.t)
	suffixes, err := harness.Audit(configs, objects)
	if err != nil {
		return err
	}
	if err := c.render(suffixes); err != nil {
		return err
	}
	for _, name := range poolNames {
		if err := c.checkPool(name, objects); err != nil {
			return err
		}
	}
	for _, node := range c.site.nodes {
		if err := c.checkNode(node); err != nil {
			return fmt.Errorf("node %s: %w", node.Name, err)
		}
	}
	return errors.Join(c.checkInputs(configs, objects), c.checkAccess())
}

func (c *calm) reachesAPool(in input) bool {
	return !in.isConfig() || slices.ContainsFunc(poolNames, func(name string) bool {
		return in.aim == name || slices.Contains(c.pools[name].tiers, in.aim)
	})
}

// render runs the CLI on the admin's own records. Only the suffixes come from the cluster.
func (c *calm) render(suffixes map[string]string) error {
	var survivors []any
	for _, name := range poolNames {
		survivors = append(survivors, c.pools[name].object())
	}
	for _, in := range c.inputsWhere(c.reachesAPool) {
		object := in.object()
		if suffix, recorded := suffixes[in.name]; recorded {
			object.SetAnnotations(map[string]string{v1.SuffixAnnotation: suffix})
		} else if in.isConfig() {
			return fmt.Errorf("%s has no suffix", in.name)
		}
		survivors = append(survivors, object)
	}
	manifests := harness.Documents(c.t, survivors...)
	if manifests == c.manifests {
		return nil
	}
	result := harness.Laminate(c.t, manifests, "render", "-f", "-", "-o", "json")
	if result.ExitCode != 0 {
		c.t.Fatalf("laminate render: %s", result.Stderr)
	}
	var list v1.MachineConfigList
	harness.Must(c.t, json.Unmarshal([]byte(result.Stdout), &list))
	c.manifests = manifests
	c.rendered = map[string]*v1.MachineConfig{}
	for _, config := range list.Items {
		pool, _ := v1.RenderedPool(config.Name)
		c.rendered[pool] = &config
	}
	return nil
}

func (c *calm) checkPool(name string, objects []v1.MachineConfig) error {
	pool := harness.MustGet[v1.MachineConfigPool](c.t, name)
	want := c.rendered[name].Name
	status := pool.Status
	onTarget := pool.Spec.Configuration.Name == want && status.Configuration.Name == want
	current := status.ObservedGeneration == pool.Generation
	healthy := status.Conditions.IsTrue(v1.ConditionUpdated) && !status.Conditions.IsTrue(v1.ConditionDegraded)
	if !onTarget || !current || !healthy || len(status.Progress.Admitted) > 0 {
		return fmt.Errorf("pool %s should be at rest on %s: %s %+v", name, want, describe(pool), status.Conditions)
	}
	var kept []string
	for _, config := range objects {
		if owner, _ := v1.RenderedPool(config.Name); owner != name {
			continue
		}
		kept = append(kept, config.Name)
		inUse := config.Name == want
		leftOver := !inUse && config.Annotations[v1.RolledOutAnnotation] == ""
		if slices.Contains(config.Finalizers, v1.InUseFinalizer) != inUse || leftOver {
			return fmt.Errorf("pool %s runs %s, and has %s", name, want, describe(&config))
		}
	}
	if !slices.Contains(kept, want) || len(kept) > 1+historyLimit {
		return fmt.Errorf("pool %s runs %s, and keeps %v", name, want, kept)
	}
	return nil
}

func (c *calm) checkNode(host *sandbox.Node) error {
	node := harness.MustGet[corev1.Node](c.t, host.Name)
	pool := ""
	for _, name := range []string{worker, infra, master} {
		if _, labelled := node.Labels[harness.NodeLabel(name)]; labelled {
			pool = name
		}
	}
	notes := node.Annotations
	if notes[v1.CurrentConfigAnnotation] != c.rendered[pool].Name ||
		isUpdating(node) || isJoining(node) || node.Spec.Unschedulable ||
		notes[v1.DesiredDrainAnnotation] != notes[v1.LastAppliedDrainAnnotation] ||
		notes[v1.DriftAnnotation] != "" || notes[v1.PostConfigActionAnnotation] != "" {
		return fmt.Errorf("it should be in service on %s: %s", c.rendered[pool].Name, describe(node))
	}
	config, err := rendered.Open(c.rendered[pool])
	harness.Must(c.t, err)
	want := map[string]string{}
	for _, file := range config.Files {
		want[file.Path] = string(file.Text())
	}
	got, err := filesOf(host)
	if _, wired := got[rendered.KubeletWiringFile]; wired != config.HasKubeletSettings() {
		return fmt.Errorf("whether its kubelet is wired is %t", wired)
	}
	delete(got, rendered.KubeletWiringFile)
	if err == nil && !maps.Equal(got, want) {
		return fmt.Errorf("it has the files\n%q\nand laminate render gives\n%q", got, want)
	}
	return err
}

// filesOf reads every file of a host but the agent's own state.
func filesOf(host *sandbox.Node) (map[string]string, error) {
	files := map[string]string{}
	return files, filepath.WalkDir(host.Root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path == host.Path("/var/lib/laminate") {
			return fs.SkipDir
		} else if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		files[strings.TrimPrefix(path, host.Root)] = string(data)
		return err
	})
}

// checkInputs wants exactly the admin's inputs to exist, and each CR that reaches a pool to be applied.
func (c *calm) checkInputs(configs []v1.Config, objects []v1.MachineConfig) error {
	var mirrors configv1.ImageDigestMirrorSetList
	harness.Must(c.t, c.client.List(c.t.Context(), &mirrors))
	for i := range mirrors.Items {
		configs = append(configs, &mirrors.Items[i])
	}
	exist := sets.New[string]()
	for _, config := range configs {
		exist.Insert(config.GetName())
		conditions := config.ConfigStatus().Conditions
		if conditions.IsTrue(v1.ConditionApplied) != c.reachesAPool(c.inputs[config.GetName()]) {
			return fmt.Errorf("%s has the conditions %+v", config.GetName(), conditions)
		}
	}
	for _, object := range objects {
		staleMirrors := strings.HasSuffix(object.Name, "-generated-registries") && len(mirrors.Items) == 0
		if isInput(object.Name) || staleMirrors {
			exist.Insert(object.Name)
		}
	}
	if odd := exist.SymmetricDifference(sets.KeySet(c.inputs)); len(odd) > 0 {
		return fmt.Errorf("%v are missing or left over", sets.List(odd))
	}
	return nil
}

// checkAccess wants nodes to be able to read no config that is out of use.
func (c *calm) checkAccess() error {
	for _, rule := range harness.MustGet[rbacv1.ClusterRole](c.t, v1.NodeAccessRole).Rules {
		for _, name := range rule.ResourceNames {
			if pool, _ := v1.RenderedPool(name); c.rendered[pool].Name != name {
				return fmt.Errorf("nodes can still read %s", name)
			}
		}
	}
	return nil
}
