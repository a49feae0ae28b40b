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
	var c check
	// Through JSON, so that numbers have the same types whoever decoded them.
	data, err := utiljson.Marshal(settings)
	if err == nil {
		err = utiljson.Unmarshal(data, &c.settings)
	}
	if err == nil {
		new(typecheck.Checker).Check(c.settings, reflect.TypeOf(c.KubeletConfiguration), nil)
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(c.settings, &c.KubeletConfiguration)
	}
	if err != nil {
		return []Conflict{{Keys: []string{"kind"}, Message: fmt.Sprintf("the kubelet cannot read its settings: %v", err)}}
	}
	for _, rule := range rules {
		rule(&c)
	}
	return c.conflicts
}

var rules = []func(*check){
	choices, ranges, durations, others, thresholds, reservations, tlsNames,
	imageCollection, imagePulls, softEviction, shutdown, enforcement, cgroups, systemLogs, cpuManager, memoryManager,
}

type check struct {
	v1beta1.KubeletConfiguration
	settings  map[string]any
	conflicts []Conflict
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
