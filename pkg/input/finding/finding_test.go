package finding

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

var layer = Object{Kind: "MachineConfig", Name: "50-ntp"}

func TestAFindingReadsAsObjectFieldAndMessage(t *testing.T) {
	for _, test := range []struct {
		found Finding
		want  string
	}{
		{Finding{Message: "is bad"}, "is bad"},
		{Finding{Field: "spec.a", Message: "is bad"}, "spec.a: is bad"},
		{Finding{Object: layer, Message: "is bad"}, "MachineConfig/50-ntp: is bad"},
		{Finding{Object: layer, Field: "spec.a", Message: "is bad"}, "MachineConfig/50-ntp: spec.a: is bad"},
		{Finding{Object: Object{Kind: "MachineConfig"}, Message: "is bad"}, "MachineConfig: is bad"},
	} {
		if got := test.found.String(); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestAMessageMentionsOnlyWholeNames(t *testing.T) {
	for message, want := range map[string]bool{
		"clashes with MachineConfig/50-ntp":          true,
		"(MachineConfig/50-ntp sets a)":              true,
		"from MachineConfig/50-ntp; keep one":        true,
		"MachineConfig/50-ntp, MachineConfig/60-ssh": true,
		"clashes with MachineConfig/50-ntp-2":        false,
		"clashes with KubeletConfig/50-ntp":          false,
		"clashes with 50-ntp":                        false,
	} {
		if got := (Finding{Message: message}).Mentions(layer); got != want {
			t.Errorf("%q: got %t", message, got)
		}
	}
}

func TestWaysToAddAFinding(t *testing.T) {
	at := field.NewPath("spec", "files").Index(2)
	for name, test := range map[string]struct {
		add  func(*List)
		want List
	}{
		"an error": {
			func(l *List) { l.Errorf(at, "has %d", 3) },
			List{{Field: "spec.files[2]", Message: "has 3"}},
		},
		"a warning with no field": {
			func(l *List) { l.Warnf(nil, "is odd") },
			List{{Message: "is odd", Warning: true}},
		},
		"an error of Kubernetes' own": {
			func(l *List) { l.AddFieldErrors(field.ErrorList{field.Required(at, "give one")}) },
			List{{Field: "spec.files[2]", Message: "Required value: give one"}},
		},
		"an allowed value": {
			func(l *List) { l.OneOf(at, "b", "a", "b") },
			nil,
		},
		"a value that is not allowed": {
			func(l *List) { l.OneOf(nil, "B", "a", "b") },
			List{{Message: `"B" is not one of a, b`}},
		},
		"a long value is cut": {
			func(l *List) { l.OneOf(nil, strings.Repeat("x", 65), "a") },
			List{{Message: `"` + strings.Repeat("x", 64) + `" is not one of a`}},
		},
	} {
		var got List
		test.add(&got)
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %#v, want %#v", name, got, test.want)
		}
	}
}

func TestOnlyAnErrorFailsAList(t *testing.T) {
	warning := Finding{Message: "odd", Warning: true}
	failure := Finding{Message: "bad"}
	for _, test := range []struct {
		list, errors, warnings List
		failed                 bool
	}{
		{},
		{list: List{warning}, warnings: List{warning}},
		{list: List{warning, failure}, errors: List{failure}, warnings: List{warning}, failed: true},
	} {
		if got := test.list.Failed(); got != test.failed {
			t.Errorf("%q: Failed is %t", test.list, got)
		}
		if got := test.list.Errors(); !slices.Equal(got, test.errors) {
			t.Errorf("%q: the errors are %q", test.list, got)
		}
		if got := test.list.Warnings(); !slices.Equal(got, test.warnings) {
			t.Errorf("%q: the warnings are %q", test.list, got)
		}
	}
}

// Layers with equal specs share one list of findings.
func TestOnLeavesTheListAsItWas(t *testing.T) {
	shared := List{{Message: "bad"}}
	if got := shared.On(layer).String(); got != "MachineConfig/50-ntp: bad" {
		t.Errorf("the copy is %q", got)
	}
	if got := shared.String(); got != "bad" {
		t.Errorf("the list has become %q", got)
	}
}

func TestALineHasTheFirstTenFindings(t *testing.T) {
	for count, want := range map[int]string{
		0:  "",
		2:  "x; x",
		10: "x; x; x; x; x; x; x; x; x; x",
		12: "x; x; x; x; x; x; x; x; x; x; and 2 more",
	} {
		if got := slices.Repeat(List{{Message: "x"}}, count).String(); got != want {
			t.Errorf("%d findings: got %q, want %q", count, got, want)
		}
	}
}
