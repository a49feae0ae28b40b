package status

import (
	"fmt"
	"slices"

	"github.com/laminate-project/laminate/pkg/config/evaluate"
	"github.com/laminate-project/laminate/pkg/input/finding"
	"github.com/laminate-project/laminate/pkg/report/explain"
	"github.com/laminate-project/laminate/pkg/rollout"
)

// Explanation is what a pool's objects set.
type Explanation struct {
	Pool     string           `json:"pool"`
	Rendered string           `json:"rendered"`
	Settings []*explain.Entry `json:"settings"`
	// Notes give the reasons why a node may have something else.
	Notes []string `json:"notes,omitempty"`
}

// Explain answers a query, as explain.Select takes it, about a pool.
func (s *Survey) Explain(name, query string, secrets explain.Secrets) (Explanation, error) {
	pool, err := s.Pool(name)
	if err != nil {
		return Explanation{}, err
	}
	if pool.Name == "" {
		return Explanation{}, fmt.Errorf("pool %s does not render, and keeps its last config: %s",
			name, pool.Findings.Errors())
	}
	all := explain.Entries(pool, secrets)
	answer := Explanation{Pool: name, Rendered: pool.Name, Settings: []*explain.Entry{}} // never null in JSON
	answer.Settings = append(answer.Settings, explain.Select(all, query)...)
	if near := explain.Suggest(all, query); len(answer.Settings) == 0 && near != "" {
		answer.Notes = append(answer.Notes, fmt.Sprintf("did you mean %s?", near))
	}
	if query != "" && len(answer.Settings) == 0 {
		answer.Notes = append(answer.Notes, s.elsewhere(pool, query)...)
	}
	for _, config := range s.Snapshot.Configs {
		if config.Failure != "" && (len(config.Pools) == 0 || bearsOn(config, pool)) {
			answer.Notes = append(answer.Notes, notInEffect(config))
		}
	}
	if lag := s.lag(pool); lag != "" {
		answer.Notes = append(answer.Notes, lag)
	}
	return answer, nil
}

func bearsOn(config *evaluate.ConfigResult, pool *evaluate.Pool) bool {
	return slices.Contains(config.Reaches, pool) || slices.Contains(pool.InvalidConfigs, config.Source())
}

func notInEffect(config *evaluate.ConfigResult) string {
	findings := config.Findings
	if findings.Failed() {
		findings = findings.Errors()
	}
	state := "is not in effect"
	if len(config.Objects) > 0 {
		state = "keeps its last good settings"
	}
	return fmt.Sprintf("%s %s: %s", config.Source(), state, findings.On(finding.Object{}))
}

// elsewhere finds the objects that set something, but only in other pools.
func (s *Survey) elsewhere(pool *evaluate.Pool, query string) (notes []string) {
	seen := map[finding.Object]bool{}
	for _, other := range s.Snapshot.Pools {
		if other == pool || other.Name == "" {
			continue
		}
		for _, entry := range explain.Select(explain.Entries(other, explain.HideSecrets), query) {
			if !seen[entry.Source] {
				seen[entry.Source] = true
				notes = append(notes, fmt.Sprintf("%s sets it in pool %s, and does not reach this one",
					entry.Source, other.Object.Name))
			}
		}
	}
	return notes
}

// lag says why the nodes may not run what the objects give.
func (s *Survey) lag(pool *evaluate.Pool) string {
	object := pool.Object
	if pin := object.Pin(); pin != "" && pin != pool.Name {
		return fmt.Sprintf("the nodes do not follow these objects: %s", rollout.Pinned(object))
	}
	recorded := &object.Status
	allRun := recorded.Configuration.Name == pool.Name && recorded.UpdatedMachineCount >= recorded.MachineCount
	if allRun || s.Offline() {
		return ""
	}
	return fmt.Sprintf("not every node runs this yet; see `laminate status %s`", object.Name)
}
