// Package status answers questions about a cluster from one reading of it: where each
// rollout stands, whether some objects are in effect, and which configs came before.
// It asks the same core as the controllers, so it needs none of them to be running.
// It is pure: the cluster and the time are handed to it.
package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// Cluster is a cluster at one moment, or with only Objects a set of files.
type Cluster struct {
	// Objects need hold only the metadata of rendered configs.
	Objects evaluate.Objects
	Nodes   []corev1.Node
	Now     time.Time
	// Fetch returns a rendered config. It is asked once, and only for one that is needed.
	Fetch func(name string) (*mcv1.MachineConfig, error)
	// Blocker says which disruption budget forbids draining a node, if any does.
	Blocker func(node string) *rollout.Blocker
}

// Offline reports whether there are only files, and no cluster.
func (c Cluster) Offline() bool { return c.Fetch == nil }

// Survey is a cluster as it will be once the controller has caught up with its objects.
type Survey struct {
	Cluster
	Snapshot *evaluate.Snapshot
	Fleet    *rollout.Fleet

	// stored has the cluster's rendered configs, by name.
	stored map[string]*mcv1.MachineConfig
	*configCache
}

// configCache has the rendered configs seen so far. Their names cover their contents, so
// the surveys of one command share the cache.
type configCache struct {
	configs map[string]*rendered.Config
	err     error
}

// New surveys a cluster. An earlier survey, which may be nil, saves work.
func New(cluster Cluster, earlier *Survey) *Survey {
	if earlier == nil {
		earlier = &Survey{configCache: &configCache{configs: map[string]*rendered.Config{}}}
	}
	snapshot := evaluate.Converged(cluster.Objects, earlier.Snapshot)
	s := &Survey{
		Cluster:     cluster,
		Snapshot:    snapshot,
		Fleet:       rollout.NewFleet(cluster.Objects.Pools, cluster.Nodes),
		stored:      snapshot.RenderedConfigs(),
		configCache: earlier.configCache,
	}
	for _, pool := range s.Snapshot.Pools {
		if pool.Name != "" {
			s.configs[pool.Name] = pool.Config
		}
	}
	return s
}

// Err returns, and forgets, the first failure to fetch a config. After such a failure,
// the answers given since the last call of Err are not to be trusted.
func (s *Survey) Err() error {
	err := s.err
	s.err = nil
	return err
}

// Pool returns a pool, or an error that lists those that there are.
func (s *Survey) Pool(name string) (*evaluate.Pool, error) {
	if pool := s.Snapshot.Pool(name); pool != nil {
		return pool, nil
	}
	return nil, UnknownPool(name, s.Snapshot.Objects.Pools)
}

// UnknownPool is the error for a name that none of the pools has.
func UnknownPool(name string, pools []*mcv1.MachineConfigPool) error {
	if len(pools) == 0 {
		return fmt.Errorf("there is no pool %q, nor any other; laminate install creates the default pools", name)
	}
	names := make([]string, len(pools))
	for i, pool := range pools {
		names[i] = pool.Name
	}
	slices.Sort(names)
	return fmt.Errorf("there is no pool %q; the pools are: %s", name, strings.Join(names, ", "))
}

// Open returns a rendered config. It fails with NotFound or rendered.ErrForged if there is no genuine one.
func (s *Survey) Open(name string) (*rendered.Config, error) {
	if config := s.configs[name]; config != nil {
		return config, nil
	}
	if s.stored[name] == nil || s.Offline() {
		return nil, rendered.NotFound(name)
	}
	object, err := s.Fetch(name)
	if err != nil {
		return nil, err
	}
	config, err := rendered.Open(object)
	if err != nil {
		return nil, err
	}
	s.configs[name] = config
	return config, nil
}

// Config returns a rendered config, the empty one for no name, or nil if it cannot be had.
func (s *Survey) Config(name string) *rendered.Config {
	if name == "" {
		return &rendered.Config{}
	}
	config, err := s.Open(name)
	if !rendered.IsUnusable(err) {
		s.err = cmp.Or(s.err, err)
	}
	return config
}

// Target returns all that is known of a pool's target. With no cluster to look in, a pin is taken on trust.
func (s *Survey) Target(pool *evaluate.Pool) evaluate.Target {
	target, err := pool.Target(func(pin string) error {
		if s.Offline() {
			return nil
		}
		_, err := s.Open(pin)
		return err
	})
	s.err = cmp.Or(s.err, err)
	return target
}

// TargetName returns the config that a pool's nodes are to run, once the controller has
// caught up. A pool that does not render, or has a bad pin, keeps its last target.
func (s *Survey) TargetName(pool *evaluate.Pool) string {
	target := s.Target(pool)
	return cmp.Or(target.Next, target.Name)
}

// Forecast says how a pool's rollout would go if it began now.
func (s *Survey) Forecast(pool *evaluate.Pool) rollout.Forecast {
	forecast, _ := rollout.NewForecast(s.input(pool)) // the input's look-ups do not fail
	return forecast
}

// input is what the rollout controller will decide on for a pool. Its look-ups return no
// error: a config that cannot be fetched counts as missing, and Err has the cause.
func (s *Survey) input(pool *evaluate.Pool) rollout.Input {
	load := func(name string) (*rendered.Config, error) { return s.Config(name), nil }
	return rollout.Input{
		Members:     s.Fleet.Members(pool.Object.Name),
		Target:      s.TargetName(pool),
		Render:      rollout.RenderOf(pool, s.Target(pool)),
		Transitions: &rollout.Planner{Load: load},
		Blocker:     func(node string) (*rollout.Blocker, error) { return s.Blocker(node), nil },
		Now:         s.Now,
	}
}
