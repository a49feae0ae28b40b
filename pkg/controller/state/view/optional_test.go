package view

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/laminate-project/laminate/pkg/config/evaluate"
)

const mirrorSets = "ImageDigestMirrorSet"

func lacksMirrorSets(snapshot *evaluate.Snapshot) bool {
	return slices.Contains(snapshot.Objects.Missing, mirrorSets)
}

func TestAnOptionalKindComesAndGoesWithItsCRD(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newAPIServer()
		v, _ := server.startView(t)
		expect := func(when string, installed bool, names ...string) {
			t.Helper()
			synctest.Wait()
			snapshot := snapshotOf(t, v)
			if lacksMirrorSets(snapshot) == installed || !slices.Equal(namesIn(snapshot), names) {
				t.Errorf("%s the snapshot holds %q and lacks %q, want %q",
					when, namesIn(snapshot), snapshot.Objects.Missing, names)
			}
			if watched := server.openWatches(mirrorSets) > 0; watched != installed {
				t.Errorf("%s the kind has %d watches", when, server.openWatches(mirrorSets))
			}
		}
		crd := crdOf(mirrorSets).Name
		expect("with no CRD", false)

		server.write(watch.Added, kindCRD, crd)
		server.write(watch.Added, mirrorSets, "first")
		expect("with the CRD", true, "first")

		server.write(watch.Deleted, kindCRD, crd)
		expect("after the CRD's deletion", false)

		server.write(watch.Deleted, mirrorSets, "first")
		server.write(watch.Added, kindCRD, crd)
		server.write(watch.Added, mirrorSets, "second")
		expect("after the CRD's return", true, "second")
	})
}

func TestAnOptionalKindThatCannotBeListedStopsNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newAPIServer()
		server.write(watch.Added, kindCRD, crdOf(mirrorSets).Name)
		server.write(watch.Added, mirrorSets, "mirrors")
		server.forbid(mirrorSets)
		v, mgr := server.startView(t)

		if !lacksMirrorSets(snapshotOf(t, v)) {
			t.Error("a kind that cannot be listed passes for one with no objects")
		}

		// Each controller waits for the manager's cache when it starts.
		time.Sleep(firstListTimeout / 2) // on synctest's clock, into the second try
		bounded, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(bounded) {
			t.Error("a new leader's controllers would not start")
		}

		server.allow(mirrorSets)
		time.Sleep(2 * firstListTimeout)
		if got := namesIn(snapshotOf(t, v)); !slices.Equal(got, []string{"mirrors"}) {
			t.Errorf("once the kind can be listed the snapshot holds %q", got)
		}
	})
}
