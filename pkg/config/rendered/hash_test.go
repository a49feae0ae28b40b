package rendered

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

func TestCanonicalIsSortedJSONWithoutEmptyObjects(t *testing.T) {
	type sample struct {
		Text    string            `json:"text,omitempty"`
		Number  int64             `json:"number,omitempty"`
		Inner   *sample           `json:"inner,omitempty"`
		List    []sample          `json:"list,omitempty"`
		Sysctls map[string]string `json:"sysctls,omitempty"`
		Timeout metav1.Duration   `json:"timeout,omitzero"`
	}
	for name, test := range map[string]struct {
		value sample
		want  string
	}{
		"nothing set":          {sample{}, `{}`},
		"sorted keys":          {sample{Text: "a", Number: 1}, `{"number":1,"text":"a"}`},
		"a large number":       {sample{Number: 1<<53 + 1}, `{"number":9007199254740993}`},
		"escapes":              {sample{Text: "<é>&\n\u2028"}, `{"text":"\u003cé\u003e\u0026\n\u2028"}`},
		"bad UTF-8":            {sample{Text: "a\xff"}, "{\"text\":\"a\ufffd\"}"},
		"nested empty objects": {sample{Inner: &sample{Inner: &sample{}}}, `{}`},
		"an empty list entry":  {sample{List: []sample{{Inner: &sample{}}}}, `{"list":[{}]}`},
		"an empty map":         {sample{Sysctls: map[string]string{}}, `{}`},
		"a map": {
			sample{Sysctls: map[string]string{"vm.swappiness": "1", "fs.x": ""}},
			`{"sysctls":{"fs.x":"","vm.swappiness":"1"}}`,
		},
		"a struct that encodes itself": {
			sample{Timeout: metav1.Duration{Duration: 2 * time.Minute}},
			`{"timeout":"2m0s"}`,
		},
	} {
		if got := string(canonical(test.value)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

// The texts here are behind the names of stored objects. They never change.
func TestTheHashIsOfThisText(t *testing.T) {
	const format = `{"format":1,"ignition":{"ignition":{"version":""}%s},"spec":{%s"kernelType":"default"}}`
	file := fmt.Sprintf(`,"storage":{"files":[{"contents":{"source":"%x"},"path":"/a"}]}`,
		sha256.Sum256([]byte("text")))
	for text, config := range map[string]*Config{
		fmt.Sprintf(format, "", ""):                             {},
		fmt.Sprintf(format, file, ""):                           withFile([]byte("text")),
		fmt.Sprintf(format, "", `"kernelArguments":["b","a"],`): {KernelArguments: []string{"b", "a"}},
	} {
		sum := sha256.Sum256([]byte(text))
		if got, want := config.Hash(), fmt.Sprintf("%x", sum[:16]); got != want {
			t.Errorf("got %s, want %s, the hash of %s", got, want, text)
		}
	}
}

func TestConfigsThatDifferOnAHostHaveDifferentHashes(t *testing.T) {
	seen := map[string]string{}
	for name, config := range sampleConfigs() {
		hash := config.Hash()
		if other, repeated := seen[hash]; repeated {
			t.Errorf("%q and %q have one hash", name, other)
		}
		seen[hash] = name
	}
}

// A field that is written while unset would rename every config that has the field's struct.
func TestNoNewFieldIsHashedWhileUnset(t *testing.T) {
	// The first release wrote these keys whatever their value. Add only the keys of a new struct.
	alwaysWritten := map[string][]string{
		"types.Config":      {"ignition"},
		"types.Directory":   {"path"},
		"types.Disk":        {"device"},
		"types.Dropin":      {"name"},
		"types.File":        {"path"},
		"types.Filesystem":  {"device"},
		"types.HTTPHeader":  {"name"},
		"types.Ignition":    {"version"},
		"types.Link":        {"path"},
		"types.Luks":        {"name"},
		"types.Node":        {"path"},
		"types.PasswdGroup": {"name"},
		"types.PasswdUser":  {"name"},
		"types.Raid":        {"name"},
		"types.Unit":        {"name"},
		"v1.Action":         {"type"},
		"v1.ChangeRule":     {"actions"},
		"v1.Service":        {"serviceName"},
	}
	visitTypes(reflect.TypeFor[hashed](), func(of reflect.Type) {
		if of.Kind() != reflect.Struct || of == reflect.TypeFor[hashed]() {
			return
		}
		var written map[string]any
		if json.Unmarshal(canonical(reflect.Zero(of).Interface()), &written) != nil {
			return // the struct encodes itself, and its parent's tag says whether it is written
		}
		for key := range written {
			if !slices.Contains(alwaysWritten[of.String()], key) {
				t.Errorf("%s writes %s while unset; tag it omitempty, or omitzero if it is a struct", of, key)
			}
		}
	})
}

// canonical drops a key whose value is an empty object, and in a map the key itself has a meaning.
func TestNoHashedMapHoldsObjects(t *testing.T) {
	visitTypes(reflect.TypeFor[hashed](), func(of reflect.Type) {
		mayBeObject := []reflect.Kind{reflect.Struct, reflect.Map, reflect.Pointer, reflect.Interface}
		if of.Kind() == reflect.Map && slices.Contains(mayBeObject, of.Elem().Kind()) {
			t.Errorf("an empty entry of %s would not count in the hash; use a list with names", of)
		}
	})
}

// visitTypes visits a type and every type that its JSON can hold.
func visitTypes(of reflect.Type, visit func(reflect.Type)) {
	visit(of)
	switch of.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		visitTypes(of.Elem(), visit)
	case reflect.Struct:
		for field := range of.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				visitTypes(field.Type, visit)
			}
		}
	}
}

func TestIsBlank(t *testing.T) {
	for name, want := range map[string]bool{
		"": true,
		"rendered-worker-4fc1cf68fd8cdb8ff7b2e032d1b7bbbb": true,
		mcv1.RenderedName("worker", withFile(nil).Hash()):  false,
	} {
		if got := IsBlank(name); got != want {
			t.Errorf("%q: got %t", name, got)
		}
	}
}
