package generate

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

func TestNamesSortAsRanksDo(t *testing.T) {
	names := make([]string, lastRank+1)
	for rank := range names {
		names[rank] = kubeletKind.Name("worker", Suffix(rank))
		if got := rankOf(Suffix(rank)); got != rank {
			t.Fatalf("rank %d comes back as %d", rank, got)
		}
	}
	if !slices.IsSorted(names) || names[10] != "99-worker-generated-kubelet-900010" {
		t.Errorf("the sequence starts %v", names[:12])
	}
}

func TestABadSuffixGetsAdvice(t *testing.T) {
	for suffix, want := range map[string]string{
		"10":     `write "900010"`,
		"0":      `write ""`,
		"01":     `write "1"`,
		"900003": `write "3"`,
		"x":      "the sequence is",
		"-1":     "the sequence is",
	} {
		if rankOf(suffix) != noRank || !strings.HasPrefix(suffixAdvice(suffix), want) {
			t.Errorf("%q: rank %d, advice %q", suffix, rankOf(suffix), suffixAdvice(suffix))
		}
	}
}

func TestLongFinalizersStayValidAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for length := 1; length <= 63; length++ {
		finalizer := runtimeKind.finalizer(runtimeKind.Name(strings.Repeat("p", length), "900010"))
		problems := validation.IsQualifiedName(finalizer)
		if len(problems) > 0 || seen[finalizer] || runtimeKind.RankAboveName(finalizer)-1 != 10 {
			t.Errorf("%s: %v", finalizer, problems)
		}
		seen[finalizer] = true
	}
}
