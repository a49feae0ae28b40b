package generate

import (
	"crypto/sha256"
	"encoding/json"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// ruleSet is one version of a mirror set, checked.
type ruleSet struct {
	recordedSet
	// digest covers all of the recordedSet.
	digest      string
	findings    finding.List
	unsupported map[mcv1.ContainerRuntime]finding.List
}

var runtimes = []mcv1.ContainerRuntime{mcv1.RuntimeCRIO, mcv1.RuntimeContainerd}

func newRuleSet(set recordedSet) *ruleSet {
	data, _ := json.Marshal(set) // plain data always encodes
	sum := sha256.Sum256(data)
	checked := &ruleSet{
		recordedSet: set,
		digest:      string(sum[:]),
		findings:    mirror.Check(set.Set),
		unsupported: map[mcv1.ContainerRuntime]finding.List{},
	}
	if !checked.findings.Failed() {
		for _, runtime := range runtimes {
			checked.unsupported[runtime] = mirror.Unsupported(set.Set, runtime)
		}
	}
	return checked
}

func (s *ruleSet) worksOn(runtime mcv1.ContainerRuntime) bool {
	return !s.findings.Failed() && len(s.unsupported[runtime]) == 0
}

// combination is what some sets give on one runtime.
type combination struct {
	*mirror.Result
	spec   mcv1.MachineConfigSpec
	record string
	// err says that the record or the spec is too large to store.
	err error
}

// combine records every set, and writes those that the runtime can express.
func combine(sets []*ruleSet, runtime mcv1.ContainerRuntime) *combination {
	var recorded []recordedSet
	var written []mirror.Set
	for _, set := range sets {
		recorded = append(recorded, set.recordedSet)
		if set.worksOn(runtime) {
			written = append(written, set.Set)
		}
	}
	record, err := encodeRecord(recorded)
	if err != nil {
		return &combination{err: err}
	}
	result := mirror.Combine(written, runtime)
	spec, err := specOf(result.Files)
	return &combination{Result: result, spec: spec, record: record, err: err}
}
