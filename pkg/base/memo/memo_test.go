package memo

import (
	"strings"
	"testing"
)

func TestAResultLastsWhileEachRunAsksForIt(t *testing.T) {
	var results map[string]string
	for i, run := range []struct{ asked, computed string }{
		{asked: "a b a", computed: "a b"},
		{asked: "b c", computed: "c"},
		{asked: "a b", computed: "a"},
	} {
		earlier, sizeBefore := results, len(results)
		table := After(earlier)
		var computed []string
		for key := range strings.FieldsSeq(run.asked) {
			got := table.Get(key, func() string {
				computed = append(computed, key)
				return key + "!"
			})
			if got != key+"!" {
				t.Errorf("run %d: %s gives %q", i, key, got)
			}
		}
		if got := strings.Join(computed, " "); got != run.computed {
			t.Errorf("run %d computed %q, want %q", i, got, run.computed)
		}
		if len(earlier) != sizeBefore {
			t.Errorf("run %d wrote to the results of the run before", i)
		}
		results = table.Results()
	}
}
