// Package soak lets a random admin loose on the real binaries while things break, and checks the
// invariants of docs/reliability.md. The flags' defaults are the short run of `make test`.
package soak

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/laminate-project/laminate/pkg/dev/sandbox"
	"github.com/laminate-project/laminate/test/harness"
)

var (
	firstSeed  = flag.Uint64("seed", 1, "the first seed")
	seeds      = flag.Uint64("seeds", 1, "how many seeds to run, each on an emptied cluster")
	operations = flag.Int("operations", 250, "operations for each seed")
	faults     = flag.Int("faults", 25,
		"random faults for each seed, at most one for each operation; aimed ones come on top")
)

// round is the most operations between two calms.
const round = 250

func TestMain(m *testing.M) {
	harness.Main(m, sandbox.Options{Controllers: []string{"garbagecollector"}})
}

func TestSoak(t *testing.T) {
	harness.Cluster(t)
	totals := &tally{counts: map[string]int{}}
	start := time.Now()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) { soak(t, seed, totals) })
	}
	t.Logf("in %s:\n%s", time.Since(start).Round(time.Second), totals)
	// A run in which nothing happened has shown nothing.
	for _, checked := range []string{checkedSuffixes, checkedTargets, checkedStarts, checkedPrunes} {
		if totals.get(checked) == 0 && *operations >= round && !t.Failed() {
			t.Errorf("no %s", checked)
		}
	}
}

func soak(t *testing.T, seed uint64, totals *tally) {
	log := &journal{start: time.Now()}
	t.Cleanup(func() { log.report(t, seed) })
	harness.CleanUpAfter(t)
	// Two streams, so that a seed gives the same operations with any number of faults.
	chance := rand.New(rand.NewPCG(seed, 1))
	books := newLedger(t, log, totals)
	admin := newAdmin(t, rand.New(rand.NewPCG(seed, 0)), books)
	site := newSite(t, log, totals)
	calm := func() {
		site.awaitRepairs()
		log.note("calm")
		awaitCalm(t, admin, site)
		totals.add("calms")
	}

	calm()
	due := chance.Perm(*operations)
	for i := 0; i < *operations && !t.Failed(); i++ {
		if i%round == 0 {
			admin.beginRound()
		}
		site.revive()
		if due[i] < *faults {
			name, fault := draw(chance, faultKinds)
			log.note("fault %s: %s", name, fault(site, rand.New(rand.NewPCG(chance.Uint64(), 0))))
			totals.add("faults", "faults: "+name)
		}
		name, operation := draw(admin.chance, operationKinds)
		if resources := firstWrites[name]; resources != nil && *faults > 0 && chance.IntN(3) == 0 {
			log.note("fault %s: %s", aimedFault, site.hideFirstWrite(pick(chance, resources...)))
			totals.add("faults", "faults: "+aimedFault)
		}
		log.note("%d %s: %s", i+1, name, operation(admin))
		totals.add("operations", "operations: "+name)
		time.Sleep(pause(admin.chance))
		if (i+1)%round == 0 || i+1 == *operations {
			calm()
		}
	}
}

// pause gives bursts, gaps of about one pass of the controller, and now and then a long one.
func pause(chance *rand.Rand) time.Duration {
	switch n := chance.IntN(100); {
	case n < 50:
		return 0
	case n < 99:
		return upTo(chance, 60*time.Millisecond)
	default:
		return upTo(chance, 800*time.Millisecond)
	}
}

func upTo(chance *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(chance.Int64N(int64(limit))).Round(time.Millisecond)
}

func pick[T any](chance *rand.Rand, from ...T) T { return from[chance.IntN(len(from))] }

type weighted[T any] struct {
	weight int
	name   string
	value  T
}

func draw[T any](chance *rand.Rand, kinds []weighted[T]) (string, T) {
	var deck []weighted[T]
	for _, kind := range kinds {
		deck = append(deck, slices.Repeat([]weighted[T]{kind}, kind.weight)...)
	}
	kind := pick(chance, deck...)
	return kind.name, kind.value
}

// tally counts what was done and what was checked.
type tally struct {
	mutex  sync.Mutex
	counts map[string]int
}

func (t *tally) add(names ...string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, name := range names {
		t.counts[name]++
	}
}

func (t *tally) get(name string) int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.counts[name]
}

func (t *tally) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&text, "%7d %s\n", t.counts[name], name)
	}
	return text.String()
}

// journal is the operation log of one seed, and the same with every stored change in between.
type journal struct {
	start time.Time

	mutex       sync.Mutex
	notes, full strings.Builder
}

func (j *journal) note(format string, args ...any) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	line := fmt.Sprintf(format, args...)
	fmt.Fprintf(&j.notes, "%7.3f %s\n", time.Since(j.start).Seconds(), line)
	fmt.Fprintf(&j.full, "%s * %s\n", clock(), line)
}

func (j *journal) stored(line string) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	fmt.Fprintf(&j.full, "%s   %s\n", clock(), line)
}

// clock is the time as klog writes it, so that the programs' logs can be read alongside.
func clock() string { return time.Now().Format("15:04:05.000000") }

func (j *journal) report(t *testing.T, seed uint64) {
	if !t.Failed() {
		return
	}
	t.Logf("the operations of seed %d:\n%s", seed, &j.notes)
	file, err := os.CreateTemp("", fmt.Sprintf("laminate-soak-%d-*.log", seed))
	harness.Must(t, err)
	defer file.Close()
	_, err = file.WriteString(j.full.String())
	harness.Must(t, err)
	t.Logf("every stored change, and the programs' logs, are in %s\n"+
		"replay with: make soak SEED=%d SEEDS=1 OPERATIONS=%d FAULTS=%d",
		file.Name(), seed, *operations, *faults)
}
