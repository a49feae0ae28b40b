package upgrade

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
)

// checkSame reports each key whose value is not the wanted one, or that only one of the maps has.
func checkSame[V comparable](t *testing.T, what string, want, got map[string]V) {
	t.Helper()
	for _, key := range slices.Sorted(maps.Keys(want)) {
		value, found := got[key]
		if !found {
			t.Errorf("%s: %s is missing", what, key)
		} else if value != want[key] {
			t.Errorf("%s: %s is %+v, want %+v", what, key, value, want[key])
		}
	}
	for _, key := range slices.Sorted(maps.Keys(got)) {
		_, wanted := want[key]
		if !wanted {
			t.Errorf("%s: %s is new: %+v", what, key, got[key])
		}
	}
}

// lostFields lists what a stored JSON value has and the present one lacks or has changed. The present value may have
// more fields and list items, since a release may add some. Fields with an ignored name are not compared.
func lostFields(path string, stored, present any, ignored ...string) (lost []string) {
	switch stored := stored.(type) {
	case map[string]any:
		fields, _ := present.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(stored)) {
			if !slices.Contains(ignored, name) {
				lost = append(lost, lostFields(path+"."+name, stored[name], fields[name], ignored...)...)
			}
		}
	case []any:
		items, _ := present.([]any)
		for i, item := range stored {
			isKept := func(other any) bool { return len(lostFields("", item, other, ignored...)) == 0 }
			if !slices.ContainsFunc(items, isKept) {
				lost = append(lost, fmt.Sprintf("%s[%d] was %v, and is not in %v", path, i, item, items))
			}
		}
	default:
		if !reflect.DeepEqual(stored, present) {
			lost = append(lost, fmt.Sprintf("%s was %v, and is %v", path, stored, present))
		}
	}
	return lost
}
