package view

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/evaluate"
)

// These tests run the real controller-runtime and client-go. One that fails after an upgrade
// of either names the assumption in stores.go that no longer holds.

func snapshotOf(t *testing.T, v *View) *evaluate.Snapshot {
	t.Helper()
	snapshot, err := v.Snapshot(t.Context())
	must(t, err)
	return snapshot
}

// namesIn returns the names of all objects in a snapshot, sorted.
func namesIn(snapshot *evaluate.Snapshot) []string {
	var names []string
	for _, object := range snapshot.Objects.All() {
		names = append(names, object.GetName())
	}
	slices.Sort(names)
	return names
}

func objectIn(snapshot *evaluate.Snapshot, name string) metav1.Object {
	for _, object := range snapshot.Objects.All() {
		if object.GetName() == name {
			return object
		}
	}
	return nil
}

func TestASnapshotWaitsForOwnWrites(t *testing.T) {
	for _, kind := range Required() {
		t.Run(kind, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := newAPIServer()
				v, mgr := server.startView(t)
				snapshotOf(t, v) // the takeover would wait for the write too

				server.pause(kind)
				object := newObject(kind)
				object.SetName("own")
				must(t, mgr.GetClient().Create(t.Context(), object))
				time.AfterFunc(firstWait/2, func() { server.resume(kind) })

				if got := namesIn(snapshotOf(t, v)); !slices.Equal(got, []string{"own"}) {
					t.Errorf("the snapshot holds %q, want the object just created", got)
				}
			})
		})
	}
}

func TestAnObjectKeepsItsAddressUntilItChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newAPIServer()
		server.write(watch.Added, mcv1.KindMachineConfig, "unchanged")
		server.write(watch.Added, mcv1.KindMachineConfig, "edited")
		v, _ := server.startView(t)
		before := snapshotOf(t, v)

		server.write(watch.Modified, mcv1.KindMachineConfig, "edited")
		synctest.Wait()
		after := snapshotOf(t, v)

		if objectIn(before, "unchanged") != objectIn(after, "unchanged") {
			t.Error("an unchanged object has a new address, so no work on it is reused")
		}
		if objectIn(before, "edited") == objectIn(after, "edited") {
			t.Error("an edited object has its old address, so it passes for unchanged")
		}
	})
}

func TestASnapshotShowsTheEventThatAHandlerIsGiven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newAPIServer()
		v, mgr := server.startView(t)
		informer, err := mgr.GetCache().GetInformer(t.Context(), &mcv1.MachineConfig{})
		must(t, err)

		versions := make(chan string, 1)
		report := func() {
			version := "deleted"
			if object := objectIn(v.evaluateStores(), "layer"); object != nil {
				version = object.GetResourceVersion()
			}
			versions <- version
		}
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { report() },
			UpdateFunc: func(any, any) { report() },
			DeleteFunc: func(any) { report() },
		})
		must(t, err)

		for _, verb := range []watch.EventType{watch.Added, watch.Modified, watch.Deleted} {
			want := server.write(verb, mcv1.KindMachineConfig, "layer").ResourceVersion
			if verb == watch.Deleted {
				want = "deleted"
			}
			if got := <-versions; got != want {
				t.Errorf("on %s the snapshot has the layer as %s, want %s", verb, got, want)
			}
		}
	})
}

func TestASnapshotCostsLittleWhileNothingChanges(t *testing.T) {
	const layers = 2000
	synctest.Test(t, func(t *testing.T) {
		server := newAPIServer()
		for i := range layers {
			server.write(watch.Added, mcv1.KindMachineConfig, fmt.Sprint("layer-", i))
		}
		v, _ := server.startView(t)
		first := snapshotOf(t, v)

		// A list of the layers' addresses alone would take 16 bytes for each.
		const limit = 16 * layers
		allocated := bytesAllocated(func() {
			if again, err := v.Snapshot(t.Context()); again != first {
				t.Fatalf("the objects were evaluated again, with error %v", err)
			}
		})
		if allocated >= limit {
			t.Errorf("a snapshot allocates %d bytes, want under %d", allocated, limit)
		}
	})
}

// bytesAllocated returns the average over many runs.
func bytesAllocated(run func()) uint64 {
	const runs = 100
	var before, after runtime.MemStats
	synctest.Wait()
	runtime.ReadMemStats(&before)
	for range runs {
		run()
	}
	runtime.ReadMemStats(&after)
	return (after.TotalAlloc - before.TotalAlloc) / runs
}
