package typecheck

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"testing"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/randfill"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// hashed is all that goes into a rendered name.
type hashed struct {
	Ignition ign.Config             `json:"ignition"`
	Spec     mcv1.MachineConfigSpec `json:"spec"`
}

func randomConfig(seed int64) (config hashed) {
	words := []string{"", "plain", "{}", "<é>&\"\\\n\t\x00\x7f", "\u2028🌍", "bad\xff\xc3"}
	randfill.NewWithSeed(seed).NilChance(0.5).NumElements(0, 2).SkipFieldsWithPattern(regexp.MustCompile("^Object$")).
		Funcs(func(text *string, c randfill.Continue) { *text = words[c.Intn(len(words))] }).Fill(&config)
	config.Spec.Config = nil
	return config
}

func TestCanonicalIsSortedJSONWithoutEmptyObjects(t *testing.T) {
	for seed := range int64(500) {
		config := randomConfig(seed)
		data, _ := json.Marshal(config)
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		var tree any
		if err := decoder.Decode(&tree); err != nil {
			t.Fatal(err)
		}
		dropEmptyObjects(tree)
		if want, _ := json.Marshal(tree); !bytes.Equal(Canonical(config), want) {
			t.Fatalf("got  %s\nwant %s", Canonical(config), want)
		}
	}
}

func dropEmptyObjects(tree any) (empty bool) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			dropEmptyObjects(item)
		}
	case map[string]any:
		maps.DeleteFunc(tree, func(_ string, value any) bool { return dropEmptyObjects(value) })
		return len(tree) == 0
	}
	return false
}

func TestFillAgreesWithJSON(t *testing.T) {
	for seed := range int64(500) {
		var tree any
		var got, want hashed
		if err := utiljson.Unmarshal(Canonical(randomConfig(seed)), &tree); err != nil {
			t.Fatal(err)
		}
		new(Checker).Check(tree, reflect.TypeOf(got), nil)
		if err := Convert(tree, &want); err != nil {
			t.Fatal(err)
		}
		if err := Fill(tree, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %s and %v\nwant %s", Canonical(got), err, Canonical(want))
		}
	}
}
