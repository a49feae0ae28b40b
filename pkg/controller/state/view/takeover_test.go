package view

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"k8s.io/apimachinery/pkg/watch"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/controller/pass"
)

func TestANewLeaderGetsNoSnapshotFromAStoreThatIsBehind(t *testing.T) {
	for name, missed := range map[string]struct {
		verb       watch.EventType
		kind, name string
		want       []string
	}{
		"a new layer":     {watch.Added, mcv1.KindMachineConfig, "new", []string{"new", "old"}},
		"an edited layer": {watch.Modified, mcv1.KindMachineConfig, "old", []string{"old"}},
		"a deleted layer": {watch.Deleted, mcv1.KindMachineConfig, "old", nil},
		"a new node":      {watch.Added, KindNode, "node", []string{"old"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := newAPIServer()
				server.write(watch.Added, mcv1.KindMachineConfig, "old")
				v, _ := server.startView(t)

				server.pause(missed.kind)
				server.write(missed.verb, missed.kind, missed.name)
				if _, err := v.Snapshot(t.Context()); !errors.Is(err, pass.ErrStale) {
					t.Errorf("while the watch is behind the error is %v, want %v", err, pass.ErrStale)
				}

				server.resume(missed.kind)
				if got := namesIn(snapshotOf(t, v)); !slices.Equal(got, missed.want) {
					t.Errorf("the snapshot holds %q, want %q", got, missed.want)
				}
			})
		})
	}
}
