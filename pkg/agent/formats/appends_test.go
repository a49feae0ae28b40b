package formats_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/pkg/agent/formats"
)

func FuzzUnappend(f *testing.F) {
	f.Add([]byte("a\n"), []byte("a\n"))
	f.Add([]byte("a"), []byte("\nb\n"))
	f.Fuzz(func(t *testing.T, original, appended []byte) {
		if got := formats.Unappend(slices.Concat(original, appended), appended); !bytes.Equal(got, original) {
			t.Fatalf("%q came back as %q", original, got)
		}
	})
}

// FuzzUnappendAfterLaterLines has the host add lines before and after ours.
func FuzzUnappendAfterLaterLines(f *testing.F) {
	f.Add("own\r\n", "key", "later")
	f.Add("key", "key", "# key\n")
	f.Fuzz(func(t *testing.T, own, key, later string) {
		lines := func(text string) []string {
			found := strings.Split(text, "\n")
			for i := range found {
				found[i] = strings.TrimSpace(found[i])
			}
			return slices.Sorted(slices.Values(slices.DeleteFunc(found, func(line string) bool { return line == "" })))
		}
		appended := key + "\n"
		if own != "" && !strings.HasSuffix(own, "\n") {
			appended = "\n" + appended
		}
		got := string(formats.Unappend([]byte(own+appended+later), []byte(appended)))
		if !slices.Equal(lines(got), lines(own+"\n"+later)) {
			t.Fatalf("%q without %q is %q", own+appended+later, appended, got)
		}
	})
}

func TestUnappendAfterEdits(t *testing.T) {
	for _, c := range [][3]string{
		{"own\none\ntwo\nlater\n", "one\ntwo\n", "own\nlater\n"},
		{"two\nown\none", "one\ntwo\n", "own\n"},
		{"own\none\nlater\n", "\none\n", "own\nlater\n"},
		{"own\n#one\nlater\n", "one\n", "own\n#one\nlater\n"},
	} {
		if got := string(formats.Unappend([]byte(c[0]), []byte(c[1]))); got != c[2] {
			t.Errorf("%q without %q is %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
