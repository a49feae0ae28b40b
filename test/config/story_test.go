package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

// part is one CR of the story, and what it puts in effect.
type part struct {
	spec   v1.RuntimeSettings
	effect settings
}

var casts = map[string][]part{
	"three fields": {
		{v1.RuntimeSettings{PidsLimit: 4095}, settings{pidsLimit: "4095"}},
		{v1.RuntimeSettings{OverlaySize: "10G"}, settings{storageOption: "[overlay.size=10000000000]"}},
		{v1.RuntimeSettings{LogLevel: "debug"}, settings{logLevel: "debug"}},
	},
	"one field": {
		{v1.RuntimeSettings{PidsLimit: 3000}, settings{pidsLimit: "3000"}},
		{v1.RuntimeSettings{PidsLimit: 1000}, settings{pidsLimit: "1000"}},
		{v1.RuntimeSettings{PidsLimit: 2000}, settings{pidsLimit: "2000"}},
	},
}

// storyNames sort against their creation order, so that neither can stand in for the other.
var storyNames = []string{"zulu", "mike", "alfa"}

type pace struct {
	name string
	// ordered says whether the order of creation is known.
	ordered bool
	// after runs after each creation.
	after func(b *bed, c config, soFar settings)
}

var paces = []pace{
	{"each once the last is rendered", true, func(b *bed, _ config, soFar settings) { b.expect(worker, soFar) }},
	{"each once the last shows Success", true, func(b *bed, c config, _ settings) { b.succeeds(c) }},
	{"back to back", true, func(*bed, config, settings) {}},
	{"all at once", false, nil},
}

func TestStoryInEveryDeleteOrder(t *testing.T) {
	b := start(t)
	harness.Edit(t, worker, func(p *v1.MachineConfigPool) {
		for _, name := range storyNames {
			p.Labels["example.com/"+name] = ""
		}
	})
	first := b.expect(worker, settings{})
	for castName, cast := range casts {
		for _, pace := range paces {
			for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
				if !t.Run(fmt.Sprintf("%s/%s/delete %v", castName, pace.name, order), func(t *testing.T) {
					tellStory(b.in(t), cast, pace, order)
					b.in(t).targetIs(worker, first)
				}) {
					return // The next subtest would start from what this one left.
				}
			}
		}
	}
	b.equal("errors in the log", b.controller.LoggedErrors())
}

func tellStory(b *bed, cast []part, pace pace, order []int) {
	configs := createCast(b, cast, pace)
	suffixes := b.awaitAudit()
	b.equal("suffixes", slices.Sorted(maps.Values(suffixes)), "", "1", "2")
	if pace.ordered {
		got := []string{suffixes["zulu"], suffixes["mike"], suffixes["alfa"]}
		b.equal("suffixes in creation order", got, "", "1", "2")
	}
	alive := []int{0, 1, 2}
	slices.SortFunc(alive, func(i, j int) int { return rank(suffixes[storyNames[i]]) - rank(suffixes[storyNames[j]]) })
	for place, i := range alive {
		b.owns(configs[i], runtimeObject+[]string{"", "-1", "-2"}[place])
	}

	check := func() {
		want := settings{}
		for _, i := range alive {
			maps.Copy(want, cast[i].effect)
			stored := harness.MustGet[v1.ContainerRuntimeConfig](b, storyNames[i])
			spec := stored.Spec.ContainerRuntimeConfig
			if stored.Generation != 1 || !equality.Semantic.DeepEqual(spec, cast[i].spec) {
				b.Fatalf("%s has generation %d and spec %+v", stored.Name, stored.Generation, stored.Spec)
			}
		}
		b.expect(worker, want)
		if now := b.awaitAudit(); !maps.Equal(now, suffixes) {
			b.Fatalf("the suffixes are %v, want %v", now, suffixes)
		}
	}
	check()
	for _, i := range order {
		b.delete(configs[i])
		b.gone(configs[i])
		alive = slices.DeleteFunc(alive, func(j int) bool { return j == i })
		delete(suffixes, storyNames[i])
		check()
	}
}

func createCast(b *bed, cast []part, pace pace) (configs []config) {
	for i, part := range cast {
		c := harness.RuntimeConfig(storyNames[i], worker, part.spec)
		c.Spec.MachineConfigPoolSelector = harness.Selecting("example.com/" + c.Name)
		configs = append(configs, c)
	}
	if pace.after == nil {
		b.createAtOnce(configs...)
		return configs
	}
	soFar := settings{}
	for i, c := range configs {
		b.create(c)
		maps.Copy(soFar, cast[i].effect)
		pace.after(b, c, soFar)
	}
	return configs
}

func (b *bed) createAtOnce(configs ...config) {
	b.Helper()
	var group errgroup.Group
	for _, c := range configs {
		group.Go(func() error { return b.cluster.Client.Create(b.Context(), c) })
	}
	harness.Must(b, group.Wait())
}

// rank is a suffix's numeric value. The empty one is lowest.
func rank(suffix string) int {
	n, _ := strconv.Atoi(suffix)
	return n
}

// distinct returns KubeletConfigs that each set a key of their own, and all that they put in effect.
func distinct(prefix string, n int) (configs []config, effect settings) {
	effect = settings{}
	for i := range n {
		name := fmt.Sprintf("%s-%02d", prefix, i)
		configs = append(configs, kubelet(name, fmt.Sprintf("staticPodURLHeader: {%s: [set]}", name)))
		effect["staticPodURLHeader."+name] = "[set]"
	}
	return configs, effect
}

func TestNineAtOnceLoseNothing(t *testing.T) {
	b := start(t)
	for round := range 12 {
		configs, effect := distinct(fmt.Sprint("round", round), 9)
		b.createAtOnce(configs...)
		b.expect(worker, effect)
		b.equal("suffixes", slices.Sorted(maps.Values(b.awaitAudit())), "", "1", "2", "3", "4", "5", "6", "7", "8")
		harness.Must(t, b.cluster.Client.DeleteAllOf(t.Context(), &v1.KubeletConfig{}))
		b.expect(worker, settings{})
		b.awaitAudit()
	}
	b.equal("errors in the log", b.controller.LoggedErrors())
}

func TestTheNewestOfTwentyFiveWins(t *testing.T) {
	b := start(t)
	var configs []config
	for i := range 25 {
		configs = append(configs, pids(fmt.Sprint("limit-", 99-i), int64(1000+i)))
		b.createInTurn(configs[i])
		b.expect(worker, settings{pidsLimit: fmt.Sprint(1000 + i)})
	}
	b.owns(configs[9], runtimeObject+"-9")
	b.owns(configs[10], runtimeObject+"-900010")
	b.owns(configs[24], runtimeObject+"-900024")
	b.awaitAudit()
	for i := 24; i > 7; i-- {
		b.delete(configs[i])
		b.expect(worker, settings{pidsLimit: fmt.Sprint(1000 + i - 1)})
	}
}
