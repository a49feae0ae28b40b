package lists

import (
	"slices"
	"strings"
	"testing"
)

func TestFewNames(t *testing.T) {
	for names, want := range map[string]string{
		"":          "",
		"a b c":     "a, b, c",
		"a b c d":   "a, b, c, d",
		"a b c d e": "a, b, c, and 2 more",
	} {
		if got := FewNames(strings.Fields(names)); got != want {
			t.Errorf("%q gives %q, want %q", names, got, want)
		}
	}
}

func TestDistinctKeepsTheFirstOfEachAndLeavesItsInputAlone(t *testing.T) {
	input := []int{3, 1, 3, 2, 1}
	if got := Distinct(input); !slices.Equal(got, []int{3, 1, 2}) {
		t.Errorf("got %v", got)
	}
	if !slices.Equal(input, []int{3, 1, 3, 2, 1}) {
		t.Errorf("the input became %v", input)
	}
}
