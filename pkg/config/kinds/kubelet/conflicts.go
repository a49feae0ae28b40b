package kubelet

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/kubelet/config/v1beta1"

	"github.com/laminate-project/laminate/pkg/input/typecheck"
)

// Conflict is a value, or a combination of values, that stops the kubelet.
type Conflict struct {
	// Keys are the settings involved, such as maxPods or evictionSoft.memory.available.
	Keys    []string
	Message string
	// Assumed means that one of the keys is unset and its default was taken. The
	// conflict is then real only if the settings include the host's own.
	Assumed bool
}

// Conflicts returns what in the settings would stop a kubelet from starting.
// Unknown keys and values of the wrong type are left to Clean.
func Conflicts(settings map[string]any) []Conflict {
	c, err := newCheck(settings)
	if err != nil {
		message := fmt.Sprintf("the kubelet cannot read its settings: %v", err)
		return []Conflict{{Keys: []string{"kind"}, Message: message}}
	}
	for _, rule := range rules {
		rule(c)
	}
	return c.conflicts
}

var rules = []func(*check){
	choices, ranges, durations, miscellany, thresholds, reservations, tlsNames,
	imageCollection, imagePulls, softEviction, shutdown, enforcement, cgroups, systemLogs, cpuManager, memoryManager,
}

// check holds the settings both typed and untyped, and the conflicts found so far.
type check struct {
	v1beta1.KubeletConfiguration
	settings  map[string]any
	conflicts []Conflict
}

func newCheck(settings map[string]any) (*check, error) {
	// Through JSON, so that numbers have the same types whoever decoded them.
	data, err := utiljson.Marshal(settings)
	if err != nil {
		return nil, err
	}
	c := &check{}
	if err := utiljson.Unmarshal(data, &c.settings); err != nil {
		return nil, err
	}
	// The checker takes out unknown keys and values of the wrong type.
	new(typecheck.Checker).Check(c.settings, reflect.TypeOf(c.KubeletConfiguration), nil)
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(c.settings, &c.KubeletConfiguration)
	return c, err
}

// failIf records a conflict between keys, which are separated by " & ".
func (c *check) failIf(fails bool, keys, format string, args ...any) {
	if !fails {
		return
	}
	conflict := Conflict{Keys: strings.Split(keys, " & "), Message: fmt.Sprintf(format, args...)}
	conflict.Assumed = slices.ContainsFunc(conflict.Keys, func(key string) bool { return c.value(key) == nil })
	c.conflicts = append(c.conflicts, conflict)
}

// value looks up a top-level key, or one entry of a top-level object.
func (c *check) value(key string) any {
	top, entry, nested := strings.Cut(key, ".")
	if !nested {
		return c.settings[top]
	}
	object, _ := c.settings[top].(map[string]any)
	return object[entry]
}
