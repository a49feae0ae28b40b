package kubelet

import (
	"reflect"
	"strings"
	"testing"
)

func TestParseDropInReadsAsTheKubeletDoes(t *testing.T) {
	type keys = map[string]any
	for _, test := range []struct {
		name, text string
		want       keys
	}{
		{"empty", "# nothing\n", keys{}},
		{"the header stays", "kind: KubeletConfiguration", keys{"kind": "KubeletConfiguration"}},
		{"JSON", `{"maxPods": 9007199254740993}`, keys{"maxPods": int64(9007199254740993)}},
		{"only the first document", "maxPods: 1\n---\npodsPerCore: 2", keys{"maxPods": int64(1)}},
		{"the last of a repeated key", "maxPods: 1\nmaxPods: 2", keys{"maxPods": int64(2)}},
		{"an object after the separator", "--- {maxPods: 1}", keys{"maxPods": int64(1)}},
		{"an alias", "a: &x yes\nb: *x", keys{"a": true, "b": true}},
	} {
		got, err := ParseDropIn([]byte(test.text))
		if err != nil || !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %#v and %v, want %#v", test.name, got, err, test.want)
		}
	}
}

func nested(levels int) string {
	return strings.Repeat("{a: ", levels) + "secret" + strings.Repeat("}", levels)
}

func TestParseDropInRefusesWithoutQuoting(t *testing.T) {
	long := strings.Repeat("secret", 1<<16)
	for _, test := range []struct{ name, text, want string }{
		{"bad syntax", "a: 1\nsecret: b: c", "it is neither YAML nor JSON at its line 2"},
		{"an unknown anchor", "a: *secret", "it is neither YAML nor JSON"},
		{"a wrong tag", "a: !!int secret", "it is neither YAML nor JSON"},
		{"a list as a key", "[secret]: 1", "it is neither YAML nor JSON"},
		{"no object", "secret", "it is not a YAML or JSON object"},
		{"too large", "a: " + long + long + long, "it is larger than 1 MiB"},
		{"too many aliases", "a: &x " + long + "\nb: [*x, *x]", "it is larger than 1 MiB with its aliases"},
		{"too deep", nested(65), "it nests more than 64 levels deep"},
	} {
		if _, err := ParseDropIn([]byte(test.text)); err == nil || err.Error() != test.want {
			t.Errorf("%s: got %.100v, want %q", test.name, err, test.want)
		}
	}
	if _, err := ParseDropIn([]byte(nested(64))); err != nil {
		t.Errorf("64 levels: %v", err)
	}
}
