package rollout

import (
	"fmt"
	"testing"
)

func TestGroupsAreRankedAndSplitByPhaseOnlyOnRequest(t *testing.T) {
	nodes := []struct {
		name  string
		phase Phase
		code  string
	}{
		{"turn", Waiting, ReasonMaxUnavailable},
		{"drifted", Updated, ReasonDrift},
		{"window", Waiting, ReasonOutsideWindow},
		{"paused-1", Updating, ReasonPaused},
		{"paused-2", Waiting, ReasonPaused},
		{"blocked", Waiting, ReasonDrainBlocked},
		{"failed", Failed, ReasonNodeFailed},
	}
	for split, want := range map[bool]string{
		false: "[[failed] [blocked] [paused-1 paused-2] [window] [turn] [drifted]]",
		true:  "[[failed] [blocked] [paused-1] [window] [paused-2] [turn] [drifted]]",
	} {
		grouper := Grouper{SplitPhases: split}
		for _, node := range nodes {
			grouper.Add(node.name, node.phase, Reason{Code: node.code})
		}
		var got [][]string
		for _, group := range grouper.Ranked() {
			got = append(got, group.Nodes)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("with SplitPhases %v: got %v, want %s", split, got, want)
		}
	}
}
