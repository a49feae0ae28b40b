package typecheck

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

type Embedded struct {
	Name string `json:"name"`
}

type settings struct {
	Embedded
	MaxPods *int32            `json:"maxPods"`
	Port    uint16            `json:"port"`
	Enabled bool              `json:"enabled"`
	Hosts   []string          `json:"hosts"`
	Labels  map[string]string `json:"labels"`
	Timeout metav1.Duration   `json:"timeout"`
}

func TestCheckReportsAndDropsWhatDoesNotFit(t *testing.T) {
	for _, test := range []struct {
		text, left, findings string
		lenient              bool
	}{
		{text: `{"maxPods":1e2,"name":"a","timeout":"5m"}`, left: `{"maxPods":100,"name":"a","timeout":"5m"}`},
		{text: `{"labels":{"a":null},"name":null}`, left: `{"labels":{}}`},
		{text: `{"maxPod":1}`, left: `{}`, findings: "maxPod: unknown field; did you mean maxPods?"},
		{text: `{"maxpods":1}`, left: `{}`, findings: "maxpods: unknown field; did you mean maxPods?"},
		{
			text: `{"maxpods":1}`, lenient: true, left: `{"maxPods":1}`,
			findings: "maxpods: is read as maxPods; spell it that way",
		},
		{
			text: `{"maxPods":2,"maxpods":1}`, lenient: true, left: `{"maxPods":2}`,
			findings: "maxpods: unknown key, which has no effect; did you mean maxPods?",
		},
		{text: `{"maxPods":1.5}`, left: `{}`, findings: "maxPods: must be a whole number, not the number 1.5"},
		{
			text: `{"maxPods":2147483648,"port":-1}`, left: `{}`,
			findings: "maxPods: must be within the range of int32, not the number 2147483648; " +
				"port: must be within the range of uint16, not the number -1",
		},
		{
			text: `{"enabled":"true"}`, left: `{}`,
			findings: "enabled: must be true or false, not a string; remove the quotes",
		},
		{
			text: `{"labels":{"a":1}}`, left: `{"labels":{}}`,
			findings: "labels[a]: must be a string, not the number 1; put it in quotes",
		},
		{text: `{"hosts":"secret"}`, left: `{}`, findings: "hosts: must be a list, not a string"},
		{text: `{"hosts":[null]}`, left: `{"hosts":[null]}`, findings: "hosts[0]: is empty; remove the entry"},
		{
			text: `{"timeout":"5"}`, left: `{}`,
			findings: "timeout: must be a duration with a unit, such as 30s or 5m",
		},
	} {
		var tree any
		if err := utiljson.Unmarshal([]byte(test.text), &tree); err != nil {
			t.Fatal(err)
		}
		checker := Checker{Lenient: test.lenient}
		checker.Check(tree, reflect.TypeFor[settings](), nil)
		if got := checker.Findings.String(); got != test.findings {
			t.Errorf("%s: got %q, want %q", test.text, got, test.findings)
		}
		if test.lenient && checker.Findings.Failed() {
			t.Errorf("%s: a lenient check fails on a key", test.text)
		}
		if left, _ := json.Marshal(tree); string(left) != test.left {
			t.Errorf("%s: %s is left, want %s", test.text, left, test.left)
		}
		if err := Convert(tree, new(settings)); err != nil {
			t.Errorf("%s: what is left does not decode: %v", test.text, err)
		}
	}
}

func TestNearest(t *testing.T) {
	long := strings.Repeat("x", 81)
	candidates := []string{"modes", "mode", "node", "contents", long}
	for word, want := range map[string]string{
		"mode":     "mode",
		"MODE":     "mode",
		"code":     "mode", // the first of two that are as near
		"contnets": "contents",
		"path":     "",
		long:       "",
	} {
		if got := Nearest(word, candidates); got != want {
			t.Errorf("%s: got %q, want %q", word, got, want)
		}
	}
}
